"""The action kinds that add, change and delete an appointment."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop
from pydantic import Field

from ironbrain.accounts.access import Caller, access_accounts
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal, invalid
from outbox import policy
from outbox.attempts import Attempt, Outcome, succeeded
from outbox.kinds import KINDS, ActionArguments, ActionKind, ArgumentsT, Proposal
from outbox.models import Action, Mode
from outbox.proposals import action_kind
from outbox.times import read_time
from outbox.warnings import Outgoing

from .. import access
from ..access import Reference
from ..agenda import reason_of
from ..dav.collection import Collection
from ..dav.server import Server, noting_failed_login
from ..ical.blocks import Broken
from ..ical.merging import restored
from ..ical.series import Series
from ..models import KIND, Calendar
from ..typed.zones import read_zone
from . import wording
from .content import ApplyTo, Change, Fields, Text, Write
from .forms import AppointmentForm
from .plans import Planner, read_changes
from .storing import calendar_for, store


class AddArguments(ActionArguments, Fields):
    summary: Text = Field(max_length=1000)
    start: str = Field(max_length=100, description="2027-03-15T14:30, or a date for all day")
    calendar_id: str | None = None


class DeleteArguments(ActionArguments):
    appointment_id: str
    apply_to: ApplyTo | None = Field(None, description="Default: occurrence")


class UpdateArguments(DeleteArguments, Fields):
    pass


class AppointmentKind(ActionKind[ArgumentsT, Change]):
    icon = account_kind = KIND
    content = Change
    preview_template = "calendars/preview.html"
    scope, feature = "calendar:write", "caldav"
    reaches_others = True
    varying_fields = {"after"}
    rule_conditions = ("recipients", "no_recipients")
    target_type = "calendar"
    amounts_to = ("send_email",)
    asks_with_them = gettext_noop("Attendees are told, which counts as sending mail.")
    undone_by: str

    def plan(self, caller: Caller, arguments: ArgumentsT) -> tuple[Calendar, Change]:
        raise NotImplementedError

    def prepare(self, caller: Caller, arguments: ArgumentsT) -> Proposal[Change]:
        accounts = access_accounts(caller, KIND, arguments.account_id)
        calendar, change = self.plan(caller.limited_to({account.id for account in accounts}), arguments)
        if change.told:
            require_sending(caller, calendar.account, change.told)
        return _proposal(calendar, change)

    def facts(self, content: Change) -> dict[str, Any]:
        return {"recipients": content.told} | self.target_facts(content.calendar_id, content.calendar_name)

    def facts_as(self, kind: str, facts: Mapping[str, Any]) -> Mapping[str, Any] | None:
        return {"recipients": facts["recipients"]} if facts["recipients"] else None

    def outgoing(self, content: Change) -> Outgoing | None:
        """Whom the owner invited before needs no warning. In someone else's meeting, a stranger chose the people."""
        outgoing = super().outgoing(content)
        invited = Series.read(content.before).addresses if content.before and not content.organizer else set()
        return outgoing and replace(outgoing, recipients=[each for each in content.told if each not in invited])

    def preview(self, action: Action, content: Change) -> dict[str, Any]:
        return {"rows": wording.rows(content.old, content.new)}

    def form(self, action: Action, content: Change, data: Any = None, files: Any = None) -> AppointmentForm | None:
        others = Calendar.objects.filter(account=action.account_id, writable=True, is_shown=True)
        choices = [] if content.before else [(str(calendar.id), calendar.name) for calendar in others]
        return AppointmentForm(data, content, content.new, choices) if content.new else None

    def edit(self, caller: Caller, action: Action, content: Change, form: AppointmentForm) -> Proposal[Change]:
        chosen = form.cleaned_data.get("calendar") or content.calendar_id
        calendar = calendar_for(content.model_copy(update={"calendar_id": chosen}))
        planner = Planner(calendar, ZoneInfo(content.zone))
        return _proposal(
            calendar, planner.update(content, form.asked()) if content.before else planner.add(form.asked())
        )

    def listed_summary(self, summary: str) -> str:
        return wording.translated_summary(summary)

    def editable(self, content: Change) -> dict[str, Any]:
        details = content.new.model_dump(exclude={"series_start"}) if content.new else {}
        return details | {"calendarId": str(content.calendar_id)}

    def compared(self, content: Change) -> dict[str, Any]:
        return self.editable(content) | (wording.repeats_and_reminders(content.new) if content.new else {})

    def execute(self, attempt: Attempt[Change]) -> Outcome:
        change = attempt.content
        store(attempt, change, tells_others=bool(change.told))
        result: dict[str, Any] = {"appointmentId": str(change.subject), "calendarId": str(change.calendar_id)}
        if change.told and not change.server_invites:
            result["warnings"] = [
                gettext_noop("This calendar server does not say that it tells attendees. They may need an email.")
            ]
        return succeeded(result)

    def can_undo(self, action: Action, content: Change) -> bool:
        return not content.told and "stored" in action.progress and not action.undoes_id

    def undo(self, caller: Caller, action: Action, content: Change) -> tuple[str, Proposal[Change]]:
        replaced, stored = action.progress["replaced"], action.progress["stored"]
        texts = {
            "before": stored,
            "etag": action.progress["etag"],
            "after": replaced and str(restored(replaced, stored)),
        }
        shown = {"old": content.new, "new": content.old, "dropped_occurrences": 0}
        return self.undone_by, _proposal(calendar_for(content), content.model_copy(update=texts | shown))


@action_kind
class AddAppointment(AppointmentKind[AddArguments]):
    name, label, undone_by = "add_appointment", _("Add an appointment"), "delete_appointment"
    route, arguments = "POST calendars/appointments", AddArguments
    description = "Propose an appointment, by default of an hour in the default calendar. Attendees get invited."
    varying_fields = {"after", "name", "asked"}

    def plan(self, caller: Caller, arguments: AddArguments) -> tuple[Calendar, Change]:
        calendar = access.access_calendar_to_write(caller, arguments.calendar_id)
        return calendar, Planner(calendar, caller.person.zone).add(arguments.only_fields())


@action_kind
class UpdateAppointment(AppointmentKind[UpdateArguments]):
    name, label, undone_by = "update_appointment", _("Change an appointment"), "update_appointment"
    route, arguments = "PATCH calendars/appointments/{appointmentId}", UpdateArguments
    description = (
        "Propose a change. Omitted fields stay; empty ones are cleared; lists are replaced. "
        "A new start keeps the length. A series moves as this occurrence does."
    )
    destroys = True

    def plan(self, caller: Caller, arguments: UpdateArguments) -> tuple[Calendar, Change]:
        fields = arguments.only_fields()
        if fields == Fields():
            raise invalid("Nothing to change was given.")
        # Mistakes in the arguments alone come first: those can be named to any agent.
        read_changes(fields)
        zone = read_zone(fields.time_zone) if fields.time_zone else caller.person.zone
        if fields.start:
            read_time(fields.start, zone, "start")
        return _plan_on_existing(caller, arguments, lambda planner, target: planner.update(target, fields))


@action_kind
class DeleteAppointment(AppointmentKind[DeleteArguments]):
    name, label, undone_by = "delete_appointment", _("Delete an appointment"), "add_appointment"
    route, arguments = "DELETE calendars/appointments/{appointmentId}", DeleteArguments
    description = "Propose deleting an appointment. Attendees are told."
    destroys = True

    def plan(self, caller: Caller, arguments: DeleteArguments) -> tuple[Calendar, Change]:
        return _plan_on_existing(caller, arguments, Planner.delete)


def require_sending(caller: Caller, account: ConnectedAccount, recipients: list[str]) -> None:
    """What attendees hear of is mail in the owner's name (RFC 6638), so the owner's rule for sending binds it too."""
    sending = KINDS["send_email"]
    agent_id = caller.agent.id if caller.agent else None
    case = policy.Case(sending, account.owner_id, agent_id, account.id, {"recipients": recipients})
    if policy.Policy(caller.organization.id).decide(case).mode == Mode.DENY:
        message = _("Other people would be told of this, and the account's owner does not allow sending.")
        raise Refusal("denied_by_policy", message, policy.denial(sending).hint)


def _plan_on_existing(
    caller: Caller, arguments: DeleteArguments, plan: Callable[[Planner, Write], Change]
) -> tuple[Calendar, Change]:
    reference = Reference.read(arguments.appointment_id)
    entry = access.access_entry(caller, reference)
    calendar = access.require_writable(entry.calendar)
    with noting_failed_login(calendar.account):
        stored = Collection(Server(calendar.account), calendar.url).get(entry.name)
    if stored is None:
        raise access.no_such_appointment()
    target = Write(calendar_id=calendar.id, calendar_name=calendar.name, name=entry.name, key=reference.key)
    target.etag, target.before, target.apply_to = stored.etag, stored.text, arguments.apply_to
    try:
        return calendar, plan(Planner(calendar, caller.person.zone), target)
    except (Broken, Refusal) as error:
        refusal = error if isinstance(error, Refusal) else Refusal("unreadable", reason_of(error, stored.text))
    if policy.may_read(caller, calendar.account):
        raise refusal
    # The cause could quote the appointment.
    raise invalid("That change does not fit the appointment.", "Read it with get_appointment, and give start and end.")


def _proposal(calendar: Calendar, change: Change) -> Proposal[Change]:
    return Proposal(
        account=calendar.account,
        content=change,
        title=change.shown.summary or "(no title)",
        summary=wording.summary(change),
        subject_ids=[str(change.subject)] if change.before else [],
        quotes=[calendar.account] if change.before else [],
    )
