"""A recurrence rule in the words that `read_recurrence` takes."""

import re
from collections.abc import Mapping
from contextlib import suppress

from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, override

from ironbrain.catalog.errors import Refusal

from ..ical.rules import Rule, split_rule
from ..ical.values import WEEKDAY_CODES, Moment
from .recurrence import from_words

EVERY = {
    "DAILY": (gettext_lazy("Every day"), gettext_lazy("Every %(count)s days")),
    "WEEKLY": (gettext_lazy("Every week"), gettext_lazy("Every %(count)s weeks")),
    "MONTHLY": (gettext_lazy("Every month"), gettext_lazy("Every %(count)s months")),
    "YEARLY": (gettext_lazy("Every year"), gettext_lazy("Every %(count)s years")),
}
ON = {
    "": gettext_lazy("%(every)s on %(days)s"),
    "1": gettext_lazy("%(every)s on the first %(days)s"),
    "2": gettext_lazy("%(every)s on the second %(days)s"),
    "3": gettext_lazy("%(every)s on the third %(days)s"),
    "4": gettext_lazy("%(every)s on the fourth %(days)s"),
    "-1": gettext_lazy("%(every)s on the last %(days)s"),
}
DAY = re.compile(rf"([1-4]|-1|)({'|'.join(WEEKDAY_CODES)})")


@override("en")
def describe(text: str, start: Moment) -> str:
    """In English, to be stored; as it is written, if words cannot say all of it."""
    parts = split_rule(text)
    days = [DAY.fullmatch(day) for day in parts.get("BYDAY", "").split(",") if day]
    ordinals = {day[1] if day else "?" for day in days}
    plain = {"WEEKLY": [{""}], "MONTHLY": [{number} for number in ON if number]}.get(parts["FREQ"], [])
    unsaid = parts.keys() - {"FREQ", "INTERVAL", "BYDAY", "COUNT", "UNTIL"}
    if parts["FREQ"] not in EVERY or unsaid or (days and ordinals not in plain):
        return text
    rule = Rule.read(text, start)
    until = str(rule.last_day) if rule.until else ""
    return _in_words(parts | {"INTERVAL": str(rule.interval), "COUNT": str(rule.count or ""), "UNTIL": until})


def translated(described: str) -> str:
    """What `describe` gave for each rule of a series, in the reader's language."""
    with suppress(Refusal):
        return "; ".join(_in_words(from_words(words)) for words in described.split("; "))
    return described


def _in_words(parts: Mapping[str, str]) -> str:
    (each, several), interval = EVERY[parts["FREQ"]], parts.get("INTERVAL", "1")
    words = str(each) if interval == "1" else several % {"count": interval}
    if days := DAY.findall(parts.get("BYDAY", "")):
        names = ", ".join(str(WEEKDAYS[WEEKDAY_CODES.index(day[1])]) for day in days)
        words = ON[days[0][0]] % {"every": words, "days": names}
    if until := parts.get("UNTIL"):
        return _("%(every)s until %(day)s") % {"every": words, "day": until}
    return _("%(every)s, %(count)s times") % {"every": words, "count": parts["COUNT"]} if parts.get("COUNT") else words
