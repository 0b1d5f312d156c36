"""Every declared operation, through MCP, REST and stdio."""

import json
import re
from contextlib import ExitStack, closing, suppress
from functools import partial
from urllib.parse import quote, urlencode

from django.utils import timezone

from ironbrain.catalog.registry import OPERATIONS
from outbox.models import Action, Status
from tests.benchmarks.catalog.timing import Http, count_queries, typical_ms
from tests.benchmarks.rows import time_ms
from tests.lab.wire import Wire
from tests.mcpserver.bridge.desktop import Desktop


class Refused(Exception):
    pass


def walk(stage):
    """Yields (operation, way, milliseconds), and the queries that it makes as the way "queries"."""
    with ExitStack() as stack:
        ways = {agent: {"REST": open_rest(stack, stage.installation, agent)} for agent in (stage.agent, stage.admin)}
        ways[stage.agent] |= open_mcp(stack, stage.installation, stage.agent.token)
        for operation in OPERATIONS.values():
            try:
                yield from time_operation(stage, operation, ways[stage.agent_for(operation)])
            except Exception as error:  # The others are still timed, and the area fails at its end.
                stage.failures.append(f"{operation.name}: {error!r}")
    stage.limit_agent(None)


def time_operation(stage, operation, ways):
    began = timezone.now()
    for way, call in ways.items():
        if operation.over_mcp or way == "REST":
            yield operation.name, way, typical_ms(partial(sample, time_ms, stage, operation, call))
    count = partial(sample, count_queries, stage, operation, partial(in_process, stage.agent_for(operation)))
    yield operation.name, "queries", min(count(), count())
    withdraw_all_but_one(began)


def sample(measure, stage, operation, call):
    """An example may be used up, or made for another operation. Then there is a new one, and that has to do."""
    with suppress(Refused, KeyError):
        return measure(partial(call, operation, stage.arguments(operation)))
    return measure(partial(call, operation, stage.arguments(operation, anew=True)))


def withdraw_all_but_one(since):
    """Or the operations that come later would meet an Outbox that no person lets fill up."""
    waiting = Action.objects.filter(status=Status.PENDING, created_at__gte=since).order_by("created_at")
    Action.objects.filter(id__in=list(waiting.values_list("id", flat=True)[1:])).update(status=Status.CANCELLED)


def open_rest(stack, installation, agent):
    return partial(over_rest, stack.enter_context(closing(Http(installation, Authorization=f"Bearer {agent.token}"))))


def open_mcp(stack, installation, token):
    wire = stack.enter_context(closing(Wire(installation.mcp_url, token))).initialize()
    bridge = stack.enter_context(Desktop(installation.url)).start(IRONBRAIN_ACCESS_TOKEN=token).initialize()
    return {"MCP": partial(over_mcp, wire), "stdio": partial(over_mcp, bridge)}


def over_mcp(client, operation, arguments):
    result = client.request("tools/call", name=operation.name, arguments=as_json(arguments))
    if result["isError"]:
        raise Refused(operation.name, result)


def over_rest(http, operation, arguments):
    (method, route), rest = operation.route.split(), as_json(arguments)
    path = "/api/" + re.sub(r"{(\w+)}", lambda name: quote(str(rest.pop(name[1])), safe=""), route)
    if method == "GET":
        status, body = http.ask(method, f"{path}?{urlencode(rest, doseq=True)}")
    else:
        status, body = http.ask(method, path, json.dumps(rest).encode())
    if status >= 300:
        raise Refused(operation.name, body)


def in_process(agent, operation, arguments):
    agent.transport = "mcp" if operation.over_mcp else "rest"
    if set(answer := agent.attempt(operation.name, **arguments)) == {"error"}:
        raise Refused(operation.name, answer)


def as_json(arguments):
    return json.loads(json.dumps(arguments, default=str))
