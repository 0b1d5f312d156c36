"""The read operations."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.cursors import page_of
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.fitting import text_window
from ironbrain.catalog.registry import operation
from ironbrain.folding import fold
from outbox import invisible, reads
from outbox.access import pending_action_ids

from . import access, results
from .access import Reference, calendars_of
from .agenda import Agenda, Appointment, Failure, read_agenda, reason_of
from .arguments import AgendaArguments, FreeTimeArguments, GetArguments, ListArguments, Long
from .freetime import Span, free_spans
from .ical.blocks import Broken
from .ical.series import Series, Window
from .ical.zones import zone_name
from .inventory import rediscover
from .models import KIND, Calendar, CalendarAccount
from .sync import refresh_all
from .typed import reminders

READ: dict[str, Any] = {"scope": KIND, "account_kind": KIND}
LISTING = READ | {"preview_template": "calendars/held_read.html"}
ROOM_FOR_DESCRIPTION, MOST_ATTENDEES = 12_000, 100


def _accounts_to_list(caller: Caller, arguments: AgendaArguments | FreeTimeArguments) -> Sequence[ConnectedAccount]:
    # A mistake in the arguments is named before anyone is asked to approve the read.
    arguments.window(caller)
    if isinstance(arguments, ListArguments) and arguments.calendar_id:
        fitting = access.named(calendars_of(caller), arguments.calendar_id)
        return list({calendar.account_id: calendar.account for calendar in fitting}.values()) or caller.accounts_of(
            KIND
        )
    return caller.accounts_of(KIND)


def _account_to_get(caller: Caller, arguments: GetArguments) -> Sequence[ConnectedAccount]:
    return [access.access_entry(caller, Reference.read(arguments.appointment_id)).calendar.account]


@operation("GET calendars", **READ)
def list_calendars(caller: Caller, arguments: Long) -> results.Calendars:
    """The user's calendars."""
    stale = None
    for account in CalendarAccount.objects.filter(id__in=[account.id for account in caller.accounts_of(KIND)]):
        try:
            rediscover(account)
        except Refusal:
            stale = True
    calendars = sorted(calendars_of(caller), key=_by_name)
    default = access.default_among(caller, calendars)

    def item(each: Calendar) -> results.CalendarItem:
        facts = {"id": each.id, "account_id": each.account_id, "name": each.name, "writable": each.writable}
        return results.CalendarItem(**facts, default=each == default)

    return results.Calendars(**page_of(calendars, arguments, "calendars", _by_name, item, stale=stale))


@operation("GET calendars/appointments", reads=_accounts_to_list, **LISTING)
def list_appointments(caller: Caller, arguments: ListArguments) -> results.Appointments:
    """Appointments in one calendar, by date and range, or from start to end."""
    return _listing(caller, [access.access_calendar(calendars_of(caller), arguments.calendar_id)], arguments)


@operation("GET calendars/agenda", reads=_accounts_to_list, **LISTING)
def get_agenda(caller: Caller, arguments: AgendaArguments) -> results.Appointments:
    """Appointments in all calendars, merged. Names any calendar that failed."""
    return _listing(caller, calendars_of(caller), arguments)


@operation("GET calendars/appointments/{appointmentId}", reads=_account_to_get, **READ)
def get_appointment(caller: Caller, arguments: GetArguments) -> results.AppointmentDetails:
    """One appointment, with description, attendees and reminders."""
    reference, zone = Reference.read(arguments.appointment_id), arguments.zone(caller)
    calendar = access.access_entry(caller, reference).calendar
    refusal = refresh_all([calendar]).get(calendar.id)
    if refusal and not Failure(calendar, refusal).is_stale:
        raise refusal
    text = access.access_entry(caller, reference).text
    try:
        series = Series.read(text)
        occurrence = reference.within(series)
    except Broken as error:
        raise Refusal("unreadable", reason_of(error, text)) from None
    event = occurrence.event
    window = text_window(event.description, arguments.offset, ROOM_FOR_DESCRIPTION)
    fields = results.appointment_fields(calendar, str(reference), occurrence, zone, pending_action_ids(caller))
    return results.AppointmentDetails(
        **fields | {"recurring": series.recurring},
        description=invisible.strip(window["text"]),
        next_offset=window["next_offset"],
        organizer=event.organizer and results.Person.of(event.organizer, invited=False),
        attendees=[results.Person.of(attendee) for attendee in event.attendees[:MOST_ATTENDEES]],
        attendee_count=len(event.attendees),
        status=event.status[:20] or None,
        time_zone=zone_name(event.start)[:100] or None,
        recurrence=results.shortened(series.main.block.value("RRULE")) or None,
        reminders=[reminders.describe(minutes) for minutes in event.reminders[: reminders.MAX_REMINDERS]],
        stale=True if refusal else None,
    )


@operation("GET calendars/free-time", reads=_accounts_to_list, **READ)
def find_free_time(caller: Caller, arguments: FreeTimeArguments) -> results.FreeTime:
    """Gaps of at least durationMinutes across all calendars; by default in the next 7 days."""
    window, hours = arguments.window(caller), arguments.hours()
    agenda = _agenda([calendar for calendar in calendars_of(caller) if calendar.blocks_time], window)
    busy = ((each.start, each.end) for each in agenda.appointments if each.blocks_time)
    spans = free_spans(window, hours, busy, timedelta(minutes=arguments.duration_minutes))

    def item(span: Span) -> results.FreeSpan:
        start, end = (results.shown(moment, window.zone) for moment in span)
        return results.FreeSpan(start=start, end=end, minutes=(span[1] - span[0]) // timedelta(minutes=1))

    about = results.listing_fields(agenda, window) | {"total_count": len(spans)}
    return results.FreeTime(**page_of(spans, arguments, "free time", lambda span: [span[1].timestamp()], item, **about))


def glimpse(caller: Caller, appointment_id: str) -> reads.Glimpse | None:
    """From our copy alone: showing a page asks no server."""
    with suppress(Refusal, Broken):
        reference = Reference.read(appointment_id)
        occurrence = reference.within(Series.read(access.access_entry(caller, reference).text))
        event, start = occurrence.event, results.local(occurrence.start, caller.person.zone)
        text = f"{event.location}\n\n{event.description}".strip()
        return reads.Glimpse(event.summary, event.organizer.address if event.organizer else "", start, text)
    return None


reads.SOURCES[KIND] = glimpse


def _agenda(calendars: Sequence[Calendar], window: Window) -> Agenda:
    """An empty answer must never stand for "nothing could be read"."""
    agenda = read_agenda(access.require_some(calendars), window)
    lost = [failure for failure in agenda.failures if not failure.is_stale]
    if lost and len(lost) == len(calendars):
        names = ", ".join(failure.calendar.name[:80] for failure in lost[: access.MOST_CHOICES])
        raise Refusal(lost[0].refusal.code, f"{names}: {lost[0].refusal.message}", lost[0].refusal.hint)
    return agenda


def _listing(caller: Caller, calendars: Sequence[Calendar], arguments: AgendaArguments) -> results.Appointments:
    window, pending = arguments.window(caller), pending_action_ids(caller)
    agenda = _agenda(calendars, window)
    words = fold(arguments.query).split()
    found = [each for each in agenda.appointments if not words or _mentions(each, words)]

    def item(each: Appointment) -> results.AppointmentItem:
        fields = results.appointment_fields(each.calendar, each.id, each.occurrence, window.zone, pending)
        return results.AppointmentItem(**fields)

    about = results.listing_fields(agenda, window) | {"total_count": len(found)}
    if words and not (found or arguments.date or arguments.range or arguments.start or arguments.end):
        about["hint"] = about["hint"] or "Only today was searched. Pass range, or start and end, for more."
    return results.Appointments(**page_of(found, arguments, "appointments", lambda each: each.position, item, **about))


def _by_name(calendar: Calendar) -> tuple[str, str]:
    return calendar.name.casefold(), str(calendar.id)


def _mentions(appointment: Appointment, words: list[str]) -> bool:
    event = appointment.occurrence.event
    people = (f"{person.name} {person.address}" for person in event.participants)
    text = fold(" ".join((event.summary, event.location, event.description, *people)))
    return all(word in text for word in words)
