"""Make and change events. Only the lines that a change names are touched; all others stay as they came."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from icalendar import Parameters, vDuration

from .blocks import Block, Property
from .events import Event, Participant, sequence_of
from .series import Occurrence, Series
from .values import FIRST_YEAR, LAST_YEAR, Moment, after, elapsed, instant, is_day, like, spell, wall, zone_of
from .vtimezone import definition_of
from .zones import known_zone, zone_name

PRODUCT = "-//Ironbrain//Calendar//EN"
TEXTS = ("summary", "location", "description")
# Other programs keep a richer copy beside these properties, and would go on showing the old one.
RICHER_COPIES = {"location": ("X-APPLE-STRUCTURED-LOCATION", "GEO"), "description": ("X-ALT-DESC",)}
RECURRENCE = ("RRULE", "RDATE", "EXDATE", "EXRULE")


@dataclass(frozen=True)
class Changes:
    """None keeps what is there."""

    summary: str | None = None
    location: str | None = None
    description: str | None = None
    times: tuple[Moment, Moment] | None = None
    rule: str | None = None
    reminders: Sequence[int] | None = None
    attendees: Sequence[Participant] | None = None


@dataclass(frozen=True)
class Writer:
    addresses: Sequence[str]
    """Those of the calendar's owner. The first organizes new meetings."""

    def create(self, changes: Changes, uid: str = "") -> Block:
        event = Block("VEVENT")
        event.put("UID", uid or str(uuid4()))
        self._apply(event, changes)
        event.put("DTSTAMP", spell(datetime.now(UTC)))
        return completed(Block("VCALENDAR", children=[event]))

    def change_occurrence(self, series: Series, occurrence: Occurrence, changes: Changes) -> Block:
        block = occurrence.event.block
        if occurrence.slot and occurrence.event is series.master:
            block = deepcopy(block)
            block.drop(*RECURRENCE)
            block.put("RECURRENCE-ID", moment_property(occurrence.slot))
            _put_times(block, occurrence.start, occurrence.end)
            series.calendar.children.append(block)
        self._revise(block, changes)
        return completed(series.calendar)

    def change_series(self, series: Series, changes: Changes) -> Block:
        """`changes.times` are those of the first occurrence. A changed occurrence keeps what was special about it."""
        main = series.main
        for override in series.overrides.values():
            if override is not main:
                self._follow(series, override, changes)
        if changes.times:
            _move_dates(main, changes.times[0])
        if changes.rule == "":
            main.block.drop(*RECURRENCE)
        self._revise(main.block, changes)
        if changes.rule is not None:
            _drop_strays(series.calendar)
        return completed(series.calendar)

    def remove_occurrence(self, series: Series, occurrence: Occurrence) -> Block | None:
        """None if nothing is left."""
        event = occurrence.event
        if event is not series.master and not (series.master and event.changes_later_ones):
            series.calendar.children.remove(event.block)
        if series.master and occurrence.slot:
            series.master.block.add("EXDATE", moment_property(occurrence.slot))
            self._revise(series.master.block, Changes())
        return completed(series.calendar) if series.calendar.named("VEVENT") else None

    def _follow(self, series: Series, override: Event, changes: Changes) -> None:
        main, slot, times = series.main, series.slot_of(override), None
        if changes.times:
            new_slot = moved(slot, main.start, changes.times[0])
            override.block.put("RECURRENCE-ID", moment_property(new_slot))
            if not elapsed(override.start, slot) and not elapsed(override.end, main.end_from(slot)):
                times = new_slot, after(new_slot, elapsed(*changes.times))
        fields = (*TEXTS, "reminders")
        special = {name: None for name in fields if getattr(override, name) != getattr(main, name)}
        attendees = None
        if changes.attendees is not None:
            old, new = ({person.address for person in people} for people in (main.attendees, changes.attendees))
            attendees = [person for person in override.attendees if person.address not in old - new]
            attendees += [person for person in changes.attendees if person.address not in old]
        self._revise(override.block, replace(changes, times=times, rule=None, attendees=attendees, **special))

    def _revise(self, event: Block, changes: Changes) -> None:
        self._apply(event, changes)
        stamp = spell(datetime.now(UTC))
        event.put("DTSTAMP", stamp)
        event.put("LAST-MODIFIED", stamp)
        # RFC 5546 2.1.4: only the organizer counts revisions.
        if all(Participant.of(organizer).address in self.addresses for organizer in event.all("ORGANIZER")):
            event.put("SEQUENCE", str(sequence_of(event) + 1))

    def _apply(self, event: Block, changes: Changes) -> None:
        for name in TEXTS:
            if (text := getattr(changes, name)) is not None and text != event.text(name.upper()):
                event.put_text(name.upper(), text)
                event.drop(*RICHER_COPIES.get(name, ()))
        if changes.times:
            _put_times(event, *changes.times)
        if changes.rule:
            event.put("RRULE", changes.rule)
        if changes.reminders is not None:
            event.children = [child for child in event.children if child.name != "VALARM"]
            event.children += map(_alarm, changes.reminders)
        if changes.attendees is not None:
            self._put_attendees(event, changes.attendees)

    def _put_attendees(self, event: Block, people: Sequence[Participant]) -> None:
        """Those who stay keep their line, and with it their answer."""
        wanted = {person.address: person for person in people}
        lines = {Participant.of(Property.of(line)).address: line for line in event.lines.pop("ATTENDEE", [])}
        stay = [line for address, line in lines.items() if address in wanted or (wanted and address in self.addresses)]
        event.lines.update({"ATTENDEE": stay} if stay else {})
        for person in (person for address, person in wanted.items() if address not in lines):
            answer = (
                {"PARTSTAT": "ACCEPTED"}
                if person.address in self.addresses
                else {"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE"}
            )
            event.add("ATTENDEE", participant_property(person, answer))
        if wanted and "ORGANIZER" not in event.lines:
            event.put("ORGANIZER", participant_property(Participant(self.addresses[0]), {}))


def participant_property(person: Participant, params: dict[str, str]) -> Property:
    return Property(Parameters(params | ({"CN": person.name} if person.name else {})), f"mailto:{person.address}")


def moment_property(moment: Moment) -> Property:
    if is_day(moment):
        return Property(Parameters(VALUE="DATE"), spell(moment))
    # A TZID cannot name the second pass through a repeated hour (RFC 5545 3.3.5).
    if zone_name(moment) == "UTC" or (zone_of(moment) and wall(moment).fold):
        return Property(Parameters(), spell(instant(moment, UTC)))
    return Property(Parameters(TZID=zone_name(moment)) if zone_of(moment) else Parameters(), spell(moment))


def completed(calendar: Block) -> Block:
    """Add what a stored object needs (RFC 4791 4.1): no METHOD, and a VTIMEZONE for each TZID."""
    calendar.drop("METHOD")
    calendar.lines = {"VERSION": ["VERSION:2.0"], "PRODID": [f"PRODID:{PRODUCT}"]} | calendar.lines
    names = ("DTSTART", "DTEND", "RECURRENCE-ID", "EXDATE", "RDATE")
    dated = [found for event in calendar.named("VEVENT") for name in names for found in event.all(name)]
    defined = {zone.text("TZID") for zone in calendar.named("VTIMEZONE")}
    for name in sorted({found.param("TZID") for found in dated} - defined):
        if zone := known_zone(name):
            year = min((int(text) for found in dated if (text := found.value.strip()[:4]).isdecimal()), default=1970)
            calendar.children.insert(0, definition_of(zone, name, min(max(year, FIRST_YEAR), LAST_YEAR)))
    return calendar


def _put_times(event: Block, start: Moment, end: Moment) -> None:
    event.drop("DURATION", "X-MICROSOFT-CDO-ALLDAYEVENT")
    event.put("DTSTART", moment_property(start))
    # RFC 5545 3.8.2.2: DTEND must be later than DTSTART.
    event.put("DTEND", *([moment_property(end)] if elapsed(start, end) else []))


def _alarm(minutes: int) -> Block:
    alarm = Block("VALARM")
    alarm.put("ACTION", "DISPLAY")
    alarm.put("DESCRIPTION", "Reminder")
    alarm.put("TRIGGER", vDuration(timedelta(minutes=-minutes)).to_ical().decode() if minutes else "PT0S")
    return alarm


def moved(slot: Moment, old_start: Moment, new_start: Moment) -> Moment:
    return like(new_start, wall(slot) + (wall(new_start) - wall(old_start)))


def _move_dates(master: Event, new_start: Moment) -> None:
    """Excluded and added dates go along with the series, or they would no longer name its occurrences."""
    for name in ("EXDATE", "RDATE"):
        dates = master.dates(name)
        master.block.drop(name)
        for start, end in dates:
            new = moved(master.in_own_terms(start), master.start, new_start)
            found = moment_property(new)
            if end and not is_day(new):
                found.params["VALUE"] = "PERIOD"
                found = Property(found.params, f"{found.value}/{vDuration(elapsed(start, end)).to_ical().decode()}")
            master.block.add(name, found)


def _drop_strays(calendar: Block) -> None:
    """A changed occurrence goes when the new rule no longer has its slot."""
    series = Series(calendar)
    repeats = any(name in series.main.block.lines for name in ("RRULE", "RDATE"))
    for override in series.overrides.values():
        if not (repeats and series.has_slot(series.slot_of(override))):
            calendar.children.remove(override.block)
