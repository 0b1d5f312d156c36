"""Filtered lists, newest first, for tools and pages alike."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Record
from ironbrain.catalog.cursors import cut_page, read_cursor
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Paged, Schema

ModelT = TypeVar("ModelT", bound=Model)
RowT = TypeVar("RowT", bound=Record)
ItemT = TypeVar("ItemT", bound=Schema)


def _in_range(moment: datetime) -> datetime:
    if not 1971 <= moment.year < 9000:
        raise ValueError("The year is out of range")
    return moment


Moment = Annotated[datetime, AfterValidator(_in_range)]


class Filters(Paged):
    since: Moment | None = Field(None, description="ISO date or time")
    before: Moment | None = None


def narrowed(caller: Caller, rows: QuerySet[ModelT], arguments: Schema, **lookups: str) -> QuerySet[ModelT]:
    """`lookups` gives, by argument name, the lookup that it filters by."""
    for name, lookup in (lookups | {"since": "created_at__gte", "before": "created_at__lt"}).items():
        value = getattr(arguments, name, None)
        if isinstance(value, datetime):  # In UTC, because PostgreSQL refuses an offset of 16 hours or more.
            value = (value if value.tzinfo else value.replace(tzinfo=caller.person.zone)).astimezone(UTC)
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
