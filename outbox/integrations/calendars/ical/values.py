"""Dates, times and durations as iCalendar spells them."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from django.utils.translation import gettext_noop
from icalendar import vDuration

from .blocks import Broken

# A date is a whole day. A datetime without a zone floats: it means that wall time wherever the reader is.
Moment = date | datetime

DAY = timedelta(days=1)
FIRST_YEAR, LAST_YEAR = 1000, 9000
LONGEST = 900 * 365 * DAY  # added to LAST_YEAR, still a date
WEEKDAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
MOMENT = re.compile(r"\d{4}-?\d\d-?\d\d(?P<time>T\d\d:?\d\d(:?\d\d)?)?(?P<utc>Z)?")


def read_moment(value: str, zone: tzinfo | None = None) -> Moment:
    match = MOMENT.fullmatch(value.strip().upper())
    try:
        moment = datetime.fromisoformat(match[0].removesuffix("Z") if match else "")
    except ValueError:
        raise Broken(gettext_noop("“%s” is not a date or time.") % value[:40]) from None
    # Feeds write year 1 and year 9999 for "always"; arithmetic on those would overflow.
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        moment = moment.replace(min(max(moment.year, FIRST_YEAR), LAST_YEAR), 1, 1)
    if not (match and match["time"]):
        return moment.date()
    return moment.replace(tzinfo=UTC if match["utc"] else zone)


def read_duration(value: str) -> timedelta:
    try:
        length: timedelta = vDuration.from_ical(value.strip().upper())
    except (ValueError, OverflowError):
        raise Broken(gettext_noop("“%s” is not a duration.") % value[:40]) from None
    if abs(length) > LONGEST:
        raise Broken(gettext_noop("It lasts longer than a calendar can show."))
    return length


def spell(moment: Moment) -> str:
    if not isinstance(moment, datetime):
        return f"{moment:%Y%m%d}"
    return f"{moment:%Y%m%dT%H%M%S}" + ("Z" if moment.tzinfo is UTC else "")


def is_day(moment: Moment) -> bool:
    return not isinstance(moment, datetime)


def zone_of(moment: Moment) -> tzinfo | None:
    return moment.tzinfo if isinstance(moment, datetime) else None


def wall(moment: Moment, zone: tzinfo | None = None) -> datetime:
    """What a clock in `zone` shows, or a clock in the moment's own zone."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return (moment.astimezone(zone) if zone and moment.tzinfo else moment).replace(tzinfo=None)


def instant(moment: Moment, zone: tzinfo) -> datetime:
    """The moment in UTC, taking days and floating times to be in `zone`.

    Compare and subtract these: Python does both by the wall clock when two times share a zone.
    """
    return (moment if isinstance(moment, datetime) and moment.tzinfo else wall(moment).replace(tzinfo=zone)).astimezone(
        UTC
    )


def like(model: Moment, clock: datetime) -> Moment:
    """A wall time as the same sort of moment as `model`: a day, floating, or in its zone."""
    return clock.replace(tzinfo=model.tzinfo) if isinstance(model, datetime) else clock.date()


def after(moment: Moment, length: timedelta) -> Moment:
    """Add elapsed time, which differs from wall time when the clocks change."""
    zone = zone_of(moment)
    return (instant(moment, zone) + length).astimezone(zone) if zone else moment + length


def elapsed(start: Moment, end: Moment) -> timedelta:
    zone = zone_of(start) or zone_of(end) or UTC
    return instant(end, zone) - instant(start, zone)


def day_meant(moment: Moment) -> date:
    """Exchange names a day of an all-day series by its local midnight, at times converted to UTC."""
    clock = wall(moment)
    is_midnight_further_east = zone_of(moment) is UTC and clock.hour > 12 and not clock.minute % 15 and not clock.second
    return clock.date() + DAY * is_midnight_further_east
