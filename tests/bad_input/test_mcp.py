"""The MCP view: the envelope, the headers and the parameters of each method, in both eras."""

import json

import pytest
from hypothesis import strategies as st
from werkzeug.test import Client

from ironbrain.catalog.registry import PROMPTS, RESOURCES
from mcpserver.dispatch import HANDLERS
from tests.bad_input import samples
from tests.bad_input.calls import rpc
from tests.bad_input.mangling import mangle, mangle_json, mangled, mangled_bytes, randoms
from tests.bad_input.search import search, taken_back
from tests.catalog.test_access import EVERY_SCOPE
from tests.mcpserver.eras import MODERN, VERSIONS
from tests.outbox.examples import MAIL
from tests.outbox.integrations.mail.examples import furnish

CAPABILITIES = {"elicitation": {"url": {}}}
CONTENT_TYPES = [f"application/json{more}" for more in ("", "; charset=utf-8", "; charset=hex", "; a*=b''c")]
WORDS = ["_meta", "name", "arguments", "cursor", "id", *HANDLERS, *VERSIONS, *samples.QUERIES]


@pytest.fixture
def requests(request, owner, fence):
    """Sound parameters for every method, resource and prompt."""
    email_id = furnish(request, owner, "example")[1]["emailId"]
    fence.close()
    client = {"name": "lab", "version": "1"}
    sound = [
        ("initialize", {"protocolVersion": VERSIONS[0], "capabilities": CAPABILITIES, "clientInfo": client}),
        ("tools/call", {"name": "enqueue_send_email", "arguments": MAIL}),
        ("tools/call", {"name": "whoami", "requestState": "a:b", "inputResponses": {"review": {"action": "accept"}}}),
    ]
    for resource in RESOURCES:
        uri, reference = resource.uri.replace("{emailId}", email_id), {"type": "ref/resource", "uri": resource.uri}
        sound += [("resources/read", {"uri": uri}), ("resources/read", {"uri": f"{uri}?offset=1&rationale=a%20b"})]
        name = resource.uri.rpartition("{")[2].rstrip("}")
        sound += [("completion/complete", {"ref": reference, "argument": {"name": name, "value": "ex"}})]
    for prompt in PROMPTS:
        given = {each.name: email_id if each.name.endswith("Id") else "2" for each in prompt.arguments}
        reference = {"type": "ref/prompt", "name": prompt.name}
        sound += [("prompts/get", {"name": prompt.name, "arguments": given})]
        sound += [("completion/complete", {"ref": reference, "argument": {"name": n, "value": "ex"}}) for n in given]
    return sound + [(method, {"cursor": "a"}) for method in HANDLERS if method not in dict(sound)]


def framed(version, method, params):
    headers = {"MCP-Protocol-Version": version, "Accept": "application/json, text/event-stream"}
    if version == MODERN:
        meta = {"protocolVersion": version, "clientCapabilities": CAPABILITIES}
        params = params | {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
        headers |= {"Mcp-Method": method, "Mcp-Name": as_header(str(params.get("name", params.get("uri", ""))))}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


def as_header(text):
    """WSGI gives a header's bytes as Latin-1."""
    return " ".join(text.encode(errors="surrogatepass").decode("latin-1").splitlines())


@pytest.mark.parametrize("version", ["2025-03-26", *VERSIONS])
def test_no_message_breaks_the_view(owner, requests, version):
    agent = owner.agent(*EVERY_SCOPE)

    def vary(random):
        method, params = random.choice(requests)
        place = random.choice(["params", "params", "message", "header"])
        changed = mangle_json(random, params, WORDS) if place == "params" else params
        message, headers = framed(version, method, changed if isinstance(changed, dict) else params)
        if place == "header":
            headers |= {"Origin": "http://localhost:8000", "Authorization": f"Bearer {agent.token}", "User-Agent": "a"}
            name = random.choice(list(headers))
            headers[name] = as_header(mangle(random, [headers[name]]))
        return mangle_json(random, message, WORDS) if place == "message" else message, headers

    def check(drawn):
        with taken_back():
            assert "internal_error" not in json.dumps(rpc(agent, *drawn).get("error"))

    search(randoms.map(vary), check, 100)


@pytest.mark.parametrize("path", ["/api/mcp", "/api/mail/send"])
def test_no_bytes_break_the_reading_of_a_body(owner, sender, fence, application, path):
    agent, message = owner.agent(), framed(MODERN, "tools/call", {"name": "whoami"})[0]
    fence.close()

    def check(drawn):
        body, content_type = drawn
        with taken_back():
            headers = {"Authorization": f"Bearer {agent.token}", "Content-Type": as_header(content_type)}
            assert Client(application).post(f"{path}?body=%ff", data=body, headers=headers).status_code < 500

    types = st.sampled_from(CONTENT_TYPES) | mangled(*CONTENT_TYPES)
    bodies = mangled_bytes(json.dumps(message if "mcp" in path else MAIL | {"confidence": 1}))
    search(st.tuples(bodies, types), check, 100)
