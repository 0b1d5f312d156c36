"""What takes place in a window of time, across any number of calendars."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from ironbrain.catalog.errors import Refusal

from .access import Reference
from .dav.server import Unanswered
from .ical.blocks import Broken, parse
from .ical.series import Occurrence, Series, Window
from .ical.values import DAY, instant
from .models import Calendar, Entry
from .sync import refresh_all

MAX_OCCURRENCES = 20_000
SHORT_WINDOW = 32 * DAY


class Appointment(NamedTuple):
    calendar: Calendar
    id: str
    occurrence: Occurrence
    start: datetime
    end: datetime
    """These two are in UTC."""

    @property
    def blocks_time(self) -> bool:
        return self.calendar.blocks_time and self.occurrence.event.blocks_time_of(self.calendar.account.addresses)

    @property
    def position(self) -> tuple[float, float, str]:
        return self.start.timestamp(), -self.end.timestamp(), self.id


class Unreadable(NamedTuple):
    calendar_id: UUID
    summary: str
    reason: str


class Failure(NamedTuple):
    calendar: Calendar
    refusal: Refusal

    @property
    def is_stale(self) -> bool:
        """Our copy stands in for a server that is down, but not for one that has withdrawn access."""
        return isinstance(self.refusal, Unanswered) and self.calendar.synced_at is not None


@dataclass
class Agenda:
    appointments: list[Appointment] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def read_agenda(calendars: Sequence[Calendar], window: Window, *, ask_servers: bool = True) -> Agenda:
    """Without `ask_servers`, only a calendar that we have no copy of is fetched."""
    refusals = refresh_all([calendar for calendar in calendars if ask_servers or not calendar.synced_at])
    agenda = Agenda(failures=[Failure(c, refusals[c.id]) for c in calendars if c.id in refusals])
    lost = {failure.calendar for failure in agenda.failures if not failure.is_stale}
    expand = _expand_short if window.end - window.start <= SHORT_WINDOW else _expand_long
    for calendar in (calendar for calendar in calendars if calendar not in lost):
        found, unreadable = expand(calendar.id, calendar.version, window)
        agenda.appointments += (Appointment(calendar, *facts) for facts in found)
        agenda.unreadable += unreadable
    agenda.appointments.sort(key=lambda appointment: appointment.position)
    return agenda


def _expand(
    calendar_id: UUID, version: UUID, window: Window
) -> tuple[list[tuple[str, Occurrence, datetime, datetime]], list[Unreadable]]:
    """`version` is here for the caches: it changes whenever an entry does."""
    found, unreadable = [], []
    entries = Entry.objects.filter(calendar=calendar_id, not_after__gte=window.start, not_before__lt=window.end)
    for entry_id, text in entries.values_list("id", "text"):
        try:
            for each in Series.read(text).between(window):
                span = instant(each.start, window.zone), instant(each.end, window.zone)
                found.append((str(Reference(entry_id, each.key)), each, *span))
        except Broken as error:
            unreadable.append(Unreadable(calendar_id, _title_of_broken(text), reason_of(error, text)))
        if len(found) > MAX_OCCURRENCES:
            message = _("That time holds more than the limit of %(limit)s appointments in one calendar.") % {
                "limit": f"{MAX_OCCURRENCES:,}"
            }
            raise Refusal("too_large", message, _("Ask for a shorter time."))
    return found, unreadable


_expand_short, _expand_long = lru_cache(maxsize=64)(_expand), lru_cache(maxsize=2)(_expand)


def reason_of(error: Broken, text: str) -> str:
    """In English, because it is cached for all readers."""
    cause = error if text else gettext_noop("The server does not hand it out.")
    return gettext_noop("This event cannot be read. %(why)s") % {"why": cause}


def _title_of_broken(text: str) -> str:
    with suppress(Broken, IndexError):
        return parse(text + "\nEND:VCALENDAR").named("VEVENT")[0].text("SUMMARY")[:100]
    return ""
