"""What agents pass to read calendars."""

from datetime import timedelta, tzinfo

from django.utils import timezone
from pydantic import Field

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import invalid
from ironbrain.catalog.schemas import MAX_PAGE_SIZE, Paged, ReadArguments
from outbox.times import read_clock, tidy

from .freetime import WorkingHours
from .ical.series import Window
from .typed.spans import Range, read_window
from .typed.zones import read_zone


class Long(ReadArguments, Paged):
    limit: int = Field(100, ge=1, le=MAX_PAGE_SIZE)


class InZone(ReadArguments):
    time_zone: str | None = None

    def zone(self, caller: Caller) -> tzinfo:
        return read_zone(self.time_zone) if self.time_zone else caller.person.zone


class Between(InZone, Long):
    start: str | None = None
    end: str | None = Field(None, description="Exclusive")


class AgendaArguments(Between):
    date: str | None = Field(None, description="today (default), tomorrow or YYYY-MM-DD")
    range: Range | None = Field(None, description="The one that holds date; weeks start on Monday")
    query: str = Field("", max_length=500)

    def window(self, caller: Caller) -> Window:
        return read_window(self.zone(caller), day=self.date, length=self.range, start=self.start, end=self.end)


class ListArguments(AgendaArguments):
    calendar_id: str | None = None


class GetArguments(InZone):
    appointment_id: str
    offset: int = Field(0, ge=0, description="nextOffset, to read on")


class FreeTimeArguments(Between):
    duration_minutes: int = Field(ge=1, le=527_040)
    day_start: str = "09:00"
    day_end: str = "17:00"
    weekdays_only: bool = False

    def window(self, caller: Caller) -> Window:
        zone, length = self.zone(caller), None if self.end else "week"
        window = read_window(zone, day=None, length=length, start=self.start or "today", end=self.end)  # type: ignore[arg-type]
        if tidy(self.start or "today") != "today":
            return window
        now = timezone.now().replace(second=0, microsecond=0)
        return Window(min(now + timedelta(minutes=15 - now.minute % 15), window.end), window.end, zone)

    def hours(self) -> WorkingHours:
        start, end = read_clock(self.day_start, "dayStart"), read_clock(self.day_end, "dayEnd")
        if (end or timedelta(days=1)) <= start:
            raise invalid("dayEnd is not after dayStart.", "Use the 24-hour clock, as in 09:00 and 17:00.")
        return WorkingHours(start, end or timedelta(days=1), weekends=not self.weekdays_only)
