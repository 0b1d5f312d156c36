"""The Outbox's part in retention, restores and metrics."""

from datetime import datetime
from typing import Any

from django.db.models import Count, Min
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_noop

from ironbrain.catalog.errors import Refusal
from ironbrain.server import signals
from ironbrain.server.retention import delete_in_batches
from outbox import states
from outbox.kinds import KINDS
from outbox.models import OPEN_STATUSES, Action, Blob, Status

RESTORED = gettext_noop("Ironbrain was restored from a backup, and this may have been done after the backup was made.")


@receiver(signals.forget_before)
def forget_finished_actions(cutoff: datetime | None, **_: Any) -> None:
    if cutoff:
        delete_in_batches(Action.objects.filter(changed_at__lt=cutoff).exclude(status__in=OPEN_STATUSES))
    delete_in_batches(Blob.objects.exclude(sha256__in=Action.blobs.through.objects.values("blob")).defer("data"))


@receiver(signals.restored)
def doubt_unfinished_actions(**_: Any) -> None:
    error = Refusal("restored", RESTORED).as_json()
    for action in list(Action.objects.filter(status__in=[Status.PENDING, Status.APPROVED, Status.RUNNING])):
        if KINDS[action.kind].is_read:  # It has no effect to be in doubt about.
            states.move(action, Status.EXPIRED)
        else:
            states.move(action, Status.UNKNOWN, error=error, lease_until=None, may_have_happened=True)


@receiver(signals.metrics_wanted)
def action_metrics(**_: Any) -> list[Any]:
    from ironbrain.server.metrics import gauge  # Only a process that is scraped loads the library.

    counts = dict.fromkeys(Status.values, 0) | dict(Action.objects.values_list("status").annotate(count=Count("*")))
    now = timezone.now()
    due = Action.objects.filter(status=Status.APPROVED, not_before__lte=now).aggregate(since=Min("not_before"))
    waited = (now - (due["since"] or now)).total_seconds()
    return [
        gauge("actions", "Actions by status.", ["status"], counts.items()),
        gauge("action_delay_seconds", "How long the oldest due action has waited for a worker.", [], [[waited]]),
    ]
