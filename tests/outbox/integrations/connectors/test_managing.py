import pytest

from outbox.integrations.connectors.models import Connector
from outbox.models import Action, Revision
from tests.outbox.integrations.connectors.browsing import confirm_on_page, edit_on_page, words

SECRET = "marker-secret-7Qx"
MANAGING = {"add_connector", "update_connector", "remove_connector", "refresh_connector"}


def report(agent, action):
    return agent.call("get_action", actionId=action["id"])


def test_managing_needs_its_scope(agent, manager, connect, upstream):
    assert MANAGING & set(manager.tools()) == {"add_connector"}
    connect(upstream.url)
    assert set(manager.tools()) >= MANAGING
    assert not MANAGING & set(agent.tools())
    assert agent.refused("remove_connector", connectorId="Notes")["code"] == "forbidden"


@pytest.mark.promise(10)
@pytest.mark.parametrize(
    ("header", "sent"), [("", ("authorization", f"Bearer {SECRET}")), ("X-Key", ("x-key", SECRET))]
)
def test_an_added_connector_waits_and_the_person_enters_its_secret(owner, upstream, run, transport, header, sent):
    manager, upstream.required_header = owner.agent("connectors:manage", transport=transport), sent
    owner.set_mode("add_connector", "AllowAlways")
    action = manager.call("add_connector", name="Notes", url=upstream.url, header=header)
    assert upstream.url in words(owner.browser().get(f"/outbox/{action['id']}"))
    assert (action["status"], upstream.requests, Connector.objects.count()) == ("pending_freigabe", [], 0)

    confirm_on_page(owner, action, secret=SECRET)
    done = report(manager, action)
    assert done["result"] == {"connectorId": str(Connector.objects.get().id), "toolCount": 2}
    assert run("count_notes")["status"] == "succeeded"
    assert SECRET not in str([done, list(Revision.objects.values()), list(Action.objects.values())])
    assert not Action.objects.exclude(sealed_secret="").exists()


def test_a_wrong_token_fails_at_once_and_adds_nothing(owner, manager, upstream):
    upstream.required_header = ("authorization", f"Bearer {SECRET}")
    action = manager.call("add_connector", name="Notes", url=upstream.url)
    assert "special character" in words(confirm_on_page(owner, action, secret="tökén"))
    confirm_on_page(owner, action, secret="wrong")
    assert (report(manager, action)["status"], Connector.objects.count()) == ("failed", 0)


@pytest.mark.parametrize(
    "arguments",
    [
        {"url": "npx -y some-server"},
        {"url": "stdio:///bin/sh"},
        {"url": "file:///bin/sh"},
        {"url": "http://mcp.example.test/"},
        {"url": "https://user:password@mcp.example.test/"},
        {"url": "https://mcp.example.test:99999/"},
        {"command": "/bin/sh"},
        {"localName": "files"},
        {"token": SECRET},
        {"header": "Host"},
        {"header": "X: 1\r\nY"},
        {"name": " "},
    ],
    ids=str,
)
def test_an_agent_names_no_program_secret_or_unsafe_address(manager, arguments):
    error = manager.refused("add_connector", **{"name": "Notes", "url": "https://mcp.example.test/"} | arguments)
    assert (error["code"], Action.objects.count()) == ("invalid_arguments", 0)


def test_a_look_alike_host_is_shown_as_it_is_spelled(owner, manager):
    action = manager.call("add_connector", name="Notes", url=" MCP.exаmple.test/mcp ")
    assert "https://mcp.xn--exmple-4nf.test/mcp" in words(owner.browser().get(f"/outbox/{action['id']}"))


def test_a_key_that_the_person_puts_in_the_url_is_not_reported(owner, manager, upstream):
    action = manager.call("add_connector", name="Notes", url=upstream.url)
    edit_on_page(owner, action, {"name": "Mine", "url": f"{upstream.url}?key={SECRET}"})
    owner.carry_out(action)
    assert (Connector.objects.get().name, Connector.objects.get().url) == ("Mine", f"{upstream.url}?key={SECRET}")
    assert SECRET not in str([report(manager, action), manager.call("list_connectors")])


@pytest.mark.promise(10)
def test_a_changed_url_inherits_neither_secret_nor_permission(
    owner, manager, connect, upstream, make_upstream, allow, run
):
    connector, other = connect(upstream.url, SECRET), make_upstream()
    other.tools["add_note"]["description"] = "Something else."
    allow(connector, "count_notes")
    run("count_notes")
    allow(connector, "count_notes", "Ask")
    earlier = manager.call("enqueue_mcp_tool", tool="count_notes")
    new_token = manager.call("update_connector", connectorId="Notes", askForToken=True)
    allow(connector, "count_notes")

    action = manager.call("update_connector", connectorId="Notes", url=other.url)
    assert other.requests == []
    confirm_on_page(owner, action)
    confirm_on_page(owner, new_token, secret=SECRET)
    assert report(manager, new_token)["error"]["code"] == owner.carry_out(earlier).error["code"] == "conflict"
    tools = manager.call("list_connector_tools")["items"]
    assert [(tool["hitlMode"], tool.get("held")) for tool in tools] == [("Ask", True), ("Ask", None)]
    assert (run("count_notes")["status"], len(other.calls), len(upstream.calls)) == ("succeeded", 1, 1)
    assert SECRET not in str(other.requests)
    assert Connector.objects.get().secret == ""


def test_a_new_name_keeps_the_login(owner, manager, connect, upstream, transport):
    connect(upstream.url, SECRET)
    manager = owner.agent("connectors:manage", transport=transport)
    assert "change nothing" in manager.refused("update_connector", connectorId="Notes")["message"]
    owner.carry_out(manager.call("update_connector", connectorId="Notes", name="Diary"))
    assert (Connector.objects.get().name, Connector.objects.get().secret) == ("Diary", SECRET)


def test_a_new_token_repairs_a_broken_login(owner, manager, connect, upstream, run):
    connect(upstream.url, "expired-token")
    upstream.required_header = ("authorization", f"Bearer {SECRET}")
    assert run("count_notes")["error"]["code"] == manager.refused("refresh_connector", connectorId="Notes")["code"]
    action = manager.call("update_connector", connectorId="Notes", askForToken=True)
    assert "required" in words(confirm_on_page(owner, action))
    confirm_on_page(owner, action, secret=SECRET)
    assert run("count_notes")["status"] == "succeeded"


def test_removing_waits_and_ends_the_waiting_calls(owner, manager, connector):
    call = manager.call("enqueue_mcp_tool", tool="count_notes")
    action = manager.call("remove_connector", connectorId=str(connector.id))
    assert Connector.objects.exists()
    owner.carry_out(action)
    assert (report(manager, action)["status"], report(manager, call)["status"]) == ("succeeded", "rejected")
    assert not Connector.objects.exists()
    assert [owner.browser().get(f"/outbox/{row['id']}").status_code for row in (action, call)] == [200, 200]


@pytest.mark.parametrize("tool", sorted(MANAGING - {"add_connector"}))
def test_a_shared_connector_is_managed_only_by_its_owners_agents(teammate, connector, tool):
    teammate.given(connector, "approver")
    assert teammate.agent("connectors:manage").refused(tool, connectorId="Notes")["code"] == "forbidden"
