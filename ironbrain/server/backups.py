"""A backup is a ZIP file: a manifest, and one file of JSON lines for each table.

The manifest names the migrations that were applied. A restore brings the database to that very state, loads the rows
and migrates on from there, so a backup opens in every later release, on SQLite or PostgreSQL.
"""

import json
import os
import time
import zlib
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, DataError, IntegrityError, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import BigIntegerField, BinaryField, Field, JSONField, Model, QuerySet
from django.db.models.functions import Greatest
from more_itertools import chunked

from ironbrain import keys
from ironbrain.accounts.models import Person
from ironbrain.events.models import Counter
from ironbrain.server import databases, health, keycheck
from ironbrain.server.models import Installation

FORMAT = 1
MANIFEST = "manifest.json"
# A restored session would revive a sign-in that was ended since.
LEFT_OUT = ("django_session",)


def back_up(path: Path, *, with_keys: bool) -> bool:
    """Returns whether the file holds the sealing key: that of the data folder, never that of the environment."""
    if not _has_people():
        raise CommandError("There is nothing to back up. Check IRONBRAIN_DATA_DIR and DATABASE_URL.")
    keycheck.check_keys()
    kept = settings.SEALING_KEYS if with_keys and not os.environ.get(keys.SEALING.variable) else []
    with keys.private_file(path, os.replace) as file, new_archive(file) as archive, snapshot():
        executor = MigrationExecutor(connection)
        applied = sorted(_applied(executor) & executor.loader.graph.nodes.keys())
        proof = Installation.objects.get().sealed_proof
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "migrations": applied, "keys": kept, "proof": proof}))
        for model in _tables(executor, applied):
            with archive.open(f"{model._meta.db_table}.jsonl", "w", force_zip64=True) as table:
                columns = [field.attname for field in model._meta.local_concrete_fields]
                table.writelines(json_lines(model._base_manager.order_by("pk").values(*columns)))
    return bool(kept)


def restore(path: Path, *, forget_secrets: bool) -> None:
    """The installation keeps its own keys, which other data may depend on. The backup's only open its secrets."""
    _require_unused_database()
    own_keys = settings.SEALING_KEYS
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            executor = MigrationExecutor(connection)
            named = _migrations_of(manifest, executor)
            settings.SEALING_KEYS = [*own_keys, *manifest["keys"]]
            if not (forget_secrets or keycheck.opens(manifest["proof"])):
                raise CommandError(
                    f"The backup was sealed with another key than {keys.SEALING.source(settings.DATA_DIR)}. Put the "
                    "right one there. If it is lost for good, --forget-secrets drops the stored passwords."
                )
            # In the order that `migrate` takes, and for the same reason.
            executor.migrate(sorted(dict(named).items(), key=lambda latest: latest[0] != "oauth2_provider"))
            _load(archive, _tables(executor, named))
    except (BadZipFile, KeyError, json.JSONDecodeError, zlib.error) as error:
        raise CommandError(f"{path} is not a whole Ironbrain backup: {error.args[0]}") from error
    databases.migrate_tables()
    keycheck.reseal_all(forget_secrets=forget_secrets)
    keycheck.accept_keys()
    settings.SEALING_KEYS = own_keys
    databases.migrate()


def new_archive(file: IO[bytes]) -> ZipFile:
    return ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1)


@contextmanager
def snapshot() -> Iterator[None]:
    """All reads inside see one moment, and hold up no writer."""
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def json_lines(rows: QuerySet[Any, dict[str, Any]]) -> Iterator[bytes]:
    """Values as a field's `to_python` takes them back. Django's own encoder would drop microseconds."""

    def as_text(value: Any) -> str:
        return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)

    encode, size = json.JSONEncoder(default=as_text).encode, _batch_size(rows.model)
    for batch in chunked(rows.iterator(size), size):
        yield "".join(f"{encode(row)}\n" for row in batch).encode()


def _has_table(model: type[Model]) -> bool:
    return model._meta.db_table in connection.introspection.table_names()


def _has_people() -> bool:
    return _has_table(Person) and Person.objects.exists()


def _require_unused_database() -> None:
    if _has_people():
        raise CommandError(
            "This installation already has data, which a restore would destroy. "
            "Point IRONBRAIN_DATA_DIR at a new folder, or DATABASE_URL at an empty database."
        )
    # The data folder's lock does not reach other hosts.
    if connection.vendor != "sqlite" and _has_table(Installation) and health.workers_answer():
        raise CommandError(
            "A worker is using this database, and would repeat the backup's approved actions. "
            f"Stop every server and worker, and wait {health.LONGEST_SILENCE.seconds} seconds."
        )


def _tables(executor: MigrationExecutor, migrations: list[tuple[str, str]]) -> list[type[Model]]:
    """The models as those migrations left them. The mail index is no part of a backup: the mail servers hold it all."""
    models = executor.loader.project_state(migrations).apps.get_models(include_auto_created=True)
    stored = (model for model in models if not model._meta.proxy and model._meta.db_table not in LEFT_OUT)
    return [model for model in stored if model._meta.app_label not in settings.INDEX_APPS]


def _batch_size(model: type[Model]) -> int:
    return 1 if any(isinstance(field, BinaryField) for field in model._meta.local_concrete_fields) else 200


def _applied(executor: MigrationExecutor) -> set[tuple[str, str]]:
    return {key for key in executor.loader.applied_migrations if key[0] not in settings.INDEX_APPS}


def _migrations_of(manifest: dict[str, Any], executor: MigrationExecutor) -> list[tuple[str, str]]:
    named = {(app, name) for app, name in manifest["migrations"]}
    if manifest["format"] != FORMAT or named - executor.loader.graph.nodes.keys():
        raise CommandError("This backup was made by a later release of Ironbrain. Upgrade first.")
    if _applied(executor) - named:
        raise CommandError("This backup is from an earlier release, so it needs a new data folder or database.")
    return sorted(named)


def _load(archive: ZipFile, models: list[type[Model]]) -> None:
    tables = [model._meta.db_table for model in models]
    with transaction.atomic(), connection.cursor() as cursor:
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables, allow_cascade=True))
        for model in models:
            with archive.open(f"{model._meta.db_table}.jsonl") as lines:
                _insert(model, lines)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        # Readers hold cursors from after the backup. Going on from the clock puts every new event beyond them.
        Counter.objects.update(last=Greatest("last", int(time.time() * 1000), output_field=BigIntegerField()))
        Installation.objects.update(just_restored=True, worker_seen_at=None)


def _insert(model: type[Model], lines: Iterable[bytes]) -> None:
    table, fields, quote = model._meta.db_table, model._meta.local_concrete_fields, connection.ops.quote_name
    target = f"{quote(table)} ({', '.join(quote(str(field.column)) for field in fields)})"
    readers = {field.attname: _reader(field) for field in fields}
    rows = ([read(row[name]) for name, read in readers.items()] for row in map(json.loads, lines))
    try:
        for batch in chunked(rows, _batch_size(model)):
            _write(target, batch)
    except (DataError, IntegrityError) as error:
        raise CommandError(f"Nothing was restored, since the database refuses a row of {table}: {error}") from error


def _reader(field: "Field[Any, Any]") -> Callable[[Any], Any]:
    database = connections[DEFAULT_DB_ALIAS]  # Each use of the proxy `connection` costs as much as a value.

    def read(value: Any) -> Any:
        return field.get_db_prep_save(field.to_python(value), database)

    # Converting is most of a restore, and neighbouring rows mostly have the same owner, kind and so on.
    return read if isinstance(field, JSONField | BinaryField) else lru_cache(maxsize=4)(read)


def _write(target: str, rows: list[list[Any]]) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(rows[0]))})", rows)
            return
        with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as stream:
            for row in rows:
                stream.write_row(row)
