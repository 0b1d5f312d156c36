"""The read tools, generated from the route catalog."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.cursors import read_cursor
from ironbrain.catalog.fitting import MAX_RESULT_CHARS
from ironbrain.catalog.registry import Operation, declare
from ironbrain.catalog.schemas import Result
from outbox import reads

from .models import KIND
from .reads.arguments import Query
from .reads.call import Call, Found, Route
from .reads.output import Content, present
from .routes import ROUTES
from .sessions import access_school, choose_school, visiting
from .side_doors import check_no_side_door, is_withheld

ALL_TOOLS = "iserv:all-tools"
PROSE = (*reads.PROSE, "title", "teaser", "message", "content", "note")


class Prose(Result):
    text: str


@contextmanager
def calling(caller: Caller, route: Route, arguments: Query) -> Iterator[Call[Any]]:
    account = access_school(caller, arguments.account_id, route.module)
    if route.mirrors:
        check_no_side_door(caller, account, route.mirrors)
    withheld = [kind for kind in route.quotes if is_withheld(caller, account, kind)]
    part, start = read_cursor(arguments.cursor, route.tool) if arguments.cursor else (None, 0)
    with visiting(account) as link:
        yield Call(link, account, route, arguments, part, start, withheld)


def hand_over(caller: Caller, call: Call[Any], found: Found, room: int = MAX_RESULT_CHARS) -> Content:
    content = present(call, found, room)
    # So that a reviewer is warned of mail to an address that the agent has from such a text.
    reads.note_result(caller, KIND, Prose(text="\n".join(_prose(dict(content)))))
    return content


def _prose(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _prose(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _prose(inner, name)
    elif isinstance(value, str) and name in PROSE:
        yield value


def _declare(route: Route) -> None:
    def run(caller: Caller, arguments: Query) -> Content:
        with calling(caller, route, arguments) as call:
            return hand_over(caller, call, call.run())

    declare(
        Operation(
            name=route.tool,
            description=f"IServ: {route.summary}",
            input=route.arguments,
            output=Content,
            run=run,
            route=f"GET iserv/{route.id.replace('.', '/').replace('_', '-')}",
            scope=KIND,
            account_kind=KIND,
            reads=partial(_school, route.module),
            listed=partial(_is_listed, route),
        )
    )


def _school(module: str, caller: Caller, arguments: Query) -> list[ConnectedAccount]:
    return [choose_school(caller, arguments.account_id, module)]


def _is_listed(route: Route, caller: Caller) -> bool:
    return (route.is_core or caller.has_scope(ALL_TOOLS)) and bool(caller.accounts_of(KIND, route.module))


for _route in ROUTES.values():
    if _route.read:
        _declare(_route)
