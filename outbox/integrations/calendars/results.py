"""What agents are told about calendars and appointments."""

from datetime import datetime, tzinfo
from typing import Any, Generic
from uuid import UUID

from ironbrain.catalog.schemas import ItemT, Page, Result, Untrusted
from outbox import invisible
from outbox.text import shorten

from .agenda import Agenda, Failure
from .ical.events import Participant
from .ical.series import Occurrence, Window
from .ical.values import Moment, instant, is_day
from .models import Calendar

LONGEST_LINE, MOST_UNREADABLE, MOST_FAILURES = 500, 10, 40


class CalendarItem(Result):
    id: UUID
    account_id: UUID
    name: str
    writable: bool
    default: bool


class FailedCalendar(Result):
    calendar_id: UUID
    name: str
    error: dict[str, Any]
    stale: bool
    """Whether an earlier copy stands in for it."""

    @classmethod
    def of(cls, failure: Failure) -> "FailedCalendar":
        calendar, error = failure.calendar, failure.refusal.as_json()
        return cls(calendar_id=calendar.id, name=calendar.name, error=error, stale=failure.is_stale)


class Calendars(Untrusted, Page[CalendarItem]):
    stale: bool | None = None


class UnreadableEvent(Result):
    calendar_id: UUID
    summary: str
    reason: str


class AppointmentItem(Result):
    id: str
    calendar_id: UUID
    summary: str
    start: str
    end: str
    all_day: bool
    location: str
    recurring: bool
    busy: bool
    my_response: str | None = None
    pending_action_ids: list[UUID] | None = None


class Person(Result):
    address: str
    name: str | None = None
    response: str | None = None

    @classmethod
    def of(cls, participant: Participant, *, invited: bool = True) -> "Person":
        response = participant.response if invited else None
        return cls(
            address=shortened(participant.address, 100), name=shortened(participant.name, 60) or None, response=response
        )


class AppointmentDetails(Untrusted, AppointmentItem):
    description: str
    next_offset: int | None = None
    organizer: Person | None
    attendees: list[Person]
    attendee_count: int
    my_response: str | None
    status: str | None = None
    time_zone: str | None = None
    recurrence: str | None = None
    reminders: list[str]
    stale: bool | None = None


class Listing(Untrusted, Page[ItemT], Generic[ItemT]):
    start: str
    end: str
    time_zone: str
    total_count: int
    stale: bool | None = None
    failed: list[FailedCalendar] | None = None
    unreadable: list[UnreadableEvent] | None = None
    unreadable_count: int | None = None
    hint: str | None = None


class Appointments(Listing[AppointmentItem]):
    pass


class FreeSpan(Result):
    start: str
    end: str
    minutes: int


class FreeTime(Listing[FreeSpan]):
    pass


def shown(moment: Moment, zone: tzinfo) -> str:
    return moment.isoformat() if is_day(moment) else local(moment, zone).isoformat()


def local(moment: Moment, zone: tzinfo) -> datetime:
    return instant(moment, zone).astimezone(zone)


def shortened(text: str, length: int = LONGEST_LINE) -> str:
    """Also without characters that could carry text which only a model sees."""
    return invisible.strip(shorten(text, length))


def appointment_fields(
    calendar: Calendar, appointment_id: str, occurrence: Occurrence, zone: tzinfo, pending: dict[str, list[UUID]]
) -> dict[str, Any]:
    event, addresses, entry_id = occurrence.event, calendar.account.addresses, appointment_id.partition("_")[0]
    return {
        "id": appointment_id,
        "calendar_id": calendar.id,
        "summary": shortened(event.summary),
        "start": shown(occurrence.start, zone),
        "end": shown(occurrence.end, zone),
        "all_day": is_day(occurrence.start),
        "location": shortened(event.location),
        "recurring": occurrence.slot is not None,
        "busy": calendar.blocks_time and event.blocks_time_of(addresses),
        "my_response": event.response_of(addresses),
        "pending_action_ids": [each for key in {appointment_id, entry_id} for each in pending.get(key, [])] or None,
    }


def listing_fields(agenda: Agenda, window: Window) -> dict[str, Any]:
    is_incomplete = agenda.failures or agenda.unreadable
    return {
        "start": shown(window.start, window.zone),
        "end": shown(window.end, window.zone),
        "time_zone": str(window.zone),
        "stale": any(failure.is_stale for failure in agenda.failures) or None,
        "failed": [FailedCalendar.of(failure) for failure in agenda.failures[:MOST_FAILURES]] or None,
        "unreadable": [
            UnreadableEvent(**each._asdict() | {"summary": shortened(each.summary)})
            for each in agenda.unreadable[:MOST_UNREADABLE]
        ]
        or None,
        "unreadable_count": len(agenda.unreadable) or None,
        "hint": "Appointments may be missing: see failed and unreadable, and tell your user."
        if is_incomplete
        else None,
    }
