"""Cursors name a position in a list, so they hold while items come and go."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.core import signing

from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.fitting import while_room
from ironbrain.catalog.schemas import Schema

ItemT = TypeVar("ItemT", bound=Schema)


def read_cursor(cursor: str, listing: str) -> Any:
    try:
        return _signer(listing).unsign_object(cursor)
    except signing.BadSignature:
        raise Refusal(
            "invalid_arguments", "The cursor is not one from this list.", "Pass nextCursor unchanged, or leave it out."
        ) from None


def cut_page(
    items: Sequence[ItemT], limit: int, listing: str, position: Callable[[int], Any]
) -> tuple[list[ItemT], str | None]:
    """As many of `limit + 1` items as the limit and a result's size allow, and the cursor if any is left.

    `position(index)` is the JSON value that `read_cursor` gives back to continue after that item.
    """
    count = len(list(while_room(items[:limit])))
    if count == len(items):
        return list(items), None
    return list(items[:count]), write_cursor(position(count - 1), listing)


def write_cursor(position: Any, listing: str) -> str:
    return _signer(listing).sign_object(position)


def _signer(listing: str) -> signing.Signer:
    return signing.Signer(salt=f"cursor.{listing}")
