"""From a start and an end, either of which may be missing, to the time of an appointment or of a listing."""

import re
from dataclasses import dataclass
from datetime import UTC, date, time, timedelta, tzinfo
from typing import Literal

from dateutil.relativedelta import relativedelta
from django.utils.timezone import localdate
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal, invalid
from outbox.times import CLOCK, read_day, read_time, tidy

from ..ical.series import Window
from ..ical.values import DAY, Moment, after, elapsed, is_day, wall

Range = Literal["day", "week", "month"]
LENGTHS = {"day": relativedelta(days=1), "week": relativedelta(weeks=1), "month": relativedelta(months=1)}
USUAL_LENGTH = timedelta(hours=1)
MAX_YEARS = 5


def window_around(day: date, length: Range, zone: tzinfo) -> Window:
    first = {"day": day, "week": day - DAY * day.weekday(), "month": day.replace(day=1)}[length]
    return Window.of(first, first + LENGTHS[length], zone)


def read_window(zone: tzinfo, *, day: str | None, length: Range | None, start: str | None, end: str | None) -> Window:
    if not (start or end):
        return window_around(read_day(day or "today", zone, "date"), length or "day", zone)
    if day or (end and length):
        raise invalid("Give either date and range, or start and end.")
    first = read_time(start, zone, "start", strict=False) if start else localdate(timezone=zone)
    last = read_time(end, zone, "end", strict=False) if end else first + LENGTHS[length or "day"]
    window = Window.of(first, last + DAY if is_day(first) and last == first else last, zone)
    if window.end <= window.start:
        raise _backwards(first, last)
    if window.end - window.start > MAX_YEARS * 366 * DAY:
        raise Refusal(
            "too_large",
            _("The limit from start to end is %(limit)s years.") % {"limit": MAX_YEARS},
            _("Ask for a shorter time."),
        )
    return window


@dataclass(frozen=True)
class TypedSpan:
    start: str | None
    end: str | None
    all_day: bool | None

    def read(self, zone: tzinfo, current: tuple[Moment, Moment] | None = None) -> tuple[Moment, Moment]:
        """What is not given comes from `current`. A new start alone keeps the length."""
        if not self.start and not current:
            raise invalid("start is needed.")
        start = current[0] if current and not self.start else read_time(self.start or "", zone, "start")
        all_day = is_day(start) if self.all_day is None else self.all_day
        length = elapsed(*current) if current and is_day(current[0]) == all_day else DAY if all_day else USUAL_LENGTH
        end = self._end(start, zone)
        if not all_day:
            return self._times(start, end, length)
        if self.all_day is None and end and not is_day(end):
            raise invalid(_("start is a whole day, but end has a time."), _("Give both a time, or set allDay."))
        return self._days(start, end, length)

    def _end(self, start: Moment, zone: tzinfo) -> Moment | None:
        is_only_a_clock = self.end and re.fullmatch(CLOCK, tidy(self.end))
        text = f"{wall(start, zone):%Y-%m-%d} {self.end}" if is_only_a_clock else self.end
        return read_time(text, zone, "end") if text else None

    def _times(self, start: Moment, end: Moment | None, length: timedelta) -> tuple[Moment, Moment]:
        if is_day(start) or (end and is_day(end)):
            raise invalid(
                _("%(field)s has no time of day.") % {"field": "start" if is_day(start) else "end"},
                _("Add one, or set allDay."),
            )
        if end and elapsed(start, end) <= timedelta():
            raise _backwards(start, end)
        return start, end or after(start, length)

    def _days(self, start: Moment, end: Moment | None, length: timedelta) -> tuple[date, date]:
        if end and elapsed(start, end) < timedelta():
            raise _backwards(start, end)
        # A day that the end cuts into is included, and so is the day of the start.
        first = self._day_of(self.start, start)
        last = self._day_of(self.end, end, round_up=True) if end else first + length
        return first, max(last, first + DAY)

    @staticmethod
    def _day_of(text: str | None, moment: Moment, *, round_up: bool = False) -> date:
        """The day as it was written: 2027-03-15T00:00:00Z means the 15th in New York as well."""
        clock = wall(moment)
        if text and (written := re.match(r"\s*(\d{4}-\d\d-\d\d[T ]\d\d:\d\d)[\d:.]*[Zz+-]", text)):
            clock = wall(read_time(written[1], UTC, "start"))
        return clock.date() + DAY * (round_up and clock.time() != time())


def _backwards(start: Moment, end: Moment) -> Refusal:
    return invalid(
        _("The end (%(end)s) is not after the start (%(start)s).")
        % {"end": end.isoformat(), "start": start.isoformat()}
    )
