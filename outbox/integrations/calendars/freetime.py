from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from .ical.series import Window
from .ical.values import DAY, instant, wall

Span = tuple[datetime, datetime]


@dataclass(frozen=True)
class WorkingHours:
    """Times on the clock since midnight."""

    start: timedelta
    end: timedelta
    weekends: bool

    def within(self, window: Window) -> Iterator[Span]:
        day = wall(wall(window.start, window.zone).date())
        while (opening := instant(day + self.start, window.zone)) < window.end:
            closing = instant(day + self.end, window.zone)
            if closing > window.start and (self.weekends or day.weekday() < 5):
                yield max(opening, window.start), min(closing, window.end)
            day += DAY


def free_spans(window: Window, hours: WorkingHours, busy: Iterable[Span], length: timedelta) -> list[Span]:
    """Every gap of at least `length` in the working hours. All times are in UTC."""
    taken = _merged(span for span in busy if span[0] < span[1])
    gaps, passed = [], 0
    for start, closing in _merged(hours.within(window)):
        while passed < len(taken) and taken[passed][0] < closing:
            gaps.append((start, taken[passed][0]))
            start = max(start, taken[passed][1])
            if start >= closing:
                break
            passed += 1
        gaps.append((start, closing))
    return [(start, end) for start, end in gaps if end - start >= length]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
