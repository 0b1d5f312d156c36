"""An action's events, as sentences."""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext_lazy as _

from ironbrain.events.models import Event
from outbox.models import Action

PHRASES = {
    "proposed": _("Proposed"),
    "edited": _("Edited"),
    "approved": _("Confirmed"),
    "endorsed": _("Confirmed by one of two"),
    "allowed": _("Allowed by a rule"),
    "asked_again": _("Sent back for approval"),
    "taken_back": _("Taken back"),
    "running": _("Started"),
    "postponed": _("Postponed"),
    "succeeded": _("Done"),
    "failed": _("Failed"),
    "unknown": _("Outcome unknown"),
    "settled": _("Settled"),
    "rejected": _("Rejected"),
    "changes_requested": _("Changes requested"),
    "cancelled": _("Cancelled"),
    "expired": _("Expired"),
}


@dataclass(frozen=True)
class Step:
    phrase: str
    who: str
    by_agent: bool
    at: datetime


def timeline(action: Action) -> list[Step]:
    events = Event.objects.filter(subject=action.id).select_related("person", "agent")
    return [_step(event) for event in sorted(events, key=lambda event: event.sequence)]


def _step(event: Event) -> Step:
    phrase = PHRASES.get(event.type.removeprefix("action."), event.type)
    return Step(str(phrase), str(event.agent or event.person or ""), event.agent is not None, event.created_at)
