"""JSON-RPC over HTTP, in both eras."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import httpx2
import pytest
from mcp_types import methods
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from tests.mcpserver.eras import MAIL, VERSIONS, ask

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
CLIENT = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def post(agent, body, content_type="application/json", **headers):
    return agent.http.post("/api/mcp", body, content_type=content_type, headers=headers)


@pytest.mark.parametrize(
    ("asked", "agreed"), [*((each, each) for each in HANDSHAKE_PROTOCOL_VERSIONS), ("2099-01-01", "2025-11-25")]
)
def test_initialize_agrees_on_a_version_and_opens_no_session(owner, asked, agreed):
    agent = owner.agent()

    result = agent.rpc("initialize", protocolVersion=asked, **CLIENT)["result"]

    assert result["protocolVersion"] == agreed
    assert "Begin with whoami, then list_available_actions" in result["instructions"]
    assert "Mcp-Session-Id" not in agent.response


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("tools/list", {}),
        ("tools/call", {"name": "whoami"}),
        ("tools/call", {"name": "get_action"}),
        ("resources/list", {}),
        ("resources/templates/list", {}),
        ("resources/read", {"uri": "ironbrain://capabilities"}),
        ("prompts/list", {}),
        ("prompts/get", {"name": "triage_inbox"}),
        ("completion/complete", {"ref": {"type": "ref/prompt", "name": "x"}, "argument": {"name": "y", "value": ""}}),
    ],
)
def test_every_result_is_valid_in_its_era(agent, version, method, params):
    result = ask(agent, version, method, **params)["result"]

    assert methods.serialize_server_result(method, version, result) == result


@pytest.mark.parametrize(
    "message", [{"method": "notifications/initialized"}, {"id": "offer", "result": {"action": "decline"}}]
)
def test_notifications_and_responses_are_accepted_in_silence(owner, message):
    response = post(owner.agent(), {"jsonrpc": "2.0", **message})

    assert (response.status_code, response.content) == (202, b"")


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ("{", 400, -32700),
        (json.dumps([PING]), 400, -32600),
        ("7", 400, -32600),
        (PING | {"jsonrpc": "1.0"}, 400, -32600),
        (PING | {"params": []}, 400, -32600),
        (PING | {"method": "nothing"}, 200, -32601),
        (PING | {"method": "tools/call"}, 200, -32602),
        (PING | {"method": "tools/call", "params": {"name": "set_mcp_confirm"}}, 200, -32602),
        (PING | {"method": "initialize", "params": CLIENT | {"protocolVersion": "", "capabilities": 1}}, 200, -32602),
    ],
)
def test_a_bad_message_gets_the_protocols_error(owner, body, status, code):
    response = post(owner.agent(), body)

    assert (response.status_code, response.json()["error"]["code"]) == (status, code)


def test_only_posted_json_of_a_bounded_size_is_read(owner):
    agent = owner.agent()

    assert (agent.http.get("/api/mcp").status_code, agent.http.delete("/mcp")["Allow"]) == (405, "POST")
    assert post(agent, json.dumps(PING), "text/plain").status_code == 415
    assert post(agent, PING | {"params": {"padding": "x" * 1_100_000}}).status_code == 413


def test_a_signed_in_browser_is_no_agent(owner):
    assert owner.browser().post("/api/mcp", PING, content_type="application/json").status_code == 401


@pytest.mark.parametrize("path", ["/api/mcp", "/api/mcp/", "/mcp", "/mcp/"])
@pytest.mark.parametrize("encoding", ["Transfer-Encoding:", "Transfer-Encoding: chunked"], ids=["whole", "chunked"])
def test_a_bare_curl_lists_the_tools_at_every_spelling_of_the_path(platform, path, encoding):
    headers = [f"-HAuthorization: Bearer {platform.token}", "-HContent-Type: application/json", f"-H{encoding}"]
    body = json.dumps(PING | {"method": "tools/list"})

    output = subprocess.check_output(["curl", "-s", "--noproxy", "*", *headers, "-d", body, platform.url + path])

    assert json.loads(output)["result"]["tools"][0]["name"] == "whoami"


def test_more_waiters_than_threads_starve_no_other_call(platform):
    action = {"actionId": platform.mcp(platform.token).call("enqueue_send_email", **MAIL)["id"]}
    crowd, may_wait = 24, 8
    wires = [platform.mcp(platform.token) for _ in range(crowd)]

    with ThreadPoolExecutor(crowd) as pool:
        waiters = [pool.submit(wire.call, "get_action", waitSeconds=25, **action) for wire in wires]
        list(islice(as_completed(waiters), crowd - may_wait))
        assert httpx2.get(f"{platform.url}/healthz").is_success
        platform.mcp(platform.token).call("reject_action", **action)

    assert [waiter.result()["status"] for waiter in waiters].count("rejected") == may_wait
