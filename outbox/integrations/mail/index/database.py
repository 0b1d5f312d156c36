"""The index's database: its lock, and the bulk writes that the ORM makes ten times too slow for a first sync."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import connections, router, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model
from django.utils.translation import gettext as _
from pydantic_core import to_json

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.index.models import AccountIndex


def connection() -> BaseDatabaseWrapper:
    return connections[router.db_for_write(AccountIndex)]


@contextmanager
def writing(account_id: UUID) -> Iterator[None]:
    """A transaction in which nobody else writes this account's index. No network call belongs inside."""
    with transaction.atomic(using=connection().alias):
        if not AccountIndex.objects.select_for_update().filter(id=account_id).values_list("id"):
            raise Refusal("not_found", _("The mail account has been removed."))
        yield


def execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    with connection().cursor() as cursor:
        cursor.executemany(sql, list(rows))


def execute_for(sql: str, types: Sequence[str | None], rows: Iterable[Sequence[Any]]) -> None:
    """Runs a statement on the table `given`, with columns c0, c1 and so on. PostgreSQL would plan each row's anew."""
    columns = ", ".join(f"(cells ->> {at})::{name} AS c{at}" for at, name in enumerate(types))
    with connection().cursor() as cursor:
        given = f"WITH given AS (SELECT {columns} FROM jsonb_array_elements(%s) AS cells)"
        cursor.execute(f"{given} {sql}", [to_json(list(rows)).decode()])


def insert(model: type[Model], account_id: UUID, rows: Sequence[dict[str, Any]]) -> None:
    """Skips rows that exist. Values are by column, as the database takes them."""
    if not rows:
        return
    account = AccountIndex._meta.pk.get_db_prep_value(account_id, connection())
    names, values = ["account_id", *rows[0]], ((account, *row.values()) for row in rows)
    into = f"INSERT INTO {model._meta.db_table} ({', '.join(map(connection().ops.quote_name, names))})"
    if connection().vendor == "sqlite":
        execute_many(f"{into} VALUES ({', '.join(['%s'] * len(names))}) ON CONFLICT DO NOTHING", values)
    else:
        execute_for(f"{into} SELECT * FROM given ON CONFLICT DO NOTHING", _types(model, names), values)


def update(model: type[Model], changes: dict[int, dict[str, Any]]) -> None:
    """Gives each row, by id, its own values for the same columns."""
    if not changes:
        return
    names, values = list(next(iter(changes.values()))), ((*row.values(), pk) for pk, row in changes.items())
    if connection().vendor == "sqlite":
        columns = ", ".join(f'"{name}" = %s' for name in names)
        execute_many(f"UPDATE {model._meta.db_table} SET {columns} WHERE id = %s", values)
    else:
        columns = ", ".join(f'"{name}" = c{at}' for at, name in enumerate(names))
        sql = f"UPDATE {model._meta.db_table} SET {columns} FROM given WHERE id = c{len(names)}"
        execute_for(sql, _types(model, [*names, "id"]), values)


def _types(model: type[Model], columns: Sequence[str]) -> list[str | None]:
    fields = {field.column: field for field in model._meta.concrete_fields}
    return [fields[column].db_type(connection()) for column in columns]


def analyze() -> None:
    """After a bulk write. Until autovacuum comes by, PostgreSQL would plan for the rows as they were before."""
    if connection().vendor == "postgresql":
        with connection().cursor() as cursor:
            cursor.execute("ANALYZE (SKIP_LOCKED) mailindex_email")
            # A GIN index keeps its new entries in a list, which each search would read through.
            cursor.execute("SELECT gin_clean_pending_list('words_words'), gin_clean_pending_list('email_trigrams')")
