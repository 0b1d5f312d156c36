"""One VEVENT: a single event, the master of a series, or a changed occurrence."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from urllib.parse import unquote

from django.utils.translation import gettext_noop

from .blocks import Block, Broken, Property
from .values import DAY, Moment, after, day_meant, elapsed, is_day, like, read_duration, read_moment, wall, zone_of
from .zones import zone_for

RESPONSES = {"ACCEPTED": "accepted", "DECLINED": "declined", "TENTATIVE": "tentative", "DELEGATED": "delegated"}


@dataclass(frozen=True)
class Participant:
    address: str
    name: str = ""
    response: str = "needs_action"

    @classmethod
    def of(cls, found: Property) -> "Participant":
        # iCloud and sabre/dav name a participant by a principal's URL or urn:uuid, and give the address beside it.
        is_mailto = found.value.lower().startswith("mailto:")
        address = unquote(found.value[7:]) if is_mailto else found.param("EMAIL") or found.value
        response = RESPONSES.get(found.param("PARTSTAT").upper(), "needs_action")
        return cls(address.strip().lower(), found.param("CN"), response)


class Event:
    def __init__(self, block: Block, calendar: Block) -> None:
        self.block, self.calendar = block, calendar
        self.recurrence_id = self._moment("RECURRENCE-ID")
        start = self._moment("DTSTART") or self.recurrence_id
        if start is None:
            raise Broken(gettext_noop("It has no start."))
        self.start: Moment = start
        self._days, self._length = self._read_length()
        if self._days + self._length < timedelta():
            raise Broken(gettext_noop("It ends before it starts."))
        if is_day(start):
            self._days, self._length = max(DAY * -(-(self._days + self._length) // DAY), DAY), timedelta()
        self.end = self.end_from(start)
        self.summary, self.location = block.text("SUMMARY"), block.text("LOCATION")
        self.description = block.text("DESCRIPTION")
        self.status = block.value("STATUS").lower()
        self.transparent = block.value("TRANSP").upper() == "TRANSPARENT"
        self.attendees = [Participant.of(found) for found in block.all("ATTENDEE")]
        self.organizer = next(map(Participant.of, block.all("ORGANIZER")), None)

    def _moment(self, name: str) -> Moment | None:
        found = self.block.first(name)
        return read_moment(found.value, zone_for(found, self.calendar)) if found and found.value else None

    def _read_length(self) -> tuple[timedelta, timedelta]:
        """Days on the wall calendar, and elapsed time (RFC 5545 3.3.6, 3.8.5.3)."""
        if end := self._moment("DTEND"):
            return timedelta(), elapsed(self.start, day_meant(end) if is_day(self.start) else end)
        text = self.block.value("DURATION").upper()
        length = read_duration(text) if text else timedelta()
        days = DAY * length.days if "D" in text or "W" in text else timedelta()
        return days, length - days

    def end_from(self, start: Moment) -> Moment:
        return after(start + self._days, self._length)

    def dates(self, name: str) -> list[tuple[Moment, Moment | None]]:
        """The values of EXDATE or RDATE, each with its end if it is a period."""
        dates: list[tuple[Moment, Moment | None]] = []
        for found in self.block.all(name):
            zone = zone_for(found, self.calendar)
            for value in filter(str.strip, found.value.upper().split(",")):
                first, _, last = value.partition("/")
                start = read_moment(first, zone)
                end = after(start, read_duration(last)) if "P" in last else read_moment(last, zone) if last else None
                dates.append((start, end))
        return dates

    def in_own_terms(self, moment: Moment) -> Moment:
        """Another program's name for one of this series' starts, as the same sort of moment as the first start."""
        if is_day(self.start):
            return day_meant(moment)
        if is_day(moment):
            return like(self.start, wall(self.start).replace(moment.year, moment.month, moment.day))
        return like(self.start, wall(moment, zone_of(self.start)))

    @property
    def participants(self) -> list[Participant]:
        return [*self.attendees, *([self.organizer] if self.organizer else [])]

    @property
    def sequence(self) -> int:
        return sequence_of(self.block)

    @cached_property
    def changes_later_ones(self) -> bool:
        return any(found.param("RANGE").upper() == "THISANDFUTURE" for found in self.block.all("RECURRENCE-ID"))

    @property
    def reminders(self) -> list[int]:
        """Minutes before the start."""
        triggers = (trigger for alarm in self.block.named("VALARM") for trigger in alarm.all("TRIGGER"))
        relative = (
            found for found in triggers if "P" in found.value.upper() and found.param("RELATED").upper() != "END"
        )
        try:
            return sorted({-read_duration(found.value) // timedelta(minutes=1) for found in relative})
        except Broken:
            return []

    def response_of(self, addresses: Collection[str]) -> str | None:
        return next((attendee.response for attendee in self.attendees if attendee.address in addresses), None)

    def blocks_time_of(self, addresses: Collection[str]) -> bool:
        is_free = self.transparent or self.block.value("X-MICROSOFT-CDO-BUSYSTATUS").upper() == "FREE"
        return not is_free and self.status != "cancelled" and self.response_of(addresses) != "declined"


def sequence_of(block: Block) -> int:
    value = block.value("SEQUENCE")
    return int(value) if value.isdecimal() and len(value) < 10 else 0
