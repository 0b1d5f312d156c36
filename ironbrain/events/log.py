from typing import Any
from uuid import UUID

from django.db import connections, transaction

from ironbrain import prepared
from ironbrain.accounts.access import Caller
from ironbrain.events.models import Event

# The counter's row stays locked until commit, so events become visible in order and a cursor misses none.
COUNT_UP = """
    INSERT INTO events_counter (organization_id, last) {row}
    ON CONFLICT (organization_id) DO UPDATE SET last = events_counter.last + 1 RETURNING last
"""
NEXT = COUNT_UP.format(row="VALUES (%s, 1)")
# PostgreSQL wakes all who wait for a row and lets them race; an advisory lock is handed on in turn.
NEXT_IN_TURN = COUNT_UP.format(row="SELECT %s::uuid, 1 FROM pg_advisory_xact_lock(%s)")


def record(
    type: str, *, by: Caller | UUID, subject: UUID | None = None, concerns: UUID | None = None, **data: Any
) -> None:
    """Logs an event in the current transaction. `by` is who did it or, for the system, an organization's id.

    Record last: other writers in the organization wait from here until the commit.
    """
    if isinstance(by, Caller):
        event = Event(organization=by.organization, person=by.person, agent=by.agent)
    else:
        event = Event(organization_id=by)
    event.type, event.subject, event.concerns, event.data = type, subject, concerns, data
    with transaction.atomic(savepoint=False):
        event.sequence = _next_sequence(event.organization_id)
        prepared.insert(event)


def _next_sequence(organization_id: UUID) -> int:
    database = connections["default"]
    if database.vendor == "postgresql":
        [[sequence]] = prepared.fetch(database, NEXT_IN_TURN, [organization_id, organization_id.int >> 65])
    else:
        [[sequence]] = prepared.fetch(database, NEXT, [organization_id.hex])
    return int(sequence)
