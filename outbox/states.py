"""The only code that changes an action's status. Each change and its event share one transaction."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from ironbrain.celery import app
from ironbrain.events.log import record
from outbox.models import LIFETIME, OPEN_STATUSES, Action, Status

TRANSITIONS: dict[str, set[Status]] = {
    # From pending to pending is an edit, or the first of two approvals; from a later status it is asking again.
    # A held read has nothing to run, so it succeeds when it is confirmed.
    # Only a restore from a backup makes what waited unknown: it may have been carried out since.
    Status.PENDING: {
        Status.PENDING,
        Status.APPROVED,
        Status.SUCCEEDED,
        Status.REJECTED,
        Status.CHANGES_REQUESTED,
        Status.EXPIRED,
        Status.UNKNOWN,
    },
    Status.APPROVED: {Status.RUNNING, Status.CANCELLED, Status.PENDING, Status.UNKNOWN},
    Status.RUNNING: {Status.SUCCEEDED, Status.FAILED, Status.UNKNOWN, Status.APPROVED, Status.PENDING},
    Status.UNKNOWN: {Status.SUCCEEDED, Status.FAILED, Status.APPROVED, Status.PENDING},
}
REQUEUE_AFTER = timedelta(seconds=30)


class Overtaken(Refusal):
    """Someone else changed the action first."""

    def __init__(self) -> None:
        super().__init__("conflict", _("This action has changed in the meantime."), _("Look at it again."))


def move(action: Action, to: Status, *, by: Caller | None = None, event: str = "", **fields: Any) -> None:
    """Changes the row only if it is still as `action` saw it, so that of two racing changes the first wins."""
    if to not in TRANSITIONS.get(action.status, ()):
        raise Overtaken
    fields |= {"status": to, "changed_at": timezone.now()}
    due_now = to == Status.APPROVED and fields["not_before"] <= fields["changed_at"]
    if to not in OPEN_STATUSES:
        fields["sealed_secret"] = ""
        outcomes = fields.get("outcomes", action.outcomes)
        fields["outcomes"] = [item | {"status": "failed"} if item["status"] == "waiting" else item for item in outcomes]
    if to == Status.APPROVED:
        fields["requeue_at"] = fields["changed_at"] + REQUEUE_AFTER if due_now else fields["not_before"]
    with transaction.atomic(savepoint=False):
        unchanged = Action.objects.filter(
            id=action.id, status=action.status, revision=action.revision, attempts=action.attempts
        )
        if won := unchanged.update(**fields):
            for name, value in fields.items():
                setattr(action, name, value)
            log(action, event or to.value, by=by, **({"code": fields["error"]["code"]} if fields.get("error") else {}))
    if not won:
        raise Overtaken
    if due_now:
        hand_to_worker(action)


@transaction.atomic
def reopen(action: Action, event: str, *, by: Caller | None = None, **fields: Any) -> None:
    """Lets it wait again, with the same content as a new revision, which no earlier approval covers."""
    revision = action.current_revision()
    revision.pk, revision.number = None, revision.number + 1
    if action.agent_id:  # An undo keeps the person who asked for it.
        revision.editor = None
    fields |= {"revision": revision.number, "expires_at": timezone.now() + LIFETIME, "lease_until": None}
    move(action, Status.PENDING, by=by, event=event, **fields)
    revision.save()


def log(action: Action, event: str, *, by: Caller | None = None, **data: Any) -> None:
    who = by or action.organization_id
    record(f"action.{event}", by=who, subject=action.id, kind=action.kind, revision=action.revision, **data)


def hand_to_worker(action: Action) -> None:
    def publish() -> None:
        app.send_task("outbox.tasks.run_action", [str(action.id)], queue="actions", ignore_result=True)

    # Robust, because the sweep makes up for a broker that is down.
    transaction.on_commit(publish, robust=True)
