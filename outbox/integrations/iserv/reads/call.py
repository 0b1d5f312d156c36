"""A route of the catalog, one call of it, and what that finds."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import httpx2

from ironbrain.catalog.errors import Refusal

from ..markup import Document, unrecognized
from ..models import IServAccount
from ..wire.answers import ACCEPT_JSON, Json, json_of
from ..wire.link import Link, checked
from .arguments import Query

logger = logging.getLogger(__name__)

T = TypeVar("T")
QueryT = TypeVar("QueryT", bound=Query, covariant=True)


@dataclass
class Found:
    """`items` or `text` may be of any length, and is given in pages."""

    fields: Json = field(default_factory=dict)
    items: list[Json] | None = None
    text: str | None = None
    here: str | None = None
    """What asks the server for this same part again, if that is not the call's own `part`."""
    onward: str | None = None
    """What asks the server for its next part."""
    image: tuple[str, bytes] | None = None


@dataclass(frozen=True)
class Route:
    id: str
    path: str
    summary: str
    keywords: str = ""
    read: Callable[["Call[Any]"], Found] | None = None
    arguments: type[Query] = Query
    query: Mapping[str, str] = field(default_factory=dict)
    """IServ's query parameters. A value in braces is the argument of that name."""
    is_core: bool = False
    """Its tool is listed without the scope iserv:all-tools."""
    mirrors: str = ""
    """The kind of ordinary account that has the same content."""
    quotes: tuple[str, ...] = ()
    """The kinds of ordinary account from which only some of its items come."""
    effect: Literal["read", "write", "communicative", "destructive"] = "read"
    status: Literal["supported", "experimental", "documented-only"] = "supported"
    tool_name: str = ""

    @property
    def module(self) -> str:
        return self.id.partition(".")[0]

    @property
    def tool(self) -> str:
        return self.tool_name or f"iserv_{self.id.replace('.', '_')}"


@dataclass
class Call(Generic[QueryT]):
    link: Link
    account: IServAccount
    route: Route
    arguments: QueryT
    part: str | None = None
    """An earlier answer's `here` or `onward`."""
    start: int = 0
    """The item or character of that part to begin with."""
    withheld: Collection[str] = ()
    """Those of the route's `quotes` that the caller may not read."""

    @property
    def path(self) -> str:
        return self.route.path.format_map(dict(self.arguments))

    def run(self) -> Found:
        assert self.route.read
        try:
            return self.route.read(self)
        except Refusal:
            raise
        except Exception:  # No school's answers are specified, and one odd answer must not end a batch.
            logger.exception("Reading %s failed", self.route.id)
            raise unrecognized() from None

    def get(self, path: str = "", headers: Mapping[str, str] | None = None, **more: Any) -> httpx2.Response:
        values = dict(self.arguments)
        query = {key: values[text[1:-1]] if text[0] == "{" else text for key, text in self.route.query.items()}
        params = {key: value for key, value in (query | more).items() if value not in (None, "", [])}
        return self.link.get(path or self.path, params=params or None, headers=headers)

    def json(self, shape: type[T], path: str = "", **more: Any) -> T:
        return json_of(self.get(path, ACCEPT_JSON, **more), shape)

    def page(self, path: str = "", **more: Any) -> Document:
        response = checked(self.get(path, **more))
        if "html" not in response.headers.get("Content-Type", ""):
            raise unrecognized()
        return Document(response)
