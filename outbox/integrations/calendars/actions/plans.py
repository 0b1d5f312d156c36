"""From what an agent or an editor asks for to the exact text that will be stored. No network, and no database."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from uuid import uuid4
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal, invalid
from outbox.integrations.mail.addresses import MAX_RECIPIENTS, parse_addresses
from outbox.text import plain_breaks

from ..access import Reference
from ..ical.blocks import Block
from ..ical.events import Participant
from ..ical.rules import DAY_FILTERS, TIME_FILTERS, join_rule, split_rule
from ..ical.series import Occurrence, Series
from ..ical.values import WEEKDAY_CODES, Moment, after, elapsed, is_day, wall, zone_of
from ..ical.writing import Changes, Writer, moved
from ..models import Calendar
from ..typed.recurrence import read_recurrence, spell_until
from ..typed.reminders import read_reminders
from ..typed.spans import TypedSpan
from ..typed.zones import read_zone
from .content import ApplyTo, Change, Details, Fields, Write

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
Times = tuple[Moment, Moment]


@dataclass(frozen=True)
class Planner:
    calendar: Calendar
    zone: ZoneInfo

    @property
    def writer(self) -> Writer:
        return Writer(self.calendar.account.addresses)

    def add(self, fields: Fields) -> Change:
        times = TypedSpan(fields.start, fields.end, fields.all_day).read(self._zone_typed(fields))
        rule = read_recurrence(fields.recurrence or "", times[0])
        uid = str(uuid4())
        stored = self.writer.create(replace(read_changes(fields), times=times, rule=rule), uid)
        series = Series(stored)
        target = Write(calendar_id=self.calendar.id, calendar_name=self.calendar.name, name=f"{uid}.ics")
        return self._change(target, stored, asked=fields, new=Details.of(series.main, times, series))

    def update(self, target: Write, fields: Fields) -> Change:
        series, occurrence, apply_to = _locate(target)
        if any(event.changes_later_ones for event in series.events):
            message = _(
                "This series has a change to “this and all following” occurrences, which cannot be edited here."
            )
            raise Refusal("conflict", message, "Ask your user to edit it in their calendar program.")
        target = target.model_copy(update={"apply_to": apply_to if series.master else "occurrence"})
        if target.apply_to == "occurrence":
            return self._update_occurrence(target, series, occurrence, fields)
        return self._update_series(target, series, occurrence, fields)

    def delete(self, target: Write) -> Change:
        series, occurrence, apply_to = _locate(target)
        target = target.model_copy(update={"apply_to": apply_to})
        if apply_to == "occurrence":
            old = Details.of(occurrence.event, (occurrence.start, occurrence.end))
            return self._change(target, self.writer.remove_occurrence(series, occurrence), old=old)
        return self._change(target, None, old=Details.of(series.main, _regular_times(series, occurrence), series))

    def _update_occurrence(self, target: Write, series: Series, occurrence: Occurrence, fields: Fields) -> Change:
        if fields.recurrence is not None:
            raise invalid("recurrence belongs to the whole series.", "Pass applyTo: series.")
        current = occurrence.start, occurrence.end
        old, times = Details.of(occurrence.event, current), self._times(fields, current)
        stored = self.writer.change_occurrence(series, occurrence, replace(read_changes(fields), times=times))
        changed = Series(stored).overrides[occurrence.key or next(iter(series.overrides))]
        return self._change(target, stored, asked=fields, old=old, new=Details.of(changed, times or current))

    def _update_series(self, target: Write, series: Series, occurrence: Occurrence, fields: Fields) -> Change:
        main, current = series.main, _regular_times(series, occurrence)
        old, times = Details.of(main, current, series), self._times(fields, current)
        if fields.recurrence and not series.recurring and zone_of((times or current)[0]) is UTC:
            # In UTC, a weekly 09:00 would become 10:00 in summer.
            times = _in_zone(times or current, self._zone_typed(fields))
        first = times and _first_times(main.start, current[0], times)
        start = first[0] if first else main.start
        rule = _moved_rule(series, start) if fields.recurrence is None else read_recurrence(fields.recurrence, start)
        if rule == "" and series.recurring:
            first = times or current
        exceptions = series.exceptions_in_effect()
        stored = self.writer.change_series(series, replace(read_changes(fields), times=first, rule=rule))
        result = Series(stored)
        if fields.recurrence is None and first and result.exceptions_in_effect() < exceptions:
            raise _cannot_move()
        new, dropped = Details.of(result.main, times or current, result), len(series.overrides) - len(result.overrides)
        return self._change(target, stored, asked=fields, old=old, new=new, dropped_occurrences=dropped)

    def _zone_typed(self, fields: Fields) -> ZoneInfo:
        return read_zone(fields.time_zone) if fields.time_zone else self.zone

    def _times(self, fields: Fields, current: Times) -> Times | None:
        """An appointment keeps its own zone, or stays floating, unless timeZone names another."""
        zone = self._zone_typed(fields)
        if not (fields.start or fields.end or fields.all_day not in (None, is_day(current[0]))):
            if fields.time_zone:
                raise invalid(_("timeZone alone does not say whether the time should move."), _("Give start as well."))
            return None
        times = TypedSpan(fields.start, fields.end, fields.all_day).read(zone, _in_zone(current, zone))
        if fields.time_zone or is_day(times[0]) or is_day(current[0]):
            return times
        own = zone_of(current[0])
        return _in_zone(times, own) if own else (wall(times[0]), wall(times[1]))

    def _change(self, target: Write, stored: Block | None, **facts: object) -> Change:
        account, after_text = self.calendar.account, str(stored) if stored else None
        versions = [Series.read(text) for text in (target.before, after_text) if text]
        events = [event for series in versions for event in series.events]
        others = sorted({address for series in versions for address in series.addresses} - {*account.addresses})
        organizers = (event.organizer.address for event in events if event.organizer)
        return Change.model_validate(
            {name: getattr(target, name) for name in Write.model_fields}
            | facts
            | {
                "after": after_text,
                "told": others if any(event.attendees for event in events) else [],
                "organizer": next((address for address in organizers if address in others), ""),
                "server_invites": account.sends_invitations,
                "zone": self.zone.key,
            }
        )


def read_changes(fields: Fields) -> Changes:
    """All that can be read without knowing the appointment."""
    if fields.summary is not None and not fields.summary.strip():
        raise invalid(_("summary is empty."))
    return Changes(
        summary=clean_text(fields.summary and " ".join(fields.summary.split()), "summary"),
        location=clean_text(fields.location, "location"),
        description=clean_text(fields.description, "description"),
        reminders=None if fields.reminders is None else read_reminders(fields.reminders),
        attendees=None if fields.attendees is None else _people(fields.attendees),
    )


def clean_text(text: str | None, field: str) -> str | None:
    text = text and plain_breaks(text).strip()
    if text and (control := CONTROLS.search(text)):
        raise invalid(
            _("%(field)s holds the control character U+%(control)s, which a calendar cannot store.")
            % {"field": field, "control": f"{ord(control[0]):04X}"}
        )
    return text


def _people(typed: list[str]) -> list[Participant]:
    addresses = parse_addresses(typed)
    if len(addresses) > MAX_RECIPIENTS:
        raise Refusal("too_large", _("The limit is %(limit)s attendees.") % {"limit": MAX_RECIPIENTS})
    return [Participant(address.key, address.name) for address in addresses]


def _locate(target: Write) -> tuple[Series, Occurrence, ApplyTo | None]:
    series = Series.read(target.before or "")
    occurrence = Reference(target.calendar_id, target.key).within(series)
    if not series.recurring:
        return series, occurrence, None
    if not target.key and target.apply_to != "series":
        hint = "Pass applyTo: series, or the id of one occurrence from list_appointments."
        raise invalid("This id names a whole series.", hint)
    return series, occurrence, target.apply_to or "occurrence"


def _regular_times(series: Series, occurrence: Occurrence) -> Times:
    start = occurrence.slot if occurrence.slot and series.master else occurrence.start
    return start, series.main.end_from(start)


def _in_zone(times: Times, zone: tzinfo) -> Times:
    start, end = (
        (moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone))
        if isinstance(moment, datetime)
        else moment
        for moment in times
    )
    return start, end


def _first_times(first: Moment, named: Moment, times: Times) -> Times:
    """The series moves as the named occurrence does, unless the new start is on the series' own first day."""
    start = times[0] if wall(times[0]).date() == wall(first).date() else moved(first, named, times[0])
    return start, after(start, elapsed(*times))


def _moved_rule(series: Series, start: Moment) -> str | None:
    """The rule for a series that now begins at `start`, with as many occurrences as before. None: as it is."""
    old = series.main.start
    if not series.rules or (wall(start), zone_of(start), is_day(start)) == (wall(old), zone_of(old), is_day(old)):
        return None
    rule, parts = series.rules[0], split_rule(series.main.block.value("RRULE"))
    if len(series.rules) > 1 or parts.keys() & TIME_FILTERS:
        raise _cannot_move()
    if wall(start).date() != wall(old).date():
        if rule.frequency == "WEEKLY" and parts.get("BYDAY") in WEEKDAY_CODES:
            parts["BYDAY"] = WEEKDAY_CODES[start.weekday()]
        elif parts.keys() & DAY_FILTERS:
            raise _cannot_move()
    if rule.last_day:
        parts["UNTIL"] = spell_until(rule.last_day + (wall(start).date() - wall(old).date()), start)
    return join_rule(parts)


def _cannot_move() -> Refusal:
    return invalid(_("The series' rule does not fit the new start."), _("Give the new recurrence as well."))
