"""`since` and `before`, the bounds of a list. They look back, so "monday" is one that has been."""

import re
from datetime import UTC, date, datetime, time, tzinfo
from typing import Annotated

from dateutil.relativedelta import relativedelta
from django.utils import timezone
from pydantic import Field

from ironbrain.catalog.errors import invalid
from ironbrain.catalog.schemas import NumberAsText
from outbox.times import DAY, WEEKDAYS, NotATime, read_time, tidy

Bound = Annotated[str, Field(max_length=80), NumberAsText]
SINCE = "ISO date or time, yesterday, 3 days ago"

UNITS = {
    "minute": relativedelta(minutes=1),
    "hour": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
# Not "m", which is a minute to some and a month to others.
SHORT_UNITS = {"min": "minute", "h": "hour", "hr": "hour", "d": "day", "w": "week", "y": "year"}
UNIT = "|".join([*UNITS, *SHORT_UNITS])
AGO = re.compile(rf"(?:last |past |-)?(?:(?P<count>\d{{1,3}}) ?|an? |one |(?<=past ))(?P<unit>{UNIT})s?(?: ago)?")
PERIOD = re.compile(r"(?P<which>this|last) (?P<unit>week|month|year)")
PAST_WEEKDAY = re.compile(rf"(?P<last>last )?(?P<name>{'|'.join(WEEKDAYS)})")


def read_bound(typed: str, zone: tzinfo, field: str) -> datetime | None:
    """In UTC. A day, a week or a month stands for its start in `zone`."""
    if not (words := tidy(typed)):
        return None
    now = timezone.now()
    if words == "now":
        return now
    if ago := AGO.fullmatch(words):
        return now - UNITS[SHORT_UNITS.get(ago["unit"], ago["unit"])] * int(ago["count"] or 1)
    moment = _named_day(words, now.astimezone(zone).date()) or _written(typed, zone, field)
    return (moment if isinstance(moment, datetime) else datetime.combine(moment, time(), zone)).astimezone(UTC)


def _named_day(words: str, today: date) -> date | None:
    if weekday := PAST_WEEKDAY.fullmatch(words):
        days = (today.weekday() - WEEKDAYS.index(weekday["name"])) % 7
        return today - DAY * (days or 7 * bool(weekday["last"]))
    if period := PERIOD.fullmatch(words):
        starts = {"week": today - DAY * today.weekday(), "month": today.replace(day=1), "year": date(today.year, 1, 1)}
        return starts[period["unit"]] - UNITS[period["unit"]] * (period["which"] == "last")
    return None


def _written(typed: str, zone: tzinfo, field: str) -> date:
    try:
        return read_time(typed, zone, field, strict=False)
    except NotATime as refusal:
        hint = "Write it like 2027-03-15, 2027-03-15T14:30, yesterday, monday, last week or 3 days ago."
        raise invalid(refusal.message, hint) from None
