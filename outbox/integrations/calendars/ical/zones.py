"""Time zones: by name where the name is known, otherwise from the VTIMEZONE that came with the event."""

from bisect import bisect_right
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from django.utils.translation import gettext_noop
from icalendar import vUTCOffset
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from .blocks import Block, Broken, Property, parse
from .rules import Rule
from .values import Moment, read_moment, wall, zone_of

DEFINED_FROM, DEFINED_UNTIL = wall(date(1969, 1, 1)), wall(date(2100, 1, 1))
MAX_CHANGES = 2_000


@cache
def zone_names() -> dict[str, str]:
    names = {name: name for name in available_timezones() - {"localtime", "Factory"}} | WINDOWS_TO_OLSON
    return {alias.casefold(): name for alias, name in names.items()}


def known_zone(name: str) -> ZoneInfo | None:
    """An IANA or Windows name, in any case, perhaps behind a vendor's prefix (/mozilla.org/20070129_1/Europe/Oslo)."""
    parts = name.strip().casefold().split("/")[-6:]
    suffixes = ("/".join(parts[skip:]) for skip in range(len(parts)))
    return next((ZoneInfo(zone_names()[suffix]) for suffix in suffixes if suffix in zone_names()), None)


class DefinedZone(tzinfo):
    """A zone that only a VTIMEZONE describes, such as Outlook's "Customized Time Zone"."""

    def __init__(self, definition: Block) -> None:
        self.key = definition.text("TZID")
        changes = sorted(islice((change for part in definition.children for change in _changes(part)), MAX_CHANGES))
        if not 0 < len(changes) < MAX_CHANGES:
            raise Broken(gettext_noop("Its time zone “%s” has no usable definition.") % self.key[:60])
        self._offsets = [changes[0][1], *(new for _, _, new in changes)]
        self._in_utc = [when for when, _, _ in changes]
        # A skipped or repeated wall time takes the offset from before the change (RFC 5545 3.3.5), unless it is folded.
        self._on_the_wall = [[when + pick(old, new) for when, old, new in changes] for pick in (max, min)]

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        return self._offsets[bisect_right(self._on_the_wall[moment.fold], moment.replace(tzinfo=None))]

    def fromutc(self, moment: datetime) -> datetime:
        offset = self._offsets[bisect_right(self._in_utc, moment.replace(tzinfo=None))]
        return (moment + offset).replace(fold=self.utcoffset(moment + offset) != offset)

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> str:
        return self.key


def _changes(observance: Block) -> list[tuple[datetime, timedelta, timedelta]]:
    try:
        old, new = (vUTCOffset.from_ical(observance.value(name)) for name in ("TZOFFSETFROM", "TZOFFSETTO"))
    except ValueError:
        raise Broken(gettext_noop("Its time zone has an offset that cannot be read.")) from None
    start = wall(read_moment(observance.value("DTSTART")))
    onsets = {start, *(wall(read_moment(day)) for days in observance.all("RDATE") for day in days.value.split(","))}
    if text := observance.value("RRULE"):
        rule = Rule.read(text, start.replace(tzinfo=timezone(old)))
        onsets.update(islice(rule.between(DEFINED_FROM, DEFINED_UNTIL), MAX_CHANGES))
    return [(onset - old, old, new) for onset in onsets]


@lru_cache(maxsize=64)
def _defined_zone(definition: str) -> DefinedZone:
    return DefinedZone(parse(f"BEGIN:VCALENDAR\n{definition}END:VCALENDAR").children[0])


def zone_named(name: str, calendar: Block) -> tzinfo:
    if zone := known_zone(name):
        return zone
    for definition in calendar.named("VTIMEZONE"):
        if definition.text("TZID").casefold() == name.casefold():
            return _defined_zone(str(definition))
    raise Broken(gettext_noop("Its time zone “%s” is unknown.") % name[:60])


def zone_for(found: Property, calendar: Block) -> tzinfo | None:
    name = found.param("TZID").strip()
    return zone_named(name, calendar) if name and "T" in found.value.upper() else None


def zone_name(moment: Moment) -> str:
    """Empty for a day or a floating time."""
    zone = zone_of(moment)
    return "UTC" if zone is UTC else getattr(zone, "key", "")
