"""An appointment in words, for reviewers."""

import re
from dataclasses import dataclass
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

from dateutil.parser import parse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, override

from ..ical.values import DAY, Moment, is_day, wall
from ..typed import recurrence_words, reminders
from .content import Change, Details, read_iso


@dataclass(frozen=True)
class Row:
    label: str
    old: str
    new: str
    is_changed: bool


def day_in_words(moment: Moment) -> str:
    return date_format(wall(moment).date(), _("D j M Y"))


def span_in_words(start: Moment, end: Moment) -> str:
    if is_day(start):
        days = dict.fromkeys(map(day_in_words, (start, end - DAY)))
        return _("%(days)s, all day") % {"days": " – ".join(days)}
    if wall(start).date() == wall(end).date():
        return f"{day_in_words(start)}, {start:%H:%M}–{end:%H:%M}"
    return f"{day_in_words(start)}, {start:%H:%M} – {day_in_words(end)}, {end:%H:%M}"


def when(details: Details, zone: tzinfo) -> str:
    """In the reader's zone, and also in the appointment's own where the clock there shows another time."""
    here, there = (span_in_words(*times) for times in (details.times(zone), details.times()))
    if here == there or details.time_zone == str(UTC):
        return here
    return f"{here} ({zone})\n{there} ({details.time_zone})"


@override("en")
def summary(change: Change) -> str:
    shown = change.shown
    parts = [span_in_words(*shown.times(ZoneInfo(change.zone))), change.calendar_name]
    if shown.series_start:
        parts.append(_("whole series"))
    if count := len(change.told):
        parts.append(_told(count))
    return " · ".join(parts)


def translated_summary(stored: str) -> str:
    span, *rest = stored.split(" · ")
    span = re.sub(r"\w{3} \d+ \w{3} \d{4}", lambda day: day_in_words(parse(day[0]).date()), span)
    if (days := span.removesuffix(", all day")) != span:
        span = _("%(days)s, all day") % {"days": days}
    return " · ".join([span, *map(_translated_part, rest)])


def _translated_part(part: str) -> str:
    if told := re.fullmatch(r"([0-9]{1,4}) (?:person is|people are) told", part):
        return _told(int(told[1]))
    return _("whole series") if part == "whole series" else part


def _told(count: int) -> str:
    return ngettext("%(count)d person is told", "%(count)d people are told", count) % {"count": count}


def repeats_and_reminders(details: Details) -> dict[str, str]:
    """In the reader's language, and so that they can be typed back."""
    return {
        "recurrence": recurrence_words.translated(details.recurrence),
        "reminders": reminders.translated(details.reminders),
    }


def rows(old: Details | None, new: Details | None) -> list[Row]:
    before, after = _facts(old or new), _facts(new or old)
    found = [Row(label, before[label], after[label], before[label] != after[label]) for label in after]
    if old and new and old.time_zone != new.time_zone and not (old.all_day or new.all_day):
        found.append(Row(_("Time zone"), old.time_zone, new.time_zone, is_changed=True))
    return [row for row in found if row.old or row.new]


def _facts(details: Details | None) -> dict[str, str]:
    if details is None:
        return {}
    words = repeats_and_reminders(details)
    is_later = details.series_start and details.series_start != details.start
    return {
        _("Title"): details.summary,
        _("When"): when(details, timezone.get_current_timezone()),
        _("Repeats"): words["recurrence"],
        _("Series begins"): day_in_words(read_iso(details.series_start)) if is_later else "",
        _("Location"): details.location,
        _("Attendees"): "\n".join(details.attendees),
        _("Reminders"): words["reminders"],
        _("Description"): details.description,
    }
