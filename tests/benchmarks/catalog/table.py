"""The whole table, and the few rows that sum it up."""

from dataclasses import dataclass

from tests.benchmarks.rows import Row, rounded

SHOWN = 3
# These go through all the history, so at full size they would take most of a run's time.
ALL_DATA = (
    *("/outbox/history.csv", "/outbox/history.json"),
    *(f"ironbrain {command}" for command in ("export", "backup", "restore", "rotatekeys", "erase")),
)
WAYS = ("MCP", "REST", "stdio")


@dataclass
class Entry:
    name: str
    way: str
    small: float | None
    large: float | None
    note: str

    @property
    def growth(self):
        return self.large / self.small if self.small and self.large else 0

    def __str__(self):
        return f"`{self.name}`" + (f" by {self.way}" if self.way in WAYS else "") + self.note


def entries(*walks, actions):
    small, large = ({(name, way): figure for name, way, figure in walk} for walk in walks)
    notes = dict.fromkeys(ALL_DATA, f" (at {actions:,} actions)")
    return [Entry(*key, small.get(key), large.get(key), notes.get(key[0], "")) for key in small | large]


def markdown(table, others):
    lines = ["| What | Way | Small | Large | Growth |", "|---|---|--:|--:|--:|"]
    for entry in table:
        unit = "" if entry.way == "queries" else " ms"
        figures = ("" if value is None else rounded(value) + unit for value in (entry.small, entry.large))
        growth = f"{entry.growth:.1f}x" if entry.growth else ""
        lines.append(f"| `{entry.name}`{entry.note} | {entry.way} | {' | '.join(figures)} | {growth} |")
    lines += ["", "| A route that gave no page | Status |", "|---|---|"]
    lines += [f"| `/{route}` | {status or 'no path found'} |" for route, status in others.items()]
    return "\n".join([*lines, ""])


def summary(table):
    yield from (Row(str(entry), entry.large / 1000, "s") for entry in table if entry.note and entry.way != "queries")
    for sort, ways in (("operation", WAYS), ("page", ("page",)), ("command", ("command",))):
        found = [entry for entry in table if entry.way in ways]
        yield Row(f"{sort.capitalize()}s timed", len({entry.name for entry in found}), "")
        found = [entry for entry in found if not entry.note]
        for entry in worst(found, lambda entry: entry.large or 0):
            yield Row(f"Slowest {sort}s, large: {entry}", entry.large, "ms")
        for entry in worst(found, lambda entry: entry.growth):
            yield Row(f"Most growth of {sort}s: {entry}, from {rounded(entry.small)} ms", entry.growth, "times")
    counts = [entry for entry in table if entry.way == "queries" and None not in (entry.small, entry.large)]
    most = max(counts, key=lambda entry: entry.large - entry.small)
    yield Row(f"Most queries added by the large installation: {most}", most.large - most.small, "")


def worst(found, measure):
    """Each name once, by its worst way."""
    by_name = {entry.name: entry for entry in sorted(found, key=measure)}
    return sorted(by_name.values(), key=measure, reverse=True)[:SHOWN]
