import re
from collections.abc import Iterable

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import invalid

MINUTES_IN = {"week": 10_080, "day": 1_440, "hour": 60, "minute": 1}
UNITS = {"w": "week", "d": "day", "h": "hour", "m": "minute", "": "minute"}
AMOUNT = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|$) ?")
MAX_REMINDERS, MAX_MINUTES = 10, 4 * MINUTES_IN["week"]


def read_reminders(texts: Iterable[str]) -> list[int]:
    """Minutes before the start, from "15", "15m", "1 hour before", "1h30", "-PT15M" and the like."""
    entries = (entry.strip() for text in texts for entry in re.split(r"(?<!\d),|,(?!5 ?[hdw])|[;\n]", text))
    minutes = sorted({_minutes(entry) for entry in entries if entry})
    if len(minutes) > MAX_REMINDERS:
        raise invalid(f"reminders: an appointment takes at most {MAX_REMINDERS}.")
    return minutes


def _minutes(text: str) -> int:
    words = " ".join(text[:60].casefold().replace(",", ".").split()).removesuffix(" before").removeprefix("-")
    words = re.sub(r"^an? ", "1 ", words).replace("at the start", "0")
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


def describe(minutes: int) -> str:
    if not minutes:
        return "at the start"
    unit, size = next((unit, size) for unit, size in MINUTES_IN.items() if not minutes % size)
    count = abs(minutes) // size
    return f"{count} {unit}{'s' * (count != 1)} {'before' if minutes > 0 else 'after'}"
