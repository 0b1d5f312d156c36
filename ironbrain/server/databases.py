from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection, connections, router, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from ironbrain.server.keycheck import check_keys
from ironbrain.server.models import Installation
from ironbrain.server.signals import restored

MIGRATION_LOCK = int.from_bytes(b"ironbrn")


def migrate() -> None:
    """Makes the data ready for use, or refuses. Quick when nothing is due, and safe when commands start together."""
    migrate_tables()
    check_keys()
    with transaction.atomic():
        if Installation.objects.filter(just_restored=True).update(just_restored=False):
            restored.send(None)


def migrate_tables() -> None:
    try:
        with _one_at_a_time():
            for alias in filter(has_due_migrations, connections):
                call_command("migrate", database=alias, interactive=False, verbosity=0)
    except OperationalError as error:
        raise CommandError(f"The database cannot be used: {error}") from error


def apps_in(alias: str) -> list[str]:
    return [app.label for app in apps.get_app_configs() if router.allow_migrate(alias, app.label)]


def has_due_migrations(alias: str) -> bool:
    executor = MigrationExecutor(connections[alias])
    labels = apps_in(alias)
    return bool(executor.migration_plan([leaf for leaf in executor.loader.graph.leaf_nodes() if leaf[0] in labels]))


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
