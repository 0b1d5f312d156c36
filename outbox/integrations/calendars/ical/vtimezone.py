"""Write a zone's VTIMEZONE, with yearly rules as calendar programs do.

icalendar's own lists dates that run out, and puts the change to summer time an hour late (Berlin's at 03:00).
"""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from icalendar import vUTCOffset

from .blocks import Block
from .values import DAY, WEEKDAY_CODES, spell, wall

YEARS_AHEAD = 28  # by then every date has fallen on every weekday
WEEK, MINUTE = 7 * DAY, timedelta(minutes=1)


class Change(NamedTuple):
    when: datetime
    old: timedelta
    new: timedelta

    @property
    def onset(self) -> datetime:
        """On the clock as it was before the change (RFC 5545 3.6.5)."""
        return wall(self.when) + self.old

    @property
    def rule(self) -> str:
        day = self.onset
        week = -1 if day.day + 7 > monthrange(day.year, day.month)[1] else (day.day + 6) // 7
        return f"FREQ=YEARLY;BYMONTH={day.month};BYDAY={week}{WEEKDAY_CODES[day.weekday()]}"


def definition_of(zone: ZoneInfo, name: str, year: int) -> Block:
    """For events from `year` on."""
    last_year = max(year, datetime.now(UTC).year) + YEARS_AHEAD
    runs = _runs(zone, year - 1, last_year)
    definition = Block("VTIMEZONE", children=[_observance(zone, run, last_year) for run in runs])
    definition.put_text("TZID", name)
    return definition


def _observance(zone: ZoneInfo, run: list[Change], last_year: int) -> Block:
    first, last = run[0], run[-1]
    block = Block("DAYLIGHT" if first.new > first.old else "STANDARD")
    block.put("DTSTART", spell(first.onset))
    block.put("TZOFFSETFROM", vUTCOffset(first.old).to_ical())
    block.put("TZOFFSETTO", vUTCOffset(first.new).to_ical())
    block.put_text("TZNAME", first.when.astimezone(zone).tzname() or "")
    if len(run) > 1:
        block.put("RRULE", first.rule + ("" if last.when.year == last_year else f";UNTIL={spell(last.when)}"))
    return block


@lru_cache(maxsize=64)
def _runs(zone: ZoneInfo, first_year: int, last_year: int) -> list[list[Change]]:
    """The changes, grouped while they follow one rule year after year."""
    start = datetime(first_year, 1, 1, tzinfo=UTC)
    runs: dict[object, list[Change]] = {}
    for change in _changes(zone, start, start.replace(year=last_year + 1)):
        habit = (change.rule, change.onset.time(), change.old, change.new)
        runs[habit, change.when.year] = [*runs.pop((habit, change.when.year - 1), []), change]
    found = sorted(runs.values())
    if not found or found[0][0].when.year > first_year:
        found.insert(0, [Change(start, _offset(zone, start), _offset(zone, start))])
    return found


def _changes(zone: ZoneInfo, start: datetime, end: datetime) -> Iterator[Change]:
    for week in (start + WEEK * number for number in range((end - start) // WEEK)):
        if (old := _offset(zone, week)) != (new := _offset(zone, week + WEEK)):
            minutes = bisect_left(range(WEEK // MINUTE), True, key=lambda n: _offset(zone, week + MINUTE * n) != old)
            yield Change(week + MINUTE * minutes, old, new)


def _offset(zone: ZoneInfo, moment: datetime) -> timedelta:
    return moment.astimezone(zone).utcoffset() or timedelta()
