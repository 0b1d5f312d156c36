"""Recurrence rules, walked by dateutil within a bound."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import cast

from dateutil.relativedelta import relativedelta
from dateutil.rrule import rrule, rrulestr
from django.utils.translation import gettext_noop

from .blocks import Broken
from .values import DAY, Moment, day_meant, is_day, read_moment, wall, zone_of

SHORTEST_PERIOD = {
    "SECONDLY": timedelta(seconds=1),
    "MINUTELY": timedelta(minutes=1),
    "HOURLY": timedelta(hours=1),
    "DAILY": DAY,
    "WEEKLY": 7 * DAY,
    "MONTHLY": 28 * DAY,
    "YEARLY": 365 * DAY,
}
MONTHS_IN = {"MONTHLY": 1, "YEARLY": 12}
TIME_FILTERS = ("BYHOUR", "BYMINUTE", "BYSECOND")
DAY_FILTERS = ("BYDAY", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO", "BYMONTH", "BYSETPOS")
MAX_PER_DAY = 48
MAX_STEPS = 20_000
TOO_OFTEN = gettext_noop("It repeats too often to be listed.")


class _PastTheEnd(Exception):
    pass


class _Interval(int):
    """An INTERVAL that ends the walk after so many periods.

    dateutil looks at UNTIL only when it has found a date, so a rule that never matches (every 30 February) would run
    to the year 9999. It moves to the next period by adding or multiplying the interval, which is what this counts.
    """

    periods: int
    steps = 0

    def _step(self) -> int:
        self.steps += 1
        if self.steps > self.periods:
            raise _PastTheEnd
        if self.steps > MAX_STEPS:
            raise Broken(TOO_OFTEN)
        return int(self)

    def __radd__(self, other: int) -> int:
        return other + self._step()

    def __mul__(self, other: int) -> int:
        return other * self._step()


def split_rule(text: str) -> dict[str, str]:
    pairs = (part.partition("=") for part in "".join(text.upper().split()).split(";"))
    return {name: value for name, _, value in pairs if name and not name.startswith("X-")}


def join_rule(parts: dict[str, str]) -> str:
    # RFC 5545 3.3.10: FREQ comes first.
    return ";".join(f"{name}={value}" for name, value in ({"FREQ": parts["FREQ"]} | parts).items())


@dataclass(frozen=True)
class Rule:
    """All times here are wall times in the zone of the series."""

    start: datetime
    frequency: str
    interval: int
    pattern: str
    count: int | None
    until: datetime | None

    @classmethod
    def read(cls, text: str, start: Moment) -> "Rule":
        parts = split_rule(text)
        if parts.get("RSCALE") == "GREGORIAN" and parts.pop("SKIP", "OMIT") == "OMIT":
            del parts["RSCALE"]
        until = _until(read_moment(parts["UNTIL"]), start) if parts.get("UNTIL") else None
        # RFC 5545 3.3.10: an all-day series ignores the time filters.
        filters = [name for name in (*DAY_FILTERS, "WKST", *(() if is_day(start) else TIME_FILTERS)) if parts.get(name)]
        if math.prod(parts[name].count(",") + 1 for name in filters if name in TIME_FILTERS) > MAX_PER_DAY:
            raise Broken(TOO_OFTEN)
        try:
            interval, count = int(parts.get("INTERVAL") or 1), int(parts.get("COUNT") or 0)
            pattern = join_rule({name: parts[name] for name in ("FREQ", *filters)})
            rrulestr(pattern, dtstart=wall(start))
            if interval < 1 or parts.keys() - {
                "FREQ",
                "INTERVAL",
                "COUNT",
                "UNTIL",
                "WKST",
                *DAY_FILTERS,
                *TIME_FILTERS,
            }:
                raise ValueError
        except (ValueError, KeyError):
            raise Broken(gettext_noop("Its recurrence rule “%s” cannot be read.") % text[:80]) from None
        if SHORTEST_PERIOD[parts["FREQ"]] * min(interval, 86_400) < DAY / MAX_PER_DAY and not 0 < count <= MAX_PER_DAY:
            raise Broken(TOO_OFTEN)
        return cls(wall(start), parts["FREQ"], interval, pattern, count if count > 0 else None, until)

    @property
    def last_day(self) -> date | None:
        """The last on which UNTIL lets an occurrence start."""
        return self.until and self.until.date() - DAY * (self.until.time() < self.start.time())

    def between(self, first: datetime, last: datetime) -> Iterator[datetime]:
        """The starts from `first` to `last`, both included. The start of the series counts as one (RFC 5545 3.3.10)."""
        last = min(last, self.until or last)
        later = (start for start in self.matches(self._skip_to(first), last) if start > self.start)
        starts = islice(chain([self.start], later), self.count and min(self.count, MAX_STEPS + 2))
        return (start for start in starts if first <= start <= last)

    def matches(self, origin: datetime, last: datetime) -> Iterator[datetime]:
        span = max((last - origin) // SHORTEST_PERIOD[self.frequency], 0) + 2
        interval = _Interval(min(self.interval, span))
        interval.periods = span // int(interval) + 1
        try:
            rule = cast(rrule, rrulestr(self.pattern, dtstart=origin)).replace(interval=interval)
            with suppress(_PastTheEnd):
                for steps, start in enumerate(rule):
                    if start > last:
                        return
                    if steps > MAX_STEPS:
                        raise Broken(TOO_OFTEN)
                    yield start
        except Broken:
            raise
        except (ValueError, IndexError, TypeError):
            raise Broken(
                gettext_noop("Its recurrence rule “%s” names dates that cannot exist.") % self.pattern[:80]
            ) from None

    def _skip_to(self, first: datetime) -> datetime:
        """A later start with the same rhythm, so that an old series costs no more than a new one."""
        if self.count or first <= self.start:
            return self.start
        if self.frequency in MONTHS_IN:
            step = MONTHS_IN[self.frequency] * self.interval
            skipped = ((first.year - self.start.year) * 12 + first.month - self.start.month) // step - 1
            return self.start + relativedelta(months=max(skipped, 0) * step) if self.start.day <= 28 else self.start
        period = SHORTEST_PERIOD[self.frequency]
        return self.start + period * (max((first - self.start) // period // self.interval - 1, 0) * self.interval)


def _until(until: Moment, start: Moment) -> datetime:
    if is_day(until) or is_day(start):
        return datetime.combine(day_meant(until), time.max)
    return wall(until, zone_of(start))
