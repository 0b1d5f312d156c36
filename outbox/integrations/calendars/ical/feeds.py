"""Cut a published calendar into one object per series, as a CalDAV server would hold it."""

from collections import defaultdict
from contextlib import suppress
from hashlib import sha256

from .blocks import Block, Broken, Property
from .events import sequence_of
from .zones import known_zone


def split(feed: Block) -> dict[str, str]:
    """The objects, by a name that stays the same when the feed is fetched again."""
    by_uid: dict[str, list[Block]] = defaultdict(list)
    for event in feed.named("VEVENT"):
        # Google stamps every event with the time of the download, which would make each look changed.
        event.drop("DTSTAMP")
        by_uid[_raw(event, "UID") or _identity(event)].append(event)
    zones = {
        zone.text("TZID").casefold(): zone for zone in feed.named("VTIMEZONE") if not known_zone(zone.text("TZID"))
    }
    return {
        sha256(name.encode()).hexdigest(): str(Block("VCALENDAR", children=[*_zones_of(events, zones), *events]))
        for uid, same_uid in by_uid.items()
        for name, events in _series(uid, same_uid).items()
    }


def _series(uid: str, events: list[Block]) -> dict[str, list[Block]]:
    """Some generators give many events one UID. Only a higher SEQUENCE makes one a revision of another."""
    overrides = [event for event in events if "RECURRENCE-ID" in event.lines]
    masters = [event for event in events if "RECURRENCE-ID" not in event.lines]
    with suppress(Broken):
        newest = max(map(sequence_of, masters), default=0)
        masters = [event for event in masters if sequence_of(event) == newest]
    distinct = list({_identity(event): event for event in masters}.items())
    others = {uid + identity: [event] for identity, event in distinct[1:]}
    return {uid: [*(event for _, event in distinct[:1]), *overrides]} | others


def _raw(event: Block, name: str) -> str:
    return event.lines.get(name, [""])[0].partition(":")[2].strip()


def _identity(event: Block) -> str:
    return "\n".join(_raw(event, name) for name in ("DTSTART", "DTEND", "SUMMARY", "LOCATION"))


def _zones_of(events: list[Block], zones: dict[str, Block]) -> list[Block]:
    names = set()
    for event in events if zones else ():
        for line in event.unfolded():
            with suppress(Broken):
                names.add(Property.of(line).param("TZID").strip().casefold() if "TZID=" in line.upper() else "")
    return [zones[name] for name in sorted(names & zones.keys())]
