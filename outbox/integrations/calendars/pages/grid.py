"""Lay appointments out on days and hours. Positions become SVG attributes, since the CSP allows no inline style."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from math import ceil

from ..ical.series import Occurrence, Window
from ..ical.values import DAY, instant, is_day, wall

HOUR = timedelta(hours=1)
HOUR_PIXELS = 48  # as in calendars.css
SHORTEST_DRAWN = 0.45  # hours: one line of text
USUAL_HOURS = (9, 17)


@dataclass(frozen=True)
class Item:
    occurrence: Occurrence
    calendar_name: str
    look: str
    """CSS classes."""
    note: str = ""
    url: str = ""


@dataclass
class Box:
    """An item's part of one day, in hours on the clock."""

    item: Item
    start: datetime
    end: datetime
    first_hour: float
    last_hour: float
    lane: int = 0
    lanes: int = 1
    top: int = 0

    @property
    def height(self) -> int:
        return round((self.last_hour - self.first_hour) * HOUR_PIXELS)

    @property
    def is_one_line(self) -> bool:
        return self.last_hour - self.first_hour < 0.75

    @property
    def left(self) -> str:
        return f"{self.lane / self.lanes:.2%}"

    @property
    def width(self) -> str:
        return f"{1 / self.lanes:.2%}"


@dataclass(frozen=True)
class Day:
    date: date
    whole: list[Item]
    boxes: list[Box]


@dataclass(frozen=True)
class Grid:
    days: list[Day]
    hours: range

    @classmethod
    def of(cls, items: Sequence[Item], dates: Sequence[date], zone: tzinfo) -> "Grid":
        days = [_day(items, each, zone) for each in dates]
        boxes = [box for day in days for box in day.boxes]
        first = min([USUAL_HOURS[0], *(int(box.first_hour) for box in boxes)])
        for box in boxes:
            box.top = round((box.first_hour - first) * HOUR_PIXELS)
        return cls(days, range(first, max([USUAL_HOURS[1], *(ceil(box.last_hour) for box in boxes)])))

    @property
    def height(self) -> int:
        return len(self.hours) * HOUR_PIXELS

    @property
    def has_whole_days(self) -> bool:
        return any(day.whole for day in self.days)


def _day(items: Sequence[Item], day: date, zone: tzinfo) -> Day:
    window, whole, boxes = Window.of(day, day + DAY, zone), [], []
    for item in (item for item in items if window.holds(item.occurrence.start, item.occurrence.end)):
        start, end = instant(item.occurrence.start, zone), instant(item.occurrence.end, zone)
        if is_day(item.occurrence.start) or (start <= window.start and end >= window.end):
            whole.append(item)
        else:
            start, end = wall(start, zone), wall(end, zone)
            first = min(max((start - wall(day)) / HOUR, 0), 24 - SHORTEST_DRAWN)
            boxes.append(Box(item, start, end, first, max(min((end - wall(day)) / HOUR, 24), first + SHORTEST_DRAWN)))
    boxes.sort(key=lambda box: (box.first_hour, -box.last_hour))
    _share_lanes(boxes)
    return Day(day, whole, boxes)


def _share_lanes(boxes: list[Box]) -> None:
    """Boxes that overlap, directly or through others, divide the width between them."""
    groups: list[tuple[list[Box], list[float]]] = []
    for box in boxes:
        if not groups or box.first_hour >= max(groups[-1][1]):
            groups.append(([], []))
        members, lane_ends = groups[-1]
        box.lane = next((lane for lane, end in enumerate(lane_ends) if end <= box.first_hour), len(lane_ends))
        lane_ends[box.lane : box.lane + 1] = [box.last_hour]
        members.append(box)
    for members, lane_ends in groups:
        for box in members:
            box.lanes = len(lane_ends)
