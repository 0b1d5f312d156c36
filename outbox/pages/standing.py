"""Where an action stands, in words for people."""

from dataclasses import dataclass

from django.utils import timezone
from django.utils.translation import gettext as _

from outbox.kinds import KINDS
from outbox.models import Action, Status

TONES: dict[str, str] = {
    Status.PENDING: "info",
    Status.APPROVED: "info",
    Status.RUNNING: "info",
    Status.UNKNOWN: "warning",
    Status.SUCCEEDED: "success",
    Status.FAILED: "danger",
}


@dataclass(frozen=True)
class Standing:
    name: str
    """The status, or a finer word where one status covers things that people tell apart."""
    label: str
    tone: str = ""


def standing(action: Action) -> Standing:
    status = Status.EXPIRED if action.is_overtime else Status(action.status)
    finer = {Status.APPROVED: _why_not_yet, Status.SUCCEEDED: _how_done, Status.FAILED: _partly_done}.get(status)
    return (finer and finer(action)) or Standing(status.value, str(status.label), TONES.get(status, ""))


def _why_not_yet(action: Action) -> Standing | None:
    if action.account and action.account.problem and not KINDS[action.kind].runs_despite_problem:
        return Standing("blocked", _("Account needs attention"), "warning")
    if action.error:
        return Standing("retrying", _("Will try again"), "warning")
    if action.not_before and action.not_before > timezone.now():
        if action.not_before == action.due_at:
            return Standing("scheduled", _("Scheduled"), "info")
        return Standing("leaving", _("Can be taken back"), "info")
    return None


def _how_done(action: Action) -> Standing | None:
    return Standing("allowed", _("Allowed"), "success") if KINDS[action.kind].is_read else _partly_done(action)


def _partly_done(action: Action) -> Standing | None:
    statuses = {outcome["status"] for outcome in action.outcomes}
    return Standing("partly", _("Partly done"), "warning") if statuses > {"succeeded"} else None


def version(action: Action, now: Standing | None = None) -> str:
    """Changes whenever a page that shows the action would."""
    return f"{action.revision}.{action.attempts}.{(now or standing(action)).name}"
