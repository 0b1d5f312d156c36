"""Deleting an event in the school's calendar."""

from datetime import date, datetime, timedelta

from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from outbox.attempts import Attempt
from outbox.kinds import ActionArguments, Proposal
from outbox.proposals import action_kind
from outbox.times import read_time

from ..markup import unrecognized
from ..models import SCHOOL_ZONE
from ..reads.calendar import events_between, instant
from ..sessions import access_school
from ..side_doors import check_no_side_door
from ..wire.answers import ACCEPT_JSON, Json, json_of
from ..wire.link import Link
from .kind import SchoolKind


class DeleteArguments(ActionArguments):
    uid: str = Field(min_length=1, max_length=500)
    calendar: str = Field(min_length=1, max_length=300, description="The event's calendarId")
    start: str = Field(max_length=50, description="Of this occurrence")
    series: bool = Field(False, description="All occurrences")
    hash: str = Field("", max_length=100, description="Not needed")


class Deletion(BaseModel):
    uid: str
    calendar: str
    title: str
    start: datetime
    end: datetime
    all_day: bool
    location: str
    has_participants: bool
    recurring: bool
    series: bool

    @classmethod
    def of(cls, event: Json, series: bool) -> "Deletion":
        recurring = bool(event.get("recurring") or event.get("recurrenceId"))
        return cls(
            uid=event["uid"],
            calendar=event["calendarId"],
            title=str(event.get("title") or ""),
            start=instant(event["start"]),
            end=instant(event.get("end") or event["start"]),
            all_day=bool(event.get("allDay")),
            location=str(event.get("location") or ""),
            has_participants=bool(event.get("participantsWithStatus")),
            recurring=recurring,
            series=series and recurring,
        )

    @property
    def days(self) -> list[date]:
        """The first and, if that is another, the last day of an all-day event, whose `end` is exclusive."""
        return sorted({self.start.date(), max(self.start.date(), self.end.date() - timedelta(days=1))})

    @property
    def is_shared(self) -> bool:
        return not self.calendar.endswith("/home")


def _find(link: Link, uid: str, calendar: str, start: date) -> Json:
    day = start.astimezone(SCHOOL_ZONE).date() if isinstance(start, datetime) else start
    same = [each for each in events_between(link, day, day) if (each.get("uid"), each["calendarId"]) == (uid, calendar)]
    matches = [each for each in same if start in (instant(each["start"]), instant(each["start"]).date())]
    if len(matches) != 1:
        hint = "Take uid, calendarId and start from calendar.events."
        raise Refusal("not_found", _("That calendar has no such event with this start."), hint)
    if matches[0].get("deletable") is False:
        raise Refusal("server_refused", _("IServ does not let this account delete that event."))
    return matches[0]


@action_kind
class DeleteEvent(SchoolKind[DeleteArguments, Deletion]):
    name = "iserv_calendar_delete_event"
    label = _("Delete an IServ event")
    icon = "trash"
    route = "POST iserv/calendar/delete-event"
    description = "Propose deleting an IServ event, as the route calendar.events gives it."
    arguments, content = DeleteArguments, Deletion
    preview_template = "iserv/actions/delete_event.html"
    feature = "calendar"
    target_type = "school-calendar"
    destroys = reaches_others = True

    def facts(self, content: Deletion) -> Json:
        return self.target_facts(content.calendar, content.calendar)

    def prepare(self, caller: Caller, arguments: DeleteArguments) -> Proposal[Deletion]:
        check_no_side_door(caller, access_school(caller, arguments.account_id, self.feature), "calendar")
        return super().prepare(caller, arguments)

    def look_up(self, link: Link, arguments: DeleteArguments) -> Deletion:
        start = read_time(arguments.start, SCHOOL_ZONE, "start")
        return Deletion.of(_find(link, arguments.uid.strip(), arguments.calendar.strip(), start), arguments.series)

    def lines(self, content: Deletion) -> tuple[str, str]:
        return content.title, f"{content.start:%Y-%m-%d}" + ("" if content.all_day else f" {content.start:%H:%M}")

    def outgoing(self, content: Deletion) -> None:
        return None

    def carry_out(self, link: Link, attempt: Attempt[Deletion]) -> Json:
        approved = attempt.content
        # The hash is another at every fetch, so it cannot tell whether the event has changed.
        event = _find(link, approved.uid, approved.calendar, approved.start)
        if Deletion.of(event, approved.series).model_dump_json() != approved.model_dump_json():
            raise Refusal("conflict", _("The event has changed since this was proposed, so it was not deleted."))
        params = {"uid": approved.uid, "hash": event.get("hash"), "cal": approved.calendar, "start": event["start"]}
        params["edit_series"] = "series" if approved.series else "single"
        answer = json_of(link.post("/iserv/calendar/delete", attempt, params=params, headers=ACCEPT_JSON), Json)
        if answer.get("status") != "success":
            raise unrecognized()
        return {"uid": approved.uid, "series": approved.series}
