"""The words of each message: an FTS5 table on SQLite, a GIN index over an array on PostgreSQL.

Not a tsvector, which keeps 256 positions of a word and none past 16,383, and so misses phrases in long mail.
"""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import BooleanField, Func
from django.db.models.expressions import RawSQL

from outbox.integrations.mail.index.content import words
from outbox.integrations.mail.index.database import connection, execute_for, execute_many


def add(documents: dict[int, str]) -> None:
    """Takes `words.document`s by message id."""
    if connection().vendor == "sqlite":
        # FTS5 writes a new segment whenever a rowid is lower than the one before.
        execute_many("REPLACE INTO mailindex_words (rowid, tokens) VALUES (%s, %s)", sorted(documents.items()))
        return
    execute_for(
        "INSERT INTO mailindex_words SELECT * FROM given ON CONFLICT (rowid) DO UPDATE SET tokens = excluded.tokens",
        ("bigint", "text"),
        ((pk, f" {tokens} ") for pk, tokens in documents.items()),
    )


def remove(message_ids: Sequence[int]) -> None:
    execute_many("DELETE FROM mailindex_words WHERE rowid = %s", ((pk,) for pk in sorted(message_ids)))


def scrub() -> bool:
    """FTS5 keeps deleted words until it merges its segments. Does a piece of that, and says whether it is done."""
    if connection().vendor != "sqlite":
        return True
    with transaction.atomic(using=connection().alias), connection().cursor() as cursor:
        before = connection().connection.total_changes
        cursor.execute("INSERT INTO mailindex_words (mailindex_words, rank) VALUES ('merge', -2000)")
        done: bool = connection().connection.total_changes - before < 2
    if done and not connection().in_atomic_block:
        with connection().cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return done


class _Among(Func):
    """With IN, PostgreSQL may start from the emails instead, and split the words of every message in the folder."""

    template, arg_joiner, output_field = "%(expressions)s)", " = ANY(ARRAY", BooleanField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="%(expressions)s", arg_joiner=" IN ", **context)


def emails_with(terms: list[str]) -> Func:
    """A condition on emails, whose query starts from the words."""
    return _Among("message_id", matching(terms))


def matching(terms: list[str]) -> RawSQL:
    """The ids of the messages that have every term."""
    phrases = [" ".join(words.tokens(term)) for term in terms]
    if connection().vendor == "sqlite":
        query = " ".join(f'"{phrase}"' for phrase in phrases)
        return RawSQL("SELECT rowid FROM mailindex_words WHERE mailindex_words MATCH %s", [query])
    long = [f" {phrase} " for phrase in phrases if " " in phrase]
    condition = "mailindex_split(tokens) @> string_to_array(%s, ' ')" + " AND strpos(tokens, %s) > 0" * len(long)
    return RawSQL(f"SELECT rowid FROM mailindex_words WHERE {condition}", [" ".join(phrases), *long])
