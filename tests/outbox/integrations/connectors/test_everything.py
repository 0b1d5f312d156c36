"""The protocol's reference server, over HTTP and as a local program."""

import json
import sys
from base64 import b64decode

import pytest
from django.core.management import CommandError, call_command

from outbox.demo.servers import free_port
from outbox.integrations.connectors.models import Connector
from outbox.integrations.connectors.upstream import pool
from tests.outbox.integrations.connectors.browsing import page_of, submit
from tests.outbox.integrations.connectors.servers import EVERYTHING, NODE, everything

PROGRAM = """
import os
from mcp.server.mcpserver import MCPServer

server = MCPServer("Local")

@server.tool()
def greet() -> str:
    return f"Key {os.environ['SERVICE_KEY']}; sees our settings: {'IRONBRAIN_DATA_DIR' in os.environ}"

@server.tool()
def crash() -> str:
    os._exit(1)

server.run()
"""


@pytest.fixture
def add_local(owner, settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path
    monkeypatch.setattr("ironbrain.accounts.management.base.migrate", lambda: None)

    def add_local(entry, named="local"):
        (tmp_path / "connectors.json").write_text(json.dumps({"mcpServers": {"local": entry}}))
        return Connector.objects.get(id=call_command("addconnector", owner.person.email, name="Local", local=named))

    yield add_local
    for slot in pool._slots.values():
        if slot.kept:
            slot.kept.session.close()


def check_reference_tools(agent, run):
    assert agent.call("list_connector_tools", query="sum")["items"][0]["inputSchema"]["required"] == ["a", "b"]
    assert agent.refused("enqueue_mcp_tool", tool="get-sum", arguments={"a": "one"})["code"] == "invalid_arguments"
    assert run("get-sum", a=2, b=3)["result"]["text"] == "The sum of 2 and 3 is 5."
    assert "temperature" in run("get-structured-content", location="Chicago")["result"]["structuredContent"]
    assert run("get-tiny-image")["result"]["images"] == 1
    assert b64decode(agent.response.json()["result"]["content"][1]["data"]).startswith(b"\x89PNG")


def test_over_http_and_across_a_restart(agent, connect, allow, run):
    port = free_port()
    with everything(port) as url:
        allow(connect(url), "echo")
        check_reference_tools(agent, run)
    with everything(port):
        assert run("echo", message="again")["result"]["text"] == "Echo: again"


def test_as_a_local_program(agent, add_local, run):
    add_local({"command": str(NODE), "args": [str(EVERYTHING), "stdio"]})
    check_reference_tools(agent, run)


@pytest.mark.promise(10)
def test_a_local_program_gets_only_its_own_secrets_and_is_restarted(owner, manager, add_local, run, upstream):
    connector = add_local({"command": sys.executable, "args": ["-c", PROGRAM], "env": {"SERVICE_KEY": "marker-7Qx"}})
    assert run("crash")["status"] == "unknown"
    assert run("greet")["result"]["text"] == "Key [secret]; sees our settings: False"

    assert "operator" in manager.refused("update_connector", connectorId="Local", url=upstream.url)["message"]
    typed = {"name": "Mine", "url": upstream.url, "local_name": "other"}
    submit(owner.browser(), page_of(connector), "#settings", typed)
    assert Connector.objects.values_list("name", "local_name", "sealed_url").get() == ("Mine", "local", "")


@pytest.mark.parametrize(
    ("entry", "named", "cause"),
    [
        ({"command": "/nonexistent/server"}, "local", "could not be started"),
        ({"command": sys.executable, "args": ["-c", ""]}, "local", "broke off"),
        ({"args": []}, "local", "mcpServers.local.command"),
        ({"command": "true"}, "other", "no server named other"),
    ],
)
def test_a_bad_entry_is_named(add_local, entry, named, cause):
    with pytest.raises(CommandError, match=cause):
        add_local(entry, named)
    assert not Connector.objects.exists()
