"""Cursors name a position in a list, so they hold while items come and go."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.core import signing

from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.fitting import ROOM_FOR_ITEMS, room_beside, while_room
from ironbrain.catalog.schemas import Paged, Schema

RowT = TypeVar("RowT")
ItemT = TypeVar("ItemT", bound=Schema)


def read_cursor(cursor: str, listing: str) -> Any:
    try:
        return _signer(listing).unsign_object(cursor)
    except signing.BadSignature:
        raise Refusal(
            "invalid_arguments", "The cursor is not one from this list.", "Pass nextCursor unchanged, or leave it out."
        ) from None


def cut_page(
    items: Sequence[ItemT], limit: int, listing: str, position: Callable[[int], Any], room: int = ROOM_FOR_ITEMS
) -> tuple[list[ItemT], str | None]:
    """As many of `limit + 1` items as the limit and a result's size allow, and the cursor if any is left.

    `position(index)` is the JSON value that `read_cursor` gives back to continue after that item.
    """
    count = len(list(while_room(items[:limit], room)))
    if count == len(items):
        return list(items), None
    return list(items[:count]), write_cursor(position(count - 1), listing)


def page_of(
    rows: Iterable[RowT],
    arguments: Paged,
    listing: str,
    position: Callable[[RowT], Sequence[Any]],
    describe: Callable[[RowT], Schema],
    **about: Any,
) -> dict[str, Any]:
    """The fields of a `Page` of rows that are in the order of `position`: `about`, and what fits beside it."""
    after = read_cursor(arguments.cursor, listing) if arguments.cursor else None
    rest = list(islice((row for row in rows if after is None or list(position(row)) > after), arguments.limit + 1))
    items = list(map(describe, rest))
    page, cursor = cut_page(items, arguments.limit, listing, lambda last: position(rest[last]), room_beside(about))
    return about | {"items": page, "next_cursor": cursor}


def write_cursor(position: Any, listing: str) -> str:
    return _signer(listing).sign_object(position)


def _signer(listing: str) -> signing.Signer:
    return signing.Signer(salt=f"cursor.{listing}")
