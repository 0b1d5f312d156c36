"""Filtered lists, newest first, for tools and pages alike."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _
from pydantic import Field

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Record
from ironbrain.catalog.cursors import cut_page, read_cursor
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Paged, Schema
from outbox.bounds import SINCE, Bound, read_bound

ModelT = TypeVar("ModelT", bound=Model)
RowT = TypeVar("RowT", bound=Record)
ItemT = TypeVar("ItemT", bound=Schema)
BOUNDS = {"since": "created_at__gte", "before": "created_at__lt"}


class Filters(Paged):
    since: Bound = Field("", description=SINCE)
    before: Bound = ""


def narrowed(caller: Caller, rows: QuerySet[ModelT], arguments: Schema, **lookups: str) -> QuerySet[ModelT]:
    """`lookups` gives, by argument name, the lookup that it filters by."""
    for name, lookup in (lookups | BOUNDS).items():
        value = getattr(arguments, name, None)
        if value and name in BOUNDS:
            value = read_bound(value, caller.person.zone, name)
        if value not in (None, ""):
            rows = rows.filter(**{lookup: value})
    return rows


def paged(rows: QuerySet[RowT], arguments: Paged, describe: Callable[[list[RowT]], Sequence[ItemT]]) -> dict[str, Any]:
    """The fields of a `Page`."""
    listing = rows.model._meta.label
    if arguments.cursor:
        created_at, row_id = read_cursor(arguments.cursor, listing)
        rows = rows.filter(created_at__lte=created_at).exclude(created_at=created_at, id__gte=row_id)
    found = list(rows.order_by("-created_at", "-id")[: arguments.limit + 1])
    items, cursor = cut_page(
        describe(found), arguments.limit, listing, lambda last: [found[last].created_at.isoformat(), found[last].id.hex]
    )
    return {"items": items, "next_cursor": cursor}


def one(rows: QuerySet[ModelT], key: UUID | int | str, list_tool: str) -> ModelT:
    if (row := rows.filter(pk=key).first()) is None:
        raise Refusal("not_found", _("There is nothing with this id."), f"{list_tool} gives the current ids.")
    return row


def local(caller: Caller, moment: datetime | None) -> Any:
    return moment and moment.astimezone(caller.person.zone)
