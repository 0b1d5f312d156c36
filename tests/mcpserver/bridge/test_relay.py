import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from mcp.shared import inbound
from mcp_types import version

from mcpserver.bridge import protocol
from tests.lab.environment import AUTHORITY, CHECKOUT
from tests.mcpserver.bridge.desktop import Desktop
from tests.mcpserver.eras import MAIL
from tests.mcpserver.sdk import ERAS, connected

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("get_action", "confirm_action")]


@contextmanager
def scripted(status=200, body=None, tls=False, hangs=(), healthy=False):
    """A platform, or the proxy in front of it, with a fault."""
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if healthy:
                self.answer(200, b"ok")
                released.set()
            released.wait()

        def do_POST(self):
            if json.loads(self.rfile.read(int(self.headers["Content-Length"])))["method"] in hangs:
                released.wait()
            self.answer(status, body or json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}}).encode())

        def answer(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = AUTHORITY.server_context().wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with Desktop(f"http{'s' * tls}://127.0.0.1:{server.server_port}") as desktop:
            desktop.environment["IRONBRAIN_ACCESS_TOKEN"] = "ibp_token"
            desktop.stop_platform = lambda: (server.shutdown(), server.server_close())
            yield desktop
        released.set()
        server.shutdown()


@pytest.mark.parametrize("era", ERAS)
def test_the_official_client_gets_over_stdio_what_it_gets_over_http(desktop, platform, era):
    over_http = platform.mcp(platform.token).request("tools/list")["tools"]

    with connected(desktop.stdio(IRONBRAIN_ACCESS_TOKEN=platform.token), mode=era) as client:
        tools = client.list_tools().tools
        action = client.call_tool("enqueue_send_email", MAIL).structured_content
        resource = client.read_resource(f"ironbrain://outbox/actions/{action['id']}")
        me = client.call_tool("whoami").structured_content

    assert [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools] == over_http
    assert json.loads(resource.contents[0].text)["status"] == "pending_freigabe"
    assert "personal token" in json.dumps(me)


def test_a_waiting_call_holds_up_no_other(desktop, platform):
    bridge = desktop.start(IRONBRAIN_ACCESS_TOKEN=platform.token).initialize()
    action = {"actionId": bridge.call("enqueue_send_email", **MAIL)["id"]}

    waiting = bridge.send("tools/call", name="get_action", arguments=action | {"waitSeconds": 25})
    bridge.call("reject_action", **action, reason="Not needed")

    assert waiting.get(timeout=60)["result"]["structuredContent"]["status"] == "rejected"


def test_bad_lines_are_answered_and_what_was_sent_before_the_end_is_finished(desktop, platform):
    lines = ["not json", "", "[]", '{"jsonrpc": "2.0", "method": "notifications/initialized"}']
    lines += ['{"id": 7}', '{"jsonrpc": "2.0", "id": "ä", "method": "nö"}', '{"jsonrpc":"2.0","id":0,"method":"ping"}']

    output = desktop.run(stdin="\n".join(lines), IRONBRAIN_ACCESS_TOKEN=platform.token).stdout

    replies = {(reply["id"], reply.get("error", {}).get("code")) for reply in map(json.loads, output.splitlines())}
    assert replies == {(None, -32700), (None, -32600), (7, -32600), ("ä", -32601), (0, None)}


@pytest.mark.parametrize("token", ["ibp_wrong", ""])
def test_without_a_good_personal_token_calls_say_how_to_get_one(desktop, token):
    bridge = desktop.start(IRONBRAIN_AUTH_MODE="legacy", IRONBRAIN_ACCESS_TOKEN=token).initialize()

    error = bridge.call()["error"]

    assert (error["code"], "IRONBRAIN_ACCESS_TOKEN" in error["hint"], desktop.opened) == ("auth_failed", True, [])


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("mode", ["legacy", "oauth"])
def test_with_the_platform_down_it_starts_with_the_last_tools_but_not_confirm(era, mode):
    with scripted() as desktop:
        assert desktop.start().tools() == ["get_action", "confirm_action"]
        desktop.stop_platform()

        with connected(desktop.stdio(IRONBRAIN_AUTH_MODE=mode), mode=era) as client:
            tools, result = client.list_tools().tools, client.call_tool("get_action")
            assert client.list_prompts().prompts == client.list_resources().resources == []

    assert [tool.name for tool in tools] == ["get_action"]
    assert (result.is_error, result.structured_content["error"]["code"]) == (True, "connection_failed")
    assert result.structured_content["error"]["hint"]


def test_a_silent_platform_is_given_up_on_and_a_busy_one_is_waited_for():
    with scripted(hangs=["initialize", "tools/call"]) as silent, scripted(hangs=["tools/call"], healthy=True) as busy:
        slow = busy.start().send("tools/call", name="list_emails")
        error = silent.start().initialize().call()["error"]

        assert (error["code"], "may have arrived" in error["hint"]) == ("connection_failed", True)
        assert slow.get(timeout=60)["result"] == {"tools": TOOLS}


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [
        (502, b"<h1>Bad Gateway</h1>", "connection_failed"),
        (200, b"<h1>Welcome</h1>", "connection_failed"),
        (413, b"<h1>Too Large</h1>", "too_large"),
        (429, b'{"error": {"code": "rate_limited", "message": "Slow down.", "hint": "Wait."}}', "rate_limited"),
    ],
)
def test_an_http_failure_becomes_an_error_that_an_agent_can_read(status, body, code):
    with scripted(status, body) as desktop:
        assert desktop.start().call()["error"]["code"] == code


def test_certificates_are_verified_unless_waived_for_loopback():
    with scripted(tls=True) as desktop:
        assert "CERTIFICATE_VERIFY_FAILED" in desktop.start().call()["error"]["message"]
        assert "confirm_action" in desktop.start(SSL_CERT_FILE=str(AUTHORITY.ca_file)).tools()
        assert "confirm_action" in desktop.start(IRONBRAIN_ALLOW_INSECURE_TLS="true").tools()


def test_it_starts_without_the_heavy_imports():
    script = "import sys, mcpserver.bridge.main; print(*sys.modules)"

    modules = subprocess.check_output([sys.executable, "-c", script], cwd=CHECKOUT, text=True).split()

    assert not {"django", "mcp", "mcp_types", "pydantic", "keyring", "filelock"} & set(modules)


@pytest.mark.parametrize("value", ["whoami", "Grüße", " padded ", "a\nb", "=?base64?YQ==?=", ""])
def test_what_it_knows_of_the_protocol_is_what_the_sdk_knows(value):
    assert inbound.decode_header_value(protocol.encode_header_value(value)) == value
    assert protocol.NAMED_BY == inbound.NAME_BEARING_METHODS
    assert protocol.HANDSHAKE_VERSIONS == version.HANDSHAKE_PROTOCOL_VERSIONS
    assert protocol.MODERN_VERSIONS == version.MODERN_PROTOCOL_VERSIONS
