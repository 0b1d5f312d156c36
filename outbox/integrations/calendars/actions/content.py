"""What an action on a calendar freezes."""

from datetime import date, datetime, tzinfo
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from ironbrain.catalog.schemas import Arguments, NumberAsText, Schema
from outbox.integrations.mail.addresses import Address

from ..access import Reference
from ..agenda import Appointment
from ..ical.events import Event, Participant
from ..ical.series import Occurrence, Series, Window
from ..ical.values import Moment, is_day
from ..ical.zones import zone_name
from ..models import entry_id
from ..typed import recurrence_words, reminders

ApplyTo = Literal["occurrence", "series"]
Text = Annotated[str, NumberAsText]


class Fields(Arguments):
    """What can be said about an appointment. What is left out stays as it is."""

    summary: Text | None = Field(None, max_length=1000)
    start: str | None = Field(None, max_length=100)
    end: str | None = Field(None, max_length=100, description="Exclusive")
    time_zone: str | None = Field(None, max_length=100)
    all_day: bool | None = None
    location: Text | None = Field(None, max_length=1000)
    description: Text | None = Field(None, max_length=100_000)
    recurrence: str | None = Field(None, max_length=1000, description="RRULE")
    reminders: list[Text] | None = Field(None, description="Before the start: 15m, 1d")
    attendees: list[str] | None = None

    def only_fields(self) -> "Fields":
        return Fields.model_validate({name: getattr(self, name) for name in Fields.model_fields})


class Details(Schema):
    """An appointment as the reviewer is shown it. The times are ISO 8601, in its own zone."""

    summary: str
    start: str
    end: str
    time_zone: str
    all_day: bool
    location: str
    description: str
    recurrence: str
    series_start: str
    reminders: list[str]
    attendees: list[str]

    @classmethod
    def of(cls, event: Event, times: tuple[Moment, Moment], series: Series | None = None) -> "Details":
        """With `series`, it stands for all of that."""
        rules = [found.value for found in series.main.block.all("RRULE") if found.value] if series else []
        return cls(
            summary=event.summary,
            start=times[0].isoformat(),
            end=times[1].isoformat(),
            time_zone=zone_name(times[0]),
            all_day=is_day(times[0]),
            location=event.location,
            description=event.description,
            recurrence="; ".join(recurrence_words.describe(rule, event.start) for rule in rules),
            series_start=event.start.isoformat() if series and series.recurring else "",
            reminders=[reminders.describe(minutes) for minutes in event.reminders],
            attendees=[spelled(person) for person in event.attendees],
        )

    def times(self, zone: tzinfo | None = None) -> tuple[Moment, Moment]:
        return read_iso(self.start, zone), read_iso(self.end, zone)


def read_iso(text: str, zone: tzinfo | None = None) -> Moment:
    if "T" not in text:
        return date.fromisoformat(text)
    moment = datetime.fromisoformat(text)
    return moment.astimezone(zone) if zone and moment.tzinfo else moment


def spelled(person: Participant) -> str:
    return str(Address(person.name, person.address))


class Write(BaseModel):
    """One conditional write to a calendar. `before` and `after` are iCalendar text, or None where nothing is stored."""

    calendar_id: UUID
    calendar_name: str
    name: str
    etag: str = ""
    before: str | None = None
    after: str | None = None
    key: str = ""
    """The occurrence that the agent named, if it named one."""
    apply_to: ApplyTo | None = None
    """None unless it changes a series."""


class Change(Write):
    old: Details | None = None
    new: Details | None = None
    told: list[str] = []
    """Everyone whom the server may write to because of this."""
    organizer: str = ""
    """Who organizes the meeting, if not the calendar's owner."""
    server_invites: bool = False
    dropped_occurrences: int = 0
    """Changed occurrences that a new recurrence has no place for."""
    asked: Fields = Fields()
    zone: str
    """The proposer's, for times that name none."""

    @property
    def shown(self) -> Details:
        details = self.new or self.old
        assert details
        return details

    @property
    def subject(self) -> Reference:
        """What it is about: one occurrence, or else all of an entry."""
        return Reference(entry_id(self.calendar_id, self.name), self.key if self.apply_to == "occurrence" else "")

    def replaces(self, appointment: Appointment) -> bool:
        return str(self.subject) in (appointment.id, appointment.id.partition("_")[0])

    def occurrences(self, window: Window, *, before: bool = False) -> list[Occurrence]:
        text, key = self.before if before else self.after, self.subject.key
        return [each for each in Series.read(text).between(window) if key in ("", each.key)] if text else []


def change_in(content: BaseModel) -> Change | None:
    """An action's content, or the part of it, that can be drawn in a calendar."""
    return next((part for part in (content, getattr(content, "change", None)) if isinstance(part, Change)), None)
