"""Finding a route in the catalog."""

import re
import unicodedata
from functools import cache
from typing import Any

from pydantic import Field

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.flat import flat_schema
from ironbrain.catalog.registry import OPERATIONS, operation
from ironbrain.catalog.schemas import Arguments, Result, Schema
from outbox.kinds import ActionArguments

from .models import KIND
from .reads.arguments import Query
from .reads.call import Route
from .routes import ROUTES

SHARED = {field.alias for model in (Query, ActionArguments) for field in model.model_fields.values()}
FILLERS = {"the", "my", "for", "of", "a", "an", "in", "to", "and", "is", "are", "what", "der", "die", "das", "iserv"}
SHORTEST_STEM = 4


class RouteQuery(Arguments):
    query: str = Field("", max_length=200, description="English or German words. Empty: all routes")
    limit: int | None = Field(None, ge=1, le=100, description="10 with a query")


class RouteSummary(Schema):
    route_id: str
    summary: str
    effect: str
    status: str
    tool: str | None = None
    parameters: dict[str, Any] | None = None
    required: list[str] | None = None


class RouteSummaries(Result):
    items: list[RouteSummary]
    total_count: int
    hint: str = (
        "Pass a supported read's routeId and parameters to iserv_read_many; each also takes limit and cursor. "
        "For a write, call its tool. The others cannot be called."
    )


def has_school(caller: Caller) -> bool:
    return bool(caller.accounts_of(KIND))


@operation("GET iserv/routes", scope=KIND, listed=has_school)
def iserv_search_routes(caller: Caller, arguments: RouteQuery) -> RouteSummaries:
    """Find what else IServ can read: exercises, news, notifications, calendar, holidays, polls, forums and more."""
    offered = [route for route in ROUTES.values() if _is_offered(caller, route)]
    words = _words(arguments.query) - FILLERS
    routes = ranked(offered, words) if words else offered
    limit = arguments.limit or (10 if words else None)
    return RouteSummaries(items=[_summary(route) for route in routes[:limit]], total_count=len(routes))


def _is_offered(caller: Caller, route: Route) -> bool:
    return route.status != "supported" or not has_school(caller) or bool(caller.accounts_of(KIND, route.module))


def ranked(routes: list[Route], words: set[str]) -> list[Route]:
    """Of equals, what can be read comes first, and then the catalog's order decides."""
    scored = [(score, route) for route in routes if (score := sum(_score(route.id, word) for word in words))]
    return [route for _score, route in sorted(scored, key=lambda pair: (-pair[0], pair[1].read is None))]


def _score(route_id: str, word: str) -> int:
    return max(weight * _likeness(word, known) for known, weight in _vocabulary(route_id).items())


def _likeness(word: str, known: str) -> int:
    """An ending more or less, as in "exercises" or "Umfrage", makes no difference."""
    shorter, longer = sorted((word, known), key=len)
    if shorter == longer or (len(shorter) >= 3 and longer.removeprefix(shorter) in ("s", "e", "n", "en")):
        return 2
    return int(len(shorter) >= SHORTEST_STEM and shorter in longer)


@cache
def _vocabulary(route_id: str) -> dict[str, int]:
    route = ROUTES[route_id]
    texts = {1: route.summary, 2: route.keywords, 3: f"{route.id} {route.tool}"}
    return {word: weight for weight, text in texts.items() for word in _words(text)}


def _words(text: str) -> set[str]:
    plain = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
    return set(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[aou])e", "", plain)))  # "Schüler" is also typed "Schueler"


def _summary(route: Route) -> RouteSummary:
    summary = RouteSummary(route_id=route.id, summary=route.summary, effect=route.effect, status=route.status)
    if route.status == "supported":
        schema = flat_schema(OPERATIONS[route.tool].input)
        summary.tool, summary.required = route.tool, schema.get("required")
        summary.parameters = {name: node for name, node in schema["properties"].items() if name not in SHARED}
    return summary


def readable_route(typed: str) -> Route:
    name = typed.strip().lower()
    route = ROUTES.get(name) or next((route for route in ROUTES.values() if route.tool == name), None)
    if route is None:
        near = ", ".join(each.id for each in ranked(list(ROUTES.values()), _words(name) - FILLERS)[:3] if each.read)
        raise Refusal("not_found", "There is no such route.", f"Try {near or 'iserv_search_routes'}.")
    if route.status != "supported":
        raise Refusal("invalid_arguments", f"{route.id} is {route.status}, and cannot be called.")
    if route.read is None:
        raise Refusal("invalid_arguments", f"{route.id} is not a read.", f"Propose it with {route.tool}.")
    return route
