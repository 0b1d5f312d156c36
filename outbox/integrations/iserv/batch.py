"""Several reads in one call. Only their requests run in threads: the gate and the database stay in the caller's."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import Field

from ironbrain.accounts.access import Caller, access_accounts
from ironbrain.catalog.calls import perform
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.fitting import MAX_RESULT_CHARS, size
from ironbrain.catalog.registry import OPERATIONS, operation
from ironbrain.catalog.schemas import Arguments, Claims, Illustrated, Result, Schema

from .models import KIND
from .reading import calling, hand_over
from .reads.arguments import Query
from .reads.call import Call, Found, Route
from .search import has_school, readable_route

MOST_READS, AT_A_TIME = 8, 4
ENVELOPE = 200


class Request(Arguments):
    route_id: str = Field(max_length=100)
    parameters: dict[str, Any] = {}
    grant_token: str | None = Field(None, description="After this read was held")


class Requests(Claims):
    requests: list[Request] = Field(min_length=1, max_length=MOST_READS)


class Outcome(Schema):
    """One of `result`, `error` and, for a held read, `action`."""

    route_id: str
    ok: bool = False
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    action: dict[str, Any] | None = None


class Outcomes(Illustrated):
    items: list[Outcome]


@dataclass
class _Read:
    outcome: Outcome
    visit: ExitStack = field(default_factory=ExitStack)
    running: tuple[Call[Any], Future[Found]] | None = None

    def start(self, caller: Caller, pool: ThreadPoolExecutor, claims: Claims, request: Request) -> None:
        def submit(route: Route, allowed: Caller, arguments: Query) -> Result:
            call = self.visit.enter_context(calling(allowed, route, arguments))
            self.running = call, pool.submit(call.run)
            return Result()

        try:
            route = readable_route(request.route_id)
            deferred = replace(OPERATIONS[route.tool], run=lambda allowed, arguments: submit(route, allowed, arguments))
            answer = perform(caller, deferred, _arguments(claims, request))
            self.outcome.action = None if self.running else answer.data
        except Refusal as refusal:
            self.running, self.outcome.error = None, _short(refusal)

    def wait(self) -> tuple[Call[Any], Found] | None:
        try:
            with self.visit:
                return (self.running[0], self.running[1].result()) if self.running else None
        except Refusal as refusal:
            self.outcome.error = _short(refusal)
            return None


@operation("POST iserv/read-many", scope=KIND, listed=has_school, batches_reads=True)
def iserv_read_many(caller: Caller, arguments: Requests) -> Outcomes:
    """Up to 8 IServ reads at once, each with its own outcome. iserv_search_routes gives routeId and parameters."""
    access_accounts(caller, KIND, arguments.account_id)
    reads = [_Read(Outcome(route_id=request.route_id)) for request in arguments.requests]
    with ThreadPoolExecutor(AT_A_TIME) as pool:
        for read, request in zip(reads, arguments.requests, strict=True):
            read.start(caller, pool, arguments, request)
        finished = [(read.outcome, *done) for read in reads if (done := read.wait())]
    outcomes = Outcomes(items=[read.outcome for read in reads])
    room = MAX_RESULT_CHARS - size(outcomes.as_json()) - ENVELOPE
    # The small ones first, so that the large ones share what they leave.
    finished.sort(key=lambda each: size([each[2].fields, each[2].items, each[2].text]))
    for index, (outcome, call, found) in enumerate(finished):
        content = hand_over(caller, call, found, room // (len(finished) - index))
        outcome.ok, outcome.result = True, content.as_json()
        outcomes.images().extend(content.images())
        room -= size(outcome.result)
    return outcomes


def _arguments(claims: Claims, request: Request) -> dict[str, Any]:
    shared = claims.model_dump(include=set(Claims.model_fields), exclude_defaults=True)
    return shared | request.parameters | ({"grantToken": request.grant_token} if request.grant_token else {})


def _short(refusal: Refusal) -> dict[str, Any]:
    return {name: text[:1000] for name, text in refusal.as_json().items()}
