"""Fitting lists and long texts into a result. Sizes are characters of JSON."""

from collections.abc import Iterable, Iterator
from typing import TypedDict, TypeVar

from pydantic_core import to_json

from ironbrain.catalog.errors import invalid

T = TypeVar("T")

MAX_RESULT_CHARS = 48_000
ROOM_FOR_ITEMS = MAX_RESULT_CHARS - 4000
USUAL_WINDOW = 16_000
LEAST_ROOM = 500


class TextWindow(TypedDict):
    text: str
    next_offset: int | None


def size(value: object) -> int:
    return len(to_json(value, exclude_none=True).decode())


def room_beside(value: object) -> int:
    return max(ROOM_FOR_ITEMS - size(value), LEAST_ROOM)


def while_room(items: Iterable[T], room: int = ROOM_FOR_ITEMS) -> Iterator[T]:
    """As many as fit, and the first in any case."""
    for count, item in enumerate(items):
        if (room := room - size(item) - 1) < 0 and count:
            return
        yield item


def text_window(text: str, offset: int, room: int, most: int = USUAL_WINDOW) -> TextWindow:
    """At most `most` characters from `offset` on, and where the rest starts. Windows rejoin to the very text."""
    if offset and offset >= len(text):
        raise invalid(f"offset: The text has only {len(text)} characters.")
    piece = text[offset : offset + min(most, max(room, 0))]
    while piece and (excess := size(piece) - room) > 0:
        piece = piece[: -max(excess // 6, 1)]  # Escaping makes a character up to six.
    end = offset + len(piece)
    return {"text": piece, "next_offset": end if end < len(text) else None}
