"""The tools for webhooks and the event log."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.catalog.cursors import cut_page, read_cursor, write_cursor
from ironbrain.catalog.registry import Effect, operation
from ironbrain.catalog.schemas import Arguments, Page, Result, WriteArguments
from ironbrain.events.models import Event
from outbox.bounds import Bound
from outbox.listing import Filters, local, narrowed, one, paged
from outbox.managed.tools import declare_change, declare_family

from . import delivering, events
from .events import EventShown
from .family import OVERLAP_HOURS, WEBHOOKS, Rotate
from .models import Delivery

WRITES: dict[str, Any] = {"effect": Effect.WRITES, "scope": "inbox/webhooks:write", "permission": Permission.CONNECT}


class DeliveryFilters(Filters):
    webhook_id: UUID
    status: Delivery.Status | None = None
    type: str = Field("", max_length=40)


class Ping(WriteArguments):
    webhook_id: UUID


class Replay(Ping):
    delivery_id: UUID | None = Field(None, description="Default: all that failed")
    since: Bound = Field("", description="Only those made from then on")


class DeliveryShown(Result):
    id: UUID
    webhook_id: UUID
    type: str
    event_id: int | None = None
    status: Delivery.Status
    created_at: datetime
    next_attempt_at: datetime | None = None
    attempts: list[dict[str, Any]]


class DeliveryPage(Page[DeliveryShown]):
    pass


class Replayed(Result):
    id: UUID
    pending_count: int = Field(description="The webhook's deliveries that now wait")


class EventFilters(Filters):
    types: list[str] = Field([], max_length=100, description="Such as action.proposed or run.*")
    agent_id: UUID | None = None
    subject_id: UUID | None = None
    newest_first: bool = False


class OneEvent(Arguments):
    event_id: int = Field(ge=0, lt=2**63)


class EventPage(Page[EventShown]):
    resume_cursor: str | None = Field(None, description="Pass it as cursor later, for what has happened since")


declare_family(WEBHOOKS)
declare_change(
    WEBHOOKS,
    "rotate_secret",
    Rotate,
    "POST /{id}/rotate-secret",
    "Propose a new secret for a webhook. Only your user sees it.",
    {"overlap_hours": (int, Field(OVERLAP_HOURS, ge=0, le=168, description="How long the old one signs too"))},
)


def _describe(caller: Caller, delivery: Delivery) -> DeliveryShown:
    return DeliveryShown(
        id=delivery.id,
        webhook_id=delivery.webhook_id,
        type=delivery.type,
        event_id=delivery.payload["data"].get("id"),
        status=Delivery.Status(delivery.status),
        created_at=local(caller, delivery.created_at),
        next_attempt_at=local(caller, delivery.due_at) if delivery.status == Delivery.Status.PENDING else None,
        attempts=delivery.attempts,
    )


@operation("GET inbox/webhooks/{webhookId}/deliveries", scope=WEBHOOKS.scope)
def webhooks_deliveries(caller: Caller, arguments: DeliveryFilters) -> DeliveryPage:
    """A webhook's deliveries of the last 30 days, newest first, each with its attempts."""
    deliveries = WEBHOOKS.access(caller, arguments.webhook_id).deliveries.all()
    rows = narrowed(caller, deliveries, arguments, status="status", type="type")
    return DeliveryPage(**paged(rows, arguments, lambda found: [_describe(caller, row) for row in found]))


def _recall_ping(caller: Caller, delivery_id: UUID) -> DeliveryShown:
    own = Delivery.objects.filter(webhook__membership=caller.membership)
    return _describe(caller, one(own, delivery_id, "webhooks_deliveries"))


@operation("POST inbox/webhooks/{webhookId}/ping", recall=_recall_ping, **WRITES)
def webhooks_ping(caller: Caller, arguments: Ping) -> DeliveryShown:
    """Sends a webhook.ping, once. webhooks_deliveries tells how it went."""
    return _describe(caller, delivering.ping(caller, WEBHOOKS.access(caller, arguments.webhook_id)))


def _recall_replay(caller: Caller, webhook_id: UUID) -> Replayed:
    waiting = WEBHOOKS.access(caller, webhook_id).deliveries.filter(status=Delivery.Status.PENDING)
    return Replayed(id=webhook_id, pending_count=waiting.count())


@operation("POST inbox/webhooks/{webhookId}/replay", recall=_recall_replay, **WRITES)
def webhooks_replay(caller: Caller, arguments: Replay) -> Replayed:
    """Sends one delivery again, or all that failed, under the same webhook-id."""
    webhook = WEBHOOKS.access(caller, arguments.webhook_id)
    chosen = webhook.deliveries.filter(status=Delivery.Status.FAILED)
    if arguments.delivery_id:
        chosen = webhook.deliveries.filter(
            id=one(webhook.deliveries.all(), arguments.delivery_id, "webhooks_deliveries").id
        )
    delivering.replay(caller, webhook, narrowed(caller, chosen, arguments))
    return _recall_replay(caller, webhook.id)


@operation("GET inbox/events", scope="inbox/events")
def events_list(caller: Caller, arguments: EventFilters) -> EventPage:
    """The log of what happened, oldest first: ids and codes, never content. Following its cursors misses nothing."""
    listing, reached = f"events {arguments.newest_first}", events.latest_position(caller.organization.id)
    rows = _filtered(caller, arguments).filter(sequence__lte=reached)
    if arguments.cursor:
        position = read_cursor(arguments.cursor, listing)
        rows = rows.filter(sequence__lt=position) if arguments.newest_first else rows.filter(sequence__gt=position)
    found = list(rows.order_by("-sequence" if arguments.newest_first else "sequence")[: arguments.limit + 1])
    described = [_in_local_time(caller, event) for event in found]
    items, cursor = cut_page(described, arguments.limit, listing, lambda last: found[last].sequence)
    resume = None if arguments.newest_first else cursor or write_cursor(reached, listing)
    return EventPage(items=items, next_cursor=cursor, resume_cursor=resume)


@operation("GET inbox/events/{eventId}", scope="inbox/events")
def events_get(caller: Caller, arguments: OneEvent) -> EventShown:
    """One event."""
    return _in_local_time(caller, one(events.visible_events(caller), arguments.event_id, "events_list"))


def _filtered(caller: Caller, arguments: EventFilters) -> QuerySet[Event]:
    rows = events.visible_events(caller).filter(events.of_types(events.read_types(arguments.types)))
    return narrowed(caller, rows, arguments, agent_id="agent", subject_id="subject")


def _in_local_time(caller: Caller, event: Event) -> EventShown:
    return events.describe(event).model_copy(update={"timestamp": local(caller, event.created_at)})
