"""Follows the event log for each webhook, and posts what it finds as Standard Webhooks.

Nothing is done where an event is written, so no call pays for webhooks.
"""

import random
import time
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid5

import httpx2
from django.db import transaction
from django.db.models import DateTimeField, Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic_core import to_json

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.events.models import Counter
from ironbrain.network.failures import named_failures
from ironbrain.network.http import http_client
from ironbrain.prepared import Prepared
from ironbrain.server.crews import Crew

from . import events
from .models import Delivery, Webhook

# The schedule that the specification suggests, in seconds: 75.6 hours in all.
WAITS = [5, 300, 1800, *(hours * 3600 for hours in (2, 5, 10, 14, 20, 24))]
SWITCHED_OFF_AFTER = timedelta(days=3)
TIMEOUT = 15.0
LEASE = timedelta(seconds=60)
TURN = 10.0
EVENTS_AT_ONCE = 500
ATTEMPTS_KEPT = 20
LOG_KEPT_FOR = timedelta(days=30)
PING = "webhook.ping"
PENDING, SUCCEEDED, FAILED = Delivery.Status.PENDING, Delivery.Status.SUCCEEDED, Delivery.Status.FAILED


def _active() -> QuerySet[Webhook]:
    return Webhook.objects.filter(enabled=True, membership__person__is_active=True)


def _with_work(now: Any) -> QuerySet[Webhook, UUID]:
    news = Counter.objects.filter(organization=OuterRef("membership__organization"), last__gt=OuterRef("position"))
    waiting = Delivery.objects.filter(webhook=OuterRef("id"), status=PENDING, due_at__lte=now)
    return _active().filter(Q(Exists(news)) | Q(Exists(waiting))).values_list("id", flat=True)


_due = Prepared(_with_work, now=DateTimeField())


def due_webhooks() -> list[UUID]:
    return _due(now=timezone.now())


def tend(webhook_id: UUID) -> None:
    """One turn for one webhook. Its deliveries go one by one, so a slow receiver holds one thread."""
    current = _active().filter(id=webhook_id).select_related("membership__person", "membership__organization")
    if webhook := current.first():
        _follow_log(webhook)
    deadline = time.monotonic() + TURN
    with http_client(timeout=TIMEOUT, allow_http=True) as client:
        # Read anew each time: it may have been switched off, or given another address.
        while time.monotonic() < deadline and (webhook := current.first()) and (delivery := _claim(webhook)):
            _conclude(webhook, delivery, *_post(client, webhook, delivery))


def _follow_log(webhook: Webhook) -> None:
    reached = events.latest_position(webhook.membership.organization_id)
    if reached <= webhook.position:
        return
    new = events.visible_events(webhook.owner).filter(sequence__gt=webhook.position, sequence__lte=reached)
    found = list(new.filter(events.of_types(webhook.events)).order_by("sequence")[:EVENTS_AT_ONCE])
    position = found[-1].sequence if len(found) == EVENTS_AT_ONCE else reached
    with transaction.atomic():
        if Webhook.objects.filter(id=webhook.id, position=webhook.position).update(position=position):
            Delivery.objects.bulk_create(_deliveries(webhook, (events.describe(event).as_json() for event in found)))


def _deliveries(webhook: Webhook, described: Iterable[dict[str, Any]]) -> list[Delivery]:
    """Each is due a microsecond after the one before, which keeps their order."""
    start, made = timezone.now() - timedelta(microseconds=EVENTS_AT_ONCE), []
    for number, data in enumerate(described):
        at = start + timedelta(microseconds=number)
        payload = {"type": data.pop("type"), "timestamp": data.pop("timestamp"), "data": data}
        # An event that a restore sends again keeps its id, so that the receiver can drop it.
        key = uuid5(webhook.id, f"{data.get('id')} {payload['timestamp']}")
        made.append(Delivery(id=key, webhook=webhook, type=payload["type"], payload=payload, created_at=at, due_at=at))
    return made


def _claim(webhook: Webhook) -> Delivery | None:
    due = webhook.deliveries.filter(status=PENDING, due_at__lte=timezone.now())
    delivery = due.order_by("due_at").first()
    return delivery if delivery and due.filter(id=delivery.id).update(due_at=timezone.now() + LEASE) else None


def _post(client: httpx2.Client, webhook: Webhook, delivery: Delivery) -> tuple[dict[str, Any], int]:
    """The attempt's line in the log, and the seconds that the receiver asks us to wait. Its body is not kept."""
    from standardwebhooks import Webhook as Signer

    now, body, message_id = timezone.now(), to_json(delivery.payload), str(delivery.id)
    attempt: dict[str, Any] = {"at": now.isoformat()}
    asked = ""
    try:
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(Signer(key).sign(message_id, now, body) for key in webhook.signing_secrets()),
        }
        with named_failures(webhook.host):
            response = client.post(webhook.url, content=body, headers=headers)
        attempt["statusCode"], asked = response.status_code, response.headers.get("retry-after", "")
    except Refusal as refusal:
        attempt["error"] = str(refusal)
    attempt["milliseconds"] = round((timezone.now() - now).total_seconds() * 1000)
    return attempt, min(int(asked[:9]), WAITS[-1]) if asked.isdecimal() else 0


@transaction.atomic
def _conclude(webhook: Webhook, delivery: Delivery, attempt: dict[str, Any], asked_to_wait: int) -> None:
    now, code = timezone.now(), attempt.get("statusCode", 0)
    fields: dict[str, Any] = {"attempts": [*delivery.attempts, attempt][-ATTEMPTS_KEPT:]}
    if delivered := 200 <= code < 300:
        fields["status"] = SUCCEEDED
    elif code == 410 or delivery.type == PING or delivery.failures >= len(WAITS):
        fields["status"] = FAILED
    else:
        wait = max(WAITS[delivery.failures] * random.uniform(1, 1.1), asked_to_wait)
        fields |= {"failures": delivery.failures + 1, "due_at": now + timedelta(seconds=wait)}
    unmoved = Webhook.objects.filter(id=webhook.id, sealed_url=webhook.sealed_url)
    if delivered == bool(webhook.failing_since) and (delivered or delivery.type != PING):
        unmoved.update(failing_since=None if delivered else now)
    Delivery.objects.filter(id=delivery.id).update(**fields)
    if code == 410:
        _switch_off(webhook, "gone", _("The receiver answered 410 Gone, so the webhook was switched off."))
    elif not delivered and webhook.failing_since and now - webhook.failing_since > SWITCHED_OFF_AFTER:
        _switch_off(webhook, "failing", _("No delivery has succeeded for three days, so the webhook was switched off."))


def _switch_off(webhook: Webhook, code: str, problem: str) -> None:
    if Webhook.objects.filter(id=webhook.id, sealed_url=webhook.sealed_url, enabled=True).update(
        enabled=False, problem=problem
    ):
        webhook.deliveries.filter(status=PENDING).update(status=FAILED)
        webhook.log("webhook.disabled", code=code)


def ping(caller: Caller, webhook: Webhook) -> Delivery:
    _require_on(caller, webhook)
    described = {"type": PING, "timestamp": timezone.now().isoformat(), "subjectId": str(webhook.id)}
    return Delivery.objects.bulk_create(_deliveries(webhook, [described]))[0]


@transaction.atomic
def replay(caller: Caller, webhook: Webhook, deliveries: QuerySet[Delivery]) -> int:
    """Sends them again under the same ids, with all their retries ahead of them."""
    _require_on(caller, webhook)
    count = deliveries.update(status=PENDING, failures=0, due_at=timezone.now())
    webhook.log("webhook.replayed", by=caller, count=count)
    return count


def _require_on(caller: Caller, webhook: Webhook) -> None:
    caller.require(Permission.CONNECT)
    if not webhook.enabled:
        raise Refusal("conflict", _("This webhook is switched off."), _("Switch it on first."))


def forget_old_deliveries() -> None:
    Delivery.objects.filter(created_at__lt=timezone.now() - LOG_KEPT_FOR).exclude(status=PENDING).delete()


crew = Crew(is_needed=lambda: _active().exists(), find_due=due_webhooks, work=tend, interval=0.5, most_threads=32)
