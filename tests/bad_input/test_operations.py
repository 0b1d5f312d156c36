"""Every operation, with data to act on: schemathesis over REST, and nearly right arguments over MCP."""

import json
import re
from functools import cache

import pytest
import schemathesis
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from ironbrain.accounts.models import Organization
from ironbrain.api.openapi import document
from ironbrain.catalog.flat import flat_schema
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.network.http import _GuardedTransport
from tests.bad_input import samples
from tests.bad_input.calls import call, follow_through
from tests.bad_input.mangling import NUMBERS, any_json, mangle, mangle_json, randoms
from tests.bad_input.search import search, taken_back
from tests.catalog.test_access import agent_for, arguments_for, examples_of


@pytest.fixture
def furnished(request, operation, owner):
    """An agent, and arguments with which the operation succeeds."""
    Organization.objects.update(allow_mcp_confirm=True)
    _, values = examples_of(operation).furnish(request, owner, "example")
    agent = agent_for(owner, operation, "rest")
    arguments = json.loads(
        json.dumps(arguments_for(operation, values(agent) if callable(values) else values), default=str)
    )
    return agent, arguments


@pytest.fixture(params=sorted(OPERATIONS))
def operation(request):
    return OPERATIONS[request.param]


class Garbler:
    """Changes what HTTP servers answer: IServ's pages and JSON, Matrix, and CalDAV's XML."""

    def __init__(self, monkeypatch):
        self.answers, self.random, read = 0, None, _GuardedTransport._bounded_body
        monkeypatch.setattr(_GuardedTransport, "_bounded_body", lambda *arguments: self.garbled(read(*arguments)))

    def garbled(self, body):
        self.answers += 1
        if not self.random or self.random.random() < 0.3:
            return body
        if body.startswith((b"{", b"[")):
            return json.dumps(mangle_json(self.random, json.loads(body), samples.WORDS)).encode()
        text = body.decode(errors="replace")
        for _ in range(1 + len(text) // 500):
            text = mangle(self.random, [text], 2000)
        return text.encode(errors="surrogatepass")


def test_no_input_breaks_an_operation(operation, furnished, owner, application, monkeypatch, smtp, fence):
    (agent, sound), garbler = furnished, Garbler(monkeypatch)

    def over_mcp(arguments):
        with taken_back():
            follow_through(owner, agent, call(agent, operation.name, **arguments))

    def over_rest(drawn):
        case, names_real_things = drawn
        if names_real_things:
            case.path_parameters = {name: sound[name] for name in case.path_parameters or ()}
        with taken_back():
            response = case.call(app=application, headers={"Authorization": f"Bearer {agent.token}"})
        # 502 reports another server's failure, here that of a host which does not resolve.
        checks = [content_type_conformance, response_schema_conformance, not_a_server_error]
        case.validate_response(response, checks=checks[:2] if response.status_code == 502 else checks)

    def with_garbled_answers(random):
        garbler.random = random
        over_mcp(sound)

    with taken_back():
        agent.call(operation.name, **sound)
    fence.close(smtp.url)
    if operation.over_mcp:
        search(randoms.map(lambda random: vary(random, sound, flat_schema(operation.input))), over_mcp, 5)
    described = openapi().find_operation_by_id(operation.name)
    cases = st.one_of([described.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])
    search(st.tuples(cases, st.booleans()), over_rest, 3)
    if garbler.answers:
        search(randoms, with_garbled_answers, 4)


@cache
def openapi():
    return schemathesis.openapi.from_dict(document())


def vary(random, sound, schema):
    properties = schema.get("properties") or {"unknown": {}}
    names = random.choices(list(properties), k=random.choice([1, 1, 2, 3]))
    return sound | {name: value_for(random, name, properties[name], sound) for name in names}


def value_for(random, name, schema, sound):
    kind, luck = schema.get("type"), random.random()
    if luck < 0.08:
        return any_json(random, samples.WORDS)
    if name in sound and luck < 0.3:
        return mangle_json(random, sound[name], samples.WORDS)
    if kind in ("array", "object") and luck > 0.85:  # Clients send these as text too.
        return json.dumps(value_for(random, name, schema, sound))
    if kind == "array":
        return [value_for(random, name, schema.get("items", {}), {}) for _ in range(random.choice([0, 1, 1, 2]))]
    if kind == "object" and "properties" in schema:
        return vary(random, {"name": "a.txt", "contentBase64": "YQ=="} if name == "attachments" else {}, schema)
    if kind == "object":
        return mangle_json(random, samples.TOOL_ARGUMENTS, samples.WORDS)
    if kind in ("integer", "number"):
        return random.choice([*NUMBERS, schema.get("minimum", 0), schema.get("maximum", 1)])
    if choices := [True, False] if kind == "boolean" else schema.get("enum"):
        return random.choice(choices)
    typed = next((texts for pattern, texts in samples.TYPED.items() if re.search(pattern, name)), samples.WORDS)
    return random.choice(typed) if luck > 0.8 else mangle(random, typed)
