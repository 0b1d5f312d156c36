"""Days and times as people and agents type them. What is ambiguous is refused, by name."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from time import strptime

from django.utils.timezone import now
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from ironbrain.catalog.errors import Refusal, invalid

DAY = timedelta(days=1)
FIRST_YEAR, LAST_YEAR = 1900, 2200
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
RELATIVE_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
DAY_FORMATS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d-%b-%Y",
)
EITHER_ORDER = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4})")
WEEKDAY = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.? (?=.)")
BARE_WEEKDAY = re.compile(rf"(?:this |next |last )?(?P<name>{'|'.join(WEEKDAYS)})")
SECONDS = r"(?P<second>\d\d)(?P<fraction>\.\d+)?"
CLOCK = rf"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?::?{SECONDS})?)? ?(?P<half>[ap])?(?(half)\.?m\.?)"
OFFSET = r"(?P<offset>z|utc|gmt|(?:utc|gmt)? ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)"
DAY_AND_TIME = re.compile(rf"(?P<day>.+?)(?:(?<=\d)t| at | ){CLOCK} ?{OFFSET}?")
EXAMPLE = gettext_noop("Write it like 2027-03-15 or 2027-03-15T14:30.")


class NotATime(Refusal):
    pass


def tidy(text: str) -> str:
    return " ".join(re.sub("[\u2010-\u2015\u2212]", "-", text).casefold().replace(",", " ").split())


def read_day(text: str, zone: tzinfo, field: str) -> date:
    day = _day(tidy(text), zone, field)
    if day is None:
        raise invalid(
            _("%(field)s: “%(text)s” is not a date.") % {"field": field, "text": text[:60]},
            _("Use today, tomorrow, or a date such as 2027-03-15."),
        )
    return day


def read_clock(text: str, field: str) -> timedelta:
    """A time of day, as the time on the clock since midnight. 24:00 is the end of the day."""
    match = re.fullmatch(CLOCK, tidy(text))
    if not match:
        raise invalid(
            _("%(field)s: “%(text)s” is not a time of day.") % {"field": field, "text": text[:60]},
            _("Write it like 09:00 or 17:30."),
        )
    return _clock(match, field)


def read_time(text: str, zone: tzinfo, field: str, *, strict: bool = True) -> date | datetime:
    """A day, or a time in `zone`. If `strict`, a wall time that the clocks skip or repeat is refused."""
    words = tidy(text)
    if day := _day(words, zone, field):
        return day
    match = DAY_AND_TIME.fullmatch(words) if len(words) < 80 else None
    if not match or not (day := _day(match["day"], zone, field)):
        hint = f"{EXAMPLE} A zone's name goes in timeZone."
        raise NotATime("invalid_arguments", f"{field}: " + _("“%s” is not a date or time.") % text[:60], hint)
    clock = datetime.combine(day, time()) + _clock(match, field)
    if not strict:  # A bound may be the very time that a list has shown. Nothing is planned to less than a second.
        clock += timedelta(seconds=float(match["fraction"] or 0))
    if match["offset"]:
        return clock.replace(tzinfo=_offset(match, field)).astimezone(zone)
    return on_the_clock(clock, zone, field) if strict else clock.replace(tzinfo=zone)


def on_the_clock(clock: datetime, zone: tzinfo, field: str) -> datetime:
    first, second = clock.replace(tzinfo=zone, fold=0), clock.replace(tzinfo=zone, fold=1)
    if first.utcoffset() == second.utcoffset():
        return first
    facts = {"time": f"{clock:%H:%M}", "day": clock.date(), "zone": zone}
    if first.astimezone(UTC).astimezone(zone).replace(tzinfo=None) != clock:
        skipped = _("%(time)s on %(day)s does not exist in %(zone)s: the clocks go forward then.")
        raise invalid(f"{field}: {skipped % facts}", _("Choose another time."))
    hint = _("Say which: %(first)s or %(second)s.") % {"first": first.isoformat(), "second": second.isoformat()}
    repeated = _("%(time)s on %(day)s happens twice in %(zone)s: the clocks go back then.")
    raise invalid(f"{field}: {repeated % facts}", hint)


def _day(words: str, zone: tzinfo, field: str) -> date | None:
    if words in RELATIVE_DAYS:
        return now().astimezone(zone).date() + DAY * RELATIVE_DAYS[words]
    if bare := BARE_WEEKDAY.fullmatch(words):
        raise _which_week(bare["name"], zone, f"{field}: “{words}”")
    weekday = WEEKDAY.match(words)
    day = _written_day(words[weekday.end() :] if weekday else words, field)
    if day and not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise invalid(
            _("%(field)s: the year %(year)s is not between %(first_year)s and %(last_year)s.")
            % {"field": field, "year": day.year, "first_year": FIRST_YEAR, "last_year": LAST_YEAR}
        )
    if day and weekday and not (actual := WEEKDAYS[day.weekday()]).startswith(weekday[1]):
        facts = {"field": field, "day": day, "actual": actual.title(), "words": words}
        raise invalid(_("%(field)s: %(day)s is a %(actual)s, but “%(words)s” names another weekday.") % facts)
    return day


def _which_week(name: str, zone: tzinfo, named: str) -> Refusal:
    today = now().astimezone(zone).date()
    coming = today + DAY * ((WEEKDAYS.index(name) - today.weekday()) % 7)
    days = {"named": named, "last": coming - 7 * DAY, "coming": coming, "next": coming + 7 * DAY}
    message = _("%(named)s could be %(last)s, %(coming)s or %(next)s.") % days
    return invalid(message, _("Give the date. Today is %s.") % today)


def _written_day(words: str, field: str) -> date | None:
    formats: tuple[str, ...] = DAY_FORMATS
    if re.fullmatch(r"\d{8}", words):
        formats = ("%Y%m%d",)
    elif either := EITHER_ORDER.fullmatch(words):
        words, formats = "/".join(either.groups()), ("%d/%m/%Y", "%m/%d/%Y")
    words = re.sub(r"(?<=\d)(st|nd|rd|th|\.)(?= [a-z])|(?<=\d)(st|nd|rd|th)\b|(?<=[a-z])\.|(?<=\bsep)t\b\.?", "", words)
    readings = set()
    for spelling in formats:
        with suppress(ValueError):
            readings.add(date(*strptime(words.replace(". ", "."), spelling)[:3]))
    if len(readings) > 1:
        raise invalid(
            _("%(field)s: “%(words)s” could be %(first)s or %(second)s.")
            % {"field": field, "words": words, "first": min(readings), "second": max(readings)},
            EXAMPLE,
        )
    return readings.pop() if readings else None


def _clock(match: re.Match[str], field: str) -> timedelta:
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if minute > 59 or second > 59 or (hour, minute, second) > (24, 0, 0) or (match["half"] and not 1 <= hour <= 12):
        raise invalid(
            _("%(field)s: “%(match)s” names a time that no clock shows.") % {"field": field, "match": match[0]}
        )
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "p")
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _offset(match: re.Match[str], field: str) -> tzinfo:
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    offset = -offset if match["sign"] == "-" else offset
    # Outside ISO 8601's own form, "09:00-10:00" is more likely a span than Hawaii's time.
    is_iso = match["second"] or match.string[match.end("day")] == "t"
    is_span = match["offset"].strip().startswith("-") and not is_iso and -offset > timedelta(hours=int(match["hour"]))
    if is_span or not timedelta(hours=-12) <= offset <= timedelta(hours=14):
        raise invalid(
            _("%(field)s: “%(match)s” is not an offset from UTC.") % {"field": field, "match": match["offset"]},
            _("Give start and end separately."),
        )
    return timezone(offset)
