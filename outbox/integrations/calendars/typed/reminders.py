import re
from collections.abc import Iterable

from django.utils.translation import gettext as _
from django.utils.translation import ngettext_lazy, override

from ironbrain.catalog.errors import invalid

MINUTES_IN = {"week": 10_080, "day": 1_440, "hour": 60, "minute": 1}
UNITS = {"w": "week", "d": "day", "h": "hour", "m": "minute", "": "minute"}
AMOUNT = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|$) ?")
GERMAN = {
    r" (vorher|davor)$": "",
    r"^eine?[nr]? ": "1 ",
    r"\b(zu|bei) beginn\b": "0",
    r"wochen?\b": "w",
    r"tag(en?)?\b": "d",
    r"(stunden?|std)\b\.?": "h",
    r"(minuten|min)\b\.?": "m",
}
LENGTHS = {
    "week": ngettext_lazy("%d week", "%d weeks"),
    "day": ngettext_lazy("%d day", "%d days"),
    "hour": ngettext_lazy("%d hour", "%d hours"),
    "minute": ngettext_lazy("%d minute", "%d minutes"),
}
MAX_REMINDERS, MAX_MINUTES = 10, 4 * MINUTES_IN["week"]


def read_reminders(texts: Iterable[str]) -> list[int]:
    """Minutes before the start, from "15", "15m", "1 hour before", "1h30", "-PT15M" and the like."""
    entries = (entry.strip() for text in texts for entry in re.split(r"(?<!\d),|,(?!5 ?(?i:[hdwst]))|[;\n]", text))
    minutes = sorted({_minutes(entry) for entry in entries if entry})
    if len(minutes) > MAX_REMINDERS:
        raise invalid(_("reminders: an appointment takes at most %(limit)s.") % {"limit": MAX_REMINDERS})
    return minutes


def _minutes(text: str) -> int:
    words = " ".join(text[:60].casefold().replace(",", ".").split()).removesuffix(" before").removeprefix("-")
    words = re.sub(r"^an? ", "1 ", words).replace("at the start", "0")
    for pattern, plain in GERMAN.items():
        words = re.sub(pattern, plain, words)
    if re.fullmatch(r"p(?=.)(\d+[wd])?(t.+)?", words):
        words = re.sub(r"^p|t|(?<!\d)0s$", "", words) or "0"
    if not words or AMOUNT.sub("", words):
        raise invalid(
            _("reminders: “%s” is not a time before the start.") % text[:60], _("Write it like 15m, 2 hours or 1 day.")
        )
    minutes = round(sum(float(number) * MINUTES_IN[UNITS[unit[:1]]] for number, unit in AMOUNT.findall(words)))
    if minutes > MAX_MINUTES:
        raise invalid(_("reminders: “%s” is more than four weeks before the start.") % text[:60])
    return minutes


@override("en")
def describe(minutes: int) -> str:
    """In English, to be stored."""
    if not minutes:
        return _("at the start")
    unit, size = next((unit, size) for unit, size in MINUTES_IN.items() if not minutes % size)
    return _in_words(abs(minutes) // size, unit, is_before=minutes > 0)


def translated(described: Iterable[str]) -> str:
    """What `describe` gave, as one line in the reader's language."""
    found = (re.match(r"(\d+) (\w+?)s? (before)?", words) for words in described)
    return ", ".join(
        _in_words(int(each[1]), each[2], is_before=bool(each[3])) if each else _("at the start") for each in found
    )


def _in_words(count: int, unit: str, *, is_before: bool) -> str:
    return (_("%(length)s before") if is_before else _("%(length)s after")) % {"length": LENGTHS[unit] % count}
