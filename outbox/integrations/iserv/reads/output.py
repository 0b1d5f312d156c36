"""What an agent gets of a read: one page of it, of bounded size, and without secrets."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pydantic import ConfigDict

from ironbrain.catalog.cursors import write_cursor
from ironbrain.catalog.fitting import size, text_window
from ironbrain.catalog.schemas import Illustrated, Untrusted
from ironbrain.scrubbing import MARK, SHORTEST_PART, Scrubber
from outbox import invisible
from outbox.text import shorten

from ..wire.answers import Json
from .call import Call, Found

SECRET_WORDS = "authorization|cookie|passw|kennwort|secret(?!ar)|token|session|credential|keychain|cryptkey|csrf"
SECRET_NAME = re.compile(SECRET_WORDS, re.IGNORECASE)
SECRET_IN_URL = re.compile(rf"([?&;][\w-]{{0,30}}(?:{SECRET_WORDS}|key)[\w-]{{0,30}}=)[^&#\s]+", re.IGNORECASE)
MAX_DEPTH = 16
ENVELOPE = 900
# Characters of a string and entries of a list or object, ever fewer. No id is longer than 255.
CUTS = ((20_000, 1000), (8000, 200), (2000, 50), (500, 30), (255, 20), (255, 8), (255, 3))


class Content(Untrusted, Illustrated):
    """Beside these, it has the fields of its route."""

    model_config = ConfigDict(extra="allow")

    route_id: str
    items: list[Json] | None = None
    text: str | None = None
    next_cursor: str | None = None
    shortened: bool | None = None

    def as_json(self) -> Json:
        return super().as_json() | ({} if self.items is None else {"nextCursor": self.next_cursor})


def present(call: Call[Any], found: Found, room: int) -> Content:
    """At most `room` characters of JSON."""
    cleaner, start = Cleaner(call.link.secrets), call.start
    is_long = bool(found.items or found.text)
    fields = cleaner.fit(found.fields, (room - ENVELOPE) // (3 if is_long else 1))
    room -= ENVELOPE + size(fields)
    content = Content.model_validate(fields | {"routeId": call.route.id})
    content.images().extend([found.image] if found.image else [])
    end = length = 0
    if found.items is not None:
        content.items = list(cleaner.fitting(found.items[start : start + call.arguments.limit], room))
        end, length = start + len(content.items), len(found.items)
    elif found.text is not None:
        text = cleaner.clean(found.text)
        content.text = text_window(text[start:], 0, room, most=room)["text"]
        end, length = start + len(content.text), len(text)
    if end < length or found.onward:
        position = [found.here or call.part, end] if end < length else [found.onward, 0]
        content.next_cursor = write_cursor(position, call.route.tool)
    content.shortened = cleaner.has_cut or None
    return content


class Cleaner:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.scrubber = Scrubber(secret for secret in secrets if len(secret) >= SHORTEST_PART)
        self.has_cut = False

    def clean(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            text = value if value.isascii() else invisible.strip(value)
            text = self.scrubber.text(text) if len(text) >= SHORTEST_PART else text
            return SECRET_IN_URL.sub(rf"\1{MARK}", text) if "=" in text else text
        if isinstance(value, dict | list) and depth == MAX_DEPTH:
            self.has_cut = True
            return "…"
        if isinstance(value, list):
            return [self.clean(inner, depth + 1) for inner in value]
        if isinstance(value, dict):
            return {
                self.clean(key): MARK if SECRET_NAME.search(key) else self.clean(inner, depth + 1)
                for key, inner in value.items()
                if inner is not None
            }
        return value

    def fitting(self, items: list[Json], room: int) -> Iterator[Json]:
        """Only an item that is too large for a page of its own is shortened."""
        for index, item in enumerate(items):
            cleaned = self.clean(item) if index else self.fit(item, room - 1)
            room -= size(cleaned) + 1
            if room < 0:
                return
            yield cleaned

    def fit(self, value: Json, room: int) -> Json:
        cleaned: Json = self.clean(value)
        if size(cleaned) <= room:
            return cleaned
        self.has_cut = True
        shorter = (_cut(cleaned, characters, entries) for characters, entries in CUTS)
        return next((each for each in shorter if size(each) <= room), {})


def _cut(value: Any, characters: int, entries: int) -> Any:
    if isinstance(value, str):
        return shorten(value, characters)
    if isinstance(value, list):
        return [_cut(inner, characters, entries) for inner in value[:entries]]
    if isinstance(value, dict):
        return {key[:255]: _cut(inner, characters, entries) for key, inner in islice(value.items(), max(entries, 20))}
    return value
