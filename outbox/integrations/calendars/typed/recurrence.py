import re
from datetime import UTC, datetime, time

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from ironbrain.catalog.errors import invalid
from outbox.times import WEEKDAYS, read_day, tidy

from ..ical.blocks import Broken
from ..ical.rules import TIME_FILTERS, Rule, join_rule, split_rule
from ..ical.values import Moment, instant, is_day, read_moment, spell, wall, zone_of

FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "last": "-1"}
GERMAN_DAYS = ("montag", "dienstag", "mittwoch", "donnerstag", "freitag", "samstag", "sonntag")
SYNONYMS = {
    r"\bdaily\b": "every day",
    r"\bweekly\b": "every week",
    r"\bfortnightly\b": "every 2 weeks",
    r"\bmonthly\b": "every month",
    r"\bquarterly\b": "every 3 months",
    r"\b(yearly|annually)\b": "every year",
    r"\beach\b": "every",
    r"\bother\b": "2",
    r"\bweekdays?\b": "mon tue wed thu fri",
    r"\b(and|on|the|for)\b|&": "",
}
GERMAN = {
    r"\b(jede[nrs]?|alle)\b": "every",
    r"\b(und|am|an|zum)\b": "",
    r"\btäglich\b": "daily",
    r"\bwöchentlich\b": "weekly",
    r"\b(zweiwöchentlich|vierzehntägig|14-tägig)\b": "fortnightly",
    r"\bmonatlich\b": "monthly",
    r"\bvierteljährlich\b": "quarterly",
    r"\bjährlich\b": "yearly",
    r"\b(wochentag(s|en)?)\b": "weekdays",
    r"\btage?\b": "day",
    r"\bwochen?\b": "week",
    r"\bmonate?\b": "month",
    r"\bjahre?\b": "year",
    r"\bbis\b": "until",
    r"(?<=\d)[ -]?mal\b": " times",
    **{
        rf"\b{word}e[ns]?\b": plain
        for word, plain in zip(("erst", "zweit", "dritt", "viert", "letzt"), ORDINALS, strict=True)
    },
    **{rf"\b(?:{day}s?|{day[:2]})\b\.?": plain for day, plain in zip(GERMAN_DAYS, WEEKDAYS, strict=True)},
}
PHRASE = re.compile(
    r"(?:every )?(?:(?P<interval>\d{1,3}) )?(?:(?P<unit>day|week|month|year)s? )?"
    rf"(?:(?P<ordinal>{'|'.join(ORDINALS)}) )?(?P<days>(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* )*)"
    r"(?:until (?P<until>.+) |(?P<count>\d{1,4}) (?:times|occurrences) )?"
)
NEVER = {"", "none", "never", "no", "once", "nie", "keine", "nein", "einmal", "einmalig"}
HINT = gettext_lazy(
    "Use an RRULE such as FREQ=WEEKLY;BYDAY=MO,WE;COUNT=10, or words: every 2 weeks on Monday until 2027-06-30."
)


def read_recurrence(text: str, start: Moment) -> str:
    """The value of an RRULE for a series that begins at `start`; empty if it does not repeat."""
    if tidy(text) in NEVER:
        return ""
    parts = _from_rule(text) if "=" in text else from_words(text)
    if parts.get("FREQ") not in FREQUENCIES.values() or parts.keys() & TIME_FILTERS:
        raise invalid(_("recurrence: FREQ must be DAILY, WEEKLY, MONTHLY or YEARLY, at the time of start."), HINT)
    if "COUNT" in parts and "UNTIL" in parts:
        raise invalid(_("recurrence: give COUNT or UNTIL, not both."))
    if any(not re.fullmatch(r"[1-9]\d{0,3}", parts.get(name, "1")) for name in ("COUNT", "INTERVAL")):
        raise invalid(_("recurrence: COUNT and INTERVAL must be between 1 and 9999."))
    if "UNTIL" in parts:
        parts["UNTIL"] = _until(parts["UNTIL"], start)
    check_start(join_rule(parts), start)
    return join_rule(parts)


def check_start(text: str, start: Moment) -> None:
    """RFC 5545 3.8.5.3 leaves a series undefined when its start is off the rule, and clients do differ."""
    try:
        rule = Rule.read(text, start)
        fits = any(rule.matches(rule.start, rule.start))
    except Broken as error:
        raise invalid(f"recurrence: {error}", HINT) from None
    if rule.until and rule.until < rule.start:
        raise invalid(_("recurrence: it ends on %s, before the start.") % f"{rule.until:%Y-%m-%d}")
    if not fits:
        message = _("recurrence: the start, %(day)s, is not a day of the rule %(rule)s.") % {
            "day": date_format(wall(start).date(), "l Y-m-d"),
            "rule": text,
        }
        raise invalid(message, _("Start on the first occurrence, or give a recurrence that includes the start."))


def _from_rule(text: str) -> dict[str, str]:
    rule = re.sub(r"^\s*RRULE\s*:", "", text.upper())
    parts = split_rule(rule)
    if len(parts) != rule.count("=") or not all(re.fullmatch(r"[A-Z0-9,.:/+-]+", value) for value in parts.values()):
        raise invalid(_("recurrence: “%(text)s” is not one recurrence rule.") % {"text": text[:80]}, HINT)
    return parts


def from_words(text: str) -> dict[str, str]:
    words = tidy(text[:200])
    for pattern, plain in (GERMAN | SYNONYMS).items():
        words = re.sub(pattern, plain, words)
    match = PHRASE.fullmatch(" ".join(words.split()) + " ")
    # "Every second Tuesday" is each fortnight to some and each month to others.
    if not match or not (match["unit"] or match["days"]) or (match["ordinal"] and match["unit"] != "month"):
        raise invalid(_("recurrence: “%s” is not understood.") % text[:80], HINT)
    days = ",".join(ORDINALS.get(match["ordinal"], "") + day[:2].upper() for day in match["days"].split())
    if (match["ordinal"] and not days) or (days and not match["ordinal"] and match["unit"] in ("month", "year")):
        raise invalid(
            _("recurrence: “%(text)s” does not say which day.") % {"text": text[:80]},
            _("For example: monthly on the last Friday."),
        )
    parts = {"FREQ": FREQUENCIES[match["unit"] or "week"], "INTERVAL": match["interval"], "BYDAY": days}
    return {
        name: value for name, value in (parts | {"COUNT": match["count"], "UNTIL": match["until"]}).items() if value
    }


def _until(text: str, start: Moment) -> str:
    try:
        return spell_until(read_moment(text, zone_of(start)), start)
    except Broken:
        return spell_until(read_day(text, zone_of(start) or UTC, "recurrence"), start)


def spell_until(until: Moment, start: Moment) -> str:
    """RFC 5545 3.3.10: UNTIL is a date for an all-day series, and in UTC for one with a zone. A day is included."""
    zone = zone_of(start)
    if is_day(start):
        return spell(wall(until).date())
    until = datetime.combine(until, time(23, 59, 59)) if is_day(until) else until
    return spell(instant(until, zone) if zone else wall(until))
