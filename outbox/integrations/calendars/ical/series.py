"""All the VEVENTs with one UID, and the occurrences they make.

recurring-ical-events does the same job, but cannot be told to give up on a rule: for one week of an event on every
30 February it computes for over three seconds, on each read. The tests compare the two.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from django.utils.translation import gettext_noop

from .blocks import Block, Broken, parse
from .events import Event
from .rules import MAX_PER_DAY, TOO_OFTEN, Rule
from .values import DAY, LAST_YEAR, Moment, elapsed, instant, is_day, like, spell, wall, zone_of

FOREVER = datetime(LAST_YEAR + 1, 1, 1, tzinfo=UTC)
MAX_RULES = 4


@dataclass(frozen=True)
class Window:
    """From `start` up to `end`, both in UTC, as seen from `zone`."""

    start: datetime
    end: datetime
    zone: tzinfo

    @classmethod
    def of(cls, start: Moment, end: Moment, zone: tzinfo) -> "Window":
        return cls(instant(start, zone), instant(end, zone), zone)

    def holds(self, start: Moment, end: Moment) -> bool:
        first, last = instant(start, self.zone), instant(end, self.zone)
        return first < self.end and (last > self.start or first == self.start)


@dataclass(frozen=True)
class Occurrence:
    event: Event
    start: Moment
    end: Moment
    slot: Moment | None
    """Where the series would put it, which names it even after it moved. None if the event does not repeat."""

    @property
    def key(self) -> str:
        return key_of(self.slot) if self.slot else ""


def key_of(slot: Moment) -> str:
    return spell(instant(slot, UTC) if zone_of(slot) else slot)


class Series:
    def __init__(self, calendar: Block) -> None:
        self.calendar = calendar
        try:
            events = sorted((Event(block, calendar) for block in calendar.named("VEVENT")), key=lambda e: e.sequence)
        except OverflowError:
            raise Broken(gettext_noop("It lasts longer than a calendar can show.")) from None
        if not events:
            raise Broken(gettext_noop("It holds no event."))
        self.master = master = next((event for event in reversed(events) if not event.recurrence_id), None)
        self.main = master or events[0]
        self.uid = self.main.block.text("UID")
        self.overrides = {key_of(self.slot_of(event)): event for event in events if event.recurrence_id}
        added, excluded = (master.dates(name) if master else [] for name in ("RDATE", "EXDATE"))
        self._added = {self.main.in_own_terms(start): end for start, end in added}
        self.excluded = {key_of(self.main.in_own_terms(start)) for start, _ in excluded}
        self._excluded_days = {start for start, _ in excluded if is_day(start)}
        self.rules = _rules(master, "RRULE") if master else []
        self._exclusion_rules = _rules(master, "EXRULE") if master else []
        self.recurring = bool(self.rules or self._added or self.overrides)

    @classmethod
    def read(cls, text: str) -> "Series":
        return cls(parse(text))

    @property
    def events(self) -> list[Event]:
        return [*([self.master] if self.master else []), *self.overrides.values()]

    @property
    def addresses(self) -> set[str]:
        return {person.address for event in self.events for person in event.participants}

    def exceptions_in_effect(self) -> int:
        """How many exclusions and changed occurrences name a slot that the series has."""
        slots = [self.main.in_own_terms(start) for start, _ in self.main.dates("EXDATE")]
        return sum(map(self.has_slot, {*slots, *map(self.slot_of, self.overrides.values())}))

    def slot_of(self, override: Event) -> Moment:
        slot = override.recurrence_id or override.start
        return self.master.in_own_terms(slot) if self.master else slot

    def between(self, window: Window) -> list[Occurrence]:
        """What takes place in the window, in no order. Cancelled occurrences do not."""
        found = []
        limit = MAX_PER_DAY * ((window.end - window.start).days + 2) + len(self.overrides)
        for occurrence in self._around(window.start, window.end):
            if occurrence.event.status != "cancelled" and window.holds(occurrence.start, occurrence.end):
                found.append(occurrence)
            if len(found) > limit:
                raise Broken(TOO_OFTEN)
        return found

    def at(self, slot: Moment | None) -> Occurrence | None:
        """The occurrence in that slot; with none, the event as it is written."""
        if slot is None:
            return Occurrence(self.main, self.main.start, self.main.end, None)
        near = self._around(instant(slot, UTC), instant(slot, UTC))
        return next((occurrence for occurrence in near if occurrence.key == key_of(slot)), None)

    def has_slot(self, slot: Moment) -> bool:
        return key_of(slot) in map(key_of, self._slots(wall(slot), wall(slot)))

    def span(self) -> tuple[datetime, datetime]:
        """Bounds that hold every occurrence, in whatever zone it is read."""
        moments = [moment for event in self.events for moment in (event.start, event.end)]
        moments += [moment for start, end in self._added.items() for moment in (start, end or start)]
        moments += map(_last_start, self.rules)
        reach, instants = self._reach(), [instant(moment, UTC) for moment in moments]
        return min(instants) - DAY, max(instants) + min(reach, FOREVER + DAY - max(instants))

    def _around(self, start: datetime, end: datetime) -> Iterator[Occurrence]:
        for key, override in self.overrides.items():
            if key not in self.excluded:
                yield Occurrence(override, override.start, override.end, self.slot_of(override))
        if not self.master:
            return
        reach, seen = min(self._reach(), 36500 * DAY), self.excluded | self.overrides.keys()
        later = sorted((event for event in self.overrides.values() if event.changes_later_ones), key=self._slot_time)
        for slot in self._slots(wall(start) - reach, wall(end) + reach):
            if (key := key_of(slot)) not in seen and wall(slot).date() not in self._excluded_days:
                seen.add(key)
                yield self._occurrence(slot, [event for event in later if self._slot_time(event) < wall(slot)])

    def _slots(self, first: datetime, last: datetime) -> Iterator[Moment]:
        start = self.main.start
        skipped = {
            clock for rule in self._exclusion_rules for clock in rule.matches(rule.start, min(last, rule.until or last))
        }
        yield from (start, *self._added)
        for rule in self.rules:
            yield from (like(start, clock) for clock in rule.between(first, last) if clock not in skipped)

    def _occurrence(self, slot: Moment, earlier_changes: list[Event]) -> Occurrence:
        event = earlier_changes[-1] if earlier_changes else self.main
        start = like(slot, wall(slot) + self._shift(event)) if earlier_changes else slot
        return Occurrence(
            event, start, self._added.get(slot) or event.end_from(start), slot if self.recurring else None
        )

    def _slot_time(self, override: Event) -> datetime:
        return wall(self.slot_of(override))

    def _shift(self, event: Event) -> timedelta:
        return wall(event.start, zone_of(self.main.start)) - self._slot_time(event)

    def _reach(self) -> timedelta:
        """How far from its slot an occurrence can extend, with a day for the difference between zones."""
        spreading = [event for event in self.events if event is self.master or event.changes_later_ones]
        return DAY + max((abs(self._shift(e)) + elapsed(e.start, e.end) for e in spreading), default=timedelta())


def _rules(master: Event, name: str) -> list[Rule]:
    texts = {found.value for found in master.block.all(name) if found.value}
    if len(texts) > MAX_RULES:
        raise Broken(TOO_OFTEN)
    return [Rule.read(text, master.start) for text in sorted(texts)]


def _last_start(rule: Rule) -> datetime:
    horizon = min(rule.start + 3653 * DAY, wall(FOREVER))
    if rule.count and rule.count <= 1000 and len(starts := list(rule.between(rule.start, horizon))) == rule.count:
        return starts[-1]
    return min(rule.until or wall(FOREVER), wall(FOREVER))
