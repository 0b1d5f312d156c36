"""Compare versions of a series, and carry the change of one occurrence over to a newer version."""

from .blocks import Block, parse
from .events import Event, sequence_of
from .series import Series, key_of
from .values import Moment
from .writing import completed, moment_property

# What every save may rewrite.
BOOKKEEPING = ("DTSTAMP", "LAST-MODIFIED", "SEQUENCE")


def meaning(series: Series) -> object:
    """Equal for what we wrote and what a server made of it, however it respells, reorders or adds to that."""
    events = {key: _gist(event) for key, event in series.overrides.items()}
    rules = [(rule.frequency, rule.interval, rule.count, rule.until) for rule in series.rules]
    return series.uid, series.master and _gist(series.master), events, rules, series.excluded


def _gist(event: Event) -> object:
    texts = [" ".join(text.split()) for text in (event.summary, event.location, event.description)]
    return texts, key_of(event.start), key_of(event.end), {person.address for person in event.participants}


def carried_over(slot: Moment, base: Series, ours: Series, theirs: Series) -> Block | None:
    """`theirs`, with that occurrence as in `ours`. None if they changed it, or the series itself, since `base`."""
    key = key_of(slot)
    if not (base.master and theirs.master) or _about(base, key) != _about(theirs, key):
        return None
    if not theirs.addresses <= base.addresses:
        return None
    if key in theirs.overrides:
        theirs.calendar.children.remove(theirs.overrides[key].block)
    if key in ours.overrides:
        theirs.calendar.children.append(ours.overrides[key].block)
    if (key in ours.excluded) != (key in theirs.excluded):
        master = theirs.master
        others = [date for date, _ in master.dates("EXDATE") if key_of(master.in_own_terms(date)) != key]
        dates = [*others, master.in_own_terms(slot)] if key in ours.excluded else others
        master.block.put("EXDATE", *map(moment_property, dates))
        if ours.main.sequence > base.main.sequence:
            master.block.put("SEQUENCE", str(master.sequence + 1))
    return completed(theirs.calendar)


def _about(series: Series, key: str) -> object:
    override = series.overrides.get(key)
    return _lines(series.main.block, "EXDATE"), override and _lines(override.block), key in series.excluded


def _lines(block: Block, *ignored: str) -> object:
    own = sorted(line for name, lines in block.lines.items() if name not in (*BOOKKEEPING, *ignored) for line in lines)
    return own, [_lines(child) for child in block.children]


def restored(earlier: str, current: str | None) -> Block:
    """The earlier version as the next revision: Google refuses a SEQUENCE that goes back."""
    calendar = parse(earlier)
    if current:
        following = max(map(sequence_of, parse(current).named("VEVENT"))) + 1
        for event in calendar.named("VEVENT"):
            event.put("SEQUENCE", str(following))
    return completed(calendar)
