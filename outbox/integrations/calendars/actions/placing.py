"""Where in the owner's calendars a meeting goes whose invitation is answered."""

from typing import Any
from uuid import UUID, uuid4

from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from outbox import policy
from outbox.integrations.mail.models import MailAccount
from outbox.kinds import KINDS
from outbox.models import Mode

from ..access import calendars_of, default_among
from ..ical import invitations
from ..ical.series import Series, key_of
from ..models import Calendar, Entry
from ..sync import refresh_all
from .content import Write

NO_CALENDAR = UUID(int=0)
WRITING_KINDS = ("add_appointment", "update_appointment")


def place_for(caller: Caller, account: MailAccount, request: Series) -> Write:
    """The copy that is there already, or else a new one. Only the mailbox's owner's calendars come into question."""
    rules = policy.Policy(caller.organization.id)
    calendars = [
        calendar
        for calendar in calendars_of(caller)
        if calendar.writable and calendar.account.owner_id == account.owner_id
        if all(rules.for_account(KINDS[name], caller, calendar.account).mode != Mode.DENY for name in WRITING_KINDS)
    ]
    failures = refresh_all(calendars)
    for entry in Entry.objects.filter(calendar__in=calendars, uid=request.uid).select_related("calendar")[:1]:
        _check_against(request, Series.read(entry.text))
        if _is_closed(rules, caller, account, entry.calendar):
            return _nowhere()
        place = {"calendar_id": entry.calendar_id, "calendar_name": entry.calendar.name, "name": entry.name}
        one = {} if request.master or len(request.overrides) > 1 else _slot_in(request, Series.read(entry.text))
        return Write(**place, **one, etag=entry.etag, before=entry.text)
    default = next((calendar for calendar in calendars if calendar.is_default), None) or default_among(
        caller, calendars
    )
    if default is None or _is_closed(rules, caller, account, default):
        return _nowhere()
    # The meeting may be in a calendar that could not be read, and would then be there twice.
    for failure in failures.values():
        raise failure
    return Write(calendar_id=default.id, calendar_name=default.name, name=f"{uuid4()}.ics")


def _nowhere() -> Write:
    return Write(calendar_id=NO_CALENDAR, calendar_name="", name="")


def _is_closed(rules: policy.Policy, caller: Caller, account: MailAccount, calendar: Calendar) -> bool:
    """Whether a rule forbids writing there, or asks more people for it than for the answer."""
    place = account.owner_id, caller.agent.id if caller.agent else None, calendar.account_id
    kinds = [KINDS[name] for name in WRITING_KINDS]
    settings = [rules.decide(policy.Case(kind, *place, kind.target_facts(calendar.id, ""))) for kind in kinds]
    asked = rules.for_account(KINDS["respond_invitation"], caller, account).approvers
    return any(setting.mode == Mode.DENY or setting.approvers > asked for setting in settings)


def _slot_in(request: Series, own: Series) -> dict[str, Any]:
    return {"key": key_of(own.slot_of(request.main)), "apply_to": "occurrence"}


def _check_against(request: Series, own: Series) -> None:
    organizers = {event.organizer and event.organizer.address for event in (*request.events, *own.events)}
    if len(organizers) > 1:
        raise Refusal("conflict", _("The invitation claims to be an appointment that someone else organizes."))
    if invitations.is_outdated(request, own):
        raise Refusal(
            "conflict", _("The calendar has a newer version of this meeting."), _("Answer the latest invitation.")
        )
