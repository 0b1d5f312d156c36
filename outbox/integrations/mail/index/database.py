"""The index's database: its lock, and the bulk writes that the ORM makes ten times too slow for a first sync."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import connections, router, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model
from django.utils.translation import gettext as _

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


def insert(model: type[Model], account_id: UUID, rows: Sequence[dict[str, Any]]) -> None:
    """Skips rows that exist. Values are by column, as the database takes them."""
    if rows:
        account = AccountIndex._meta.pk.get_db_prep_value(account_id, connection())
        columns, marks = "".join(f', "{name}"' for name in rows[0]), ", %s" * len(rows[0])
        sql = f"INSERT INTO {model._meta.db_table} (account_id{columns}) VALUES (%s{marks}) ON CONFLICT DO NOTHING"
        execute_many(sql, ((account, *row.values()) for row in rows))


def update(model: type[Model], changes: dict[int, dict[str, Any]]) -> None:
    """Gives each row, by id, its own values for the same columns."""
    if changes:
        columns = ", ".join(f'"{name}" = %s' for name in next(iter(changes.values())))
        sql = f"UPDATE {model._meta.db_table} SET {columns} WHERE id = %s"
        execute_many(sql, ((*values.values(), pk) for pk, values in changes.items()))
