import asyncio
import threading

import pytest
from django.db import connections
from django.utils.module_loading import import_string
from mcp import MCPError
from starlette.responses import HTMLResponse, RedirectResponse

from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.catalog.errors import Refusal
from outbox import execution
from outbox.integrations.connectors.models import Connector
from outbox.integrations.connectors.upstream import pool, sessions
from tests.cast import pass_time, work
from tests.lab.background import eventually
from tests.outbox.integrations.connectors.servers import text

both_eras = pytest.mark.parametrize("upstream", ["modern", "legacy"], indirect=True)


@pytest.fixture
def later(agent):
    def later(action):
        pass_time(minutes=5)
        work()
        return agent.call("get_action", actionId=action["id"])

    return later


@both_eras
@pytest.mark.parametrize("has_session", [False, True])
def test_a_call_to_a_server_that_is_down_is_made_once_it_is_back(connector, upstream, allow, run, later, has_session):
    allow(connector, "count_notes")
    if has_session:
        run("count_notes")
    upstream.calls.clear()
    upstream.stop()
    waiting = run("count_notes")
    assert (waiting["status"], waiting["error"]["code"]) == ("approved", "connection_failed")
    assert "refused the connection" in waiting["error"]["message"]
    upstream.start()
    assert (later(waiting)["status"], len(upstream.calls)) == ("succeeded", 1)


@both_eras
def test_a_restart_of_the_server_goes_unnoticed(connector, upstream, allow, run):
    allow(connector, "count_notes")
    run("count_notes")
    upstream.stop()
    upstream.start()
    assert (run("count_notes")["status"], len(upstream.calls)) == ("succeeded", 2)


@both_eras
def test_a_call_that_hangs_is_unknown_and_not_repeated(connect, upstream, run, later, monkeypatch):
    upstream.offer("hang", answer=lambda context: asyncio.Event().wait())
    connect(upstream.url)
    with monkeypatch.context() as patch:
        patch.setattr(sessions, "CALL_SECONDS", 0.3)
        action = run("hang")
    assert (action["status"], later(action)["status"]) == ("unknown", "unknown")
    assert "did not answer in time" in action["error"]["message"]
    assert run("count_notes")["status"] == "succeeded"
    assert upstream.methods().count("tools/call") == 2


@pytest.mark.parametrize(("method", "limit"), [("server/discover", "OPEN_SECONDS"), ("tools/list", "LIST_SECONDS")])
def test_a_server_that_hangs_before_the_call_is_tried_again(
    connector, upstream, run, later, monkeypatch, method, limit
):
    upstream.faults[method] = "hang"
    with monkeypatch.context() as patch:
        patch.setattr(sessions, limit, 0.3)
        waiting = run("count_notes")
    assert (waiting["status"], upstream.calls) == ("approved", [])
    upstream.faults.clear()
    assert later(waiting)["status"] == "succeeded"


@both_eras
@pytest.mark.parametrize("fault", ["drop", 500, 504, 202])
def test_a_call_whose_answer_is_lost_is_unknown_and_not_repeated(connector, upstream, run, later, fault):
    upstream.faults["tools/call"] = fault
    action = run("count_notes")
    upstream.faults.clear()
    assert (action["status"], later(action)["status"]) == ("unknown", "unknown")
    assert upstream.methods().count("tools/call") == 1


@both_eras
@pytest.mark.parametrize("status", [400, 404])
def test_a_status_that_could_mean_a_lost_session_repeats_no_call_while_it_lives(
    connector, upstream, run, later, status
):
    upstream.faults["tools/call"] = status
    action = run("count_notes")
    assert (later(action)["status"], upstream.methods().count("tools/call")) == ("failed", 1)


@pytest.mark.parametrize(("status", "outcome"), [(429, "approved"), (403, "failed"), (413, "failed")])
def test_a_call_that_was_turned_away_did_not_run(connector, upstream, run, status, outcome):
    upstream.faults["tools/call"] = status
    action = run("count_notes")
    assert action["status"] == outcome
    assert f"HTTP {status}" in action["error"]["message"]


@both_eras
def test_errors_of_the_tool_fail_the_action_with_its_words(connect, upstream, run, later):
    async def refuse(context):
        raise MCPError(-32602, "No such notebook")

    upstream.offer("fail", answer=text("The notebook is full.", isError=True))
    upstream.offer("refuse", answer=refuse)
    connect(upstream.url)
    failed, refused = run("fail"), run("refuse")
    assert (failed["status"], failed["error"]["code"]) == ("failed", "tool_error")
    assert failed["result"]["text"] == "The notebook is full."
    assert "No such notebook" in refused["error"]["message"]
    assert (later(refused)["status"], len(upstream.calls)) == ("failed", 2)


@pytest.mark.parametrize("options", [{"json_response": True}, {"era": "legacy"}], ids=["json", "event stream"])
def test_an_answer_past_the_limit_is_cut_off(connect, make_upstream, run, options):
    upstream = make_upstream(**options)
    upstream.offer("flood", answer=text("x" * (sessions.MAX_ANSWER_BYTES + 1)))
    connect(upstream.url)
    action = run("flood")
    assert (action["status"], action["error"]["code"]) == ("unknown", "too_large")
    assert "10,000,000 bytes" in action["error"]["message"]
    assert run("count_notes")["status"] == "succeeded"


@pytest.mark.parametrize(("count", "page_size"), [(sessions.MOST_TOOLS, 400), (0, 0)], ids=["too many", "endless"])
def test_a_list_of_tools_past_the_limit_is_refused(connect, upstream, count, page_size):
    for number in range(count):
        upstream.offer(f"tool{number}")
    upstream.page_size = page_size
    with pytest.raises(Refusal, match="1,000 tools"):
        connect(upstream.url)


def test_a_token_that_stops_working_is_reported_and_calls_wait(connect, upstream, agent, run, later):
    connector = connect(upstream.url, "first-token")
    upstream.required_header = ("authorization", "Bearer second-token")
    waiting = run("count_notes")
    assert (waiting["status"], waiting["error"]["code"]) == ("approved", "auth_failed")
    assert "does not accept the login" in agent.call("list_connectors")["items"][0]["problem"]
    upstream.requests.clear()
    assert (later(waiting)["status"], upstream.requests) == ("approved", [])
    assert str(connector.id) in agent.call("list_connectors")["items"][0]["hint"]


def test_the_checkup_passes_while_the_server_lists_its_tools(connector, upstream):
    checkup = import_string(ACCOUNT_KINDS["connectors"].checkup)
    assert list(checkup(connector)) == [("MCP tools", True)]
    upstream.faults["tools/list"] = 503
    with pytest.raises(Refusal, match="HTTP 503"):
        list(checkup(connector))


def test_a_web_page_is_not_taken_for_a_server(connect, upstream):
    upstream.documents["/home"] = HTMLResponse("<h1>Welcome</h1>")
    with pytest.raises(Refusal, match="text/html"):
        connect(upstream.url.replace("/mcp", "/home"))
    with pytest.raises(Refusal, match=r"HTTP 404.*Streamable HTTP address"):
        connect(upstream.url.replace("/mcp", "/nothing"))
    assert not Connector.objects.exists()


@pytest.mark.promise(12)
def test_the_address_guard_holds_when_adding_and_at_each_call(connect, connector, upstream, run, settings):
    settings.PRIVATE_HOSTS = []
    upstream.requests.clear()
    with pytest.raises(Refusal, match="IRONBRAIN_PRIVATE_HOSTS"):
        connect(upstream.url)
    assert "private network" in run("count_notes")["error"]["message"]
    assert upstream.requests == []


@pytest.mark.promise(10)
def test_a_redirect_does_not_take_the_token_to_another_server(connect, upstream, make_upstream):
    other = make_upstream()
    upstream.documents["/mcp"] = RedirectResponse(other.url)
    with pytest.raises(Refusal, match="not followed"):
        connect(upstream.url, "the-token")
    assert other.requests == []


def test_a_server_that_hangs_does_not_take_all_the_workers(
    transactional_db, connect, upstream, agent, allow, monkeypatch
):
    released = threading.Event()

    async def wait(context):
        await asyncio.to_thread(released.wait, 60)
        return text("At last.")

    def worker(action):
        execution.run(action["id"])
        connections.close_all()

    upstream.offer("wait", answer=wait)
    allow(connect(upstream.url), "wait")
    monkeypatch.setattr(pool, "PATIENCE_SECONDS", 0)
    *actions, extra = [agent.call("enqueue_mcp_tool", tool="wait") for _ in range(pool.MOST_AT_ONCE + 1)]
    upstream.requests.clear()
    threads = [threading.Thread(target=worker, args=[action]) for action in actions]
    for thread in threads:
        thread.start()
    eventually(lambda: len(upstream.calls) == len(actions))
    execution.run(extra["id"])
    released.set()
    for thread in threads:
        thread.join()
    assert "busy" in agent.call("get_action", actionId=extra["id"])["error"]["message"]
    assert {agent.call("get_action", actionId=action["id"])["status"] for action in actions} == {"succeeded"}
    assert upstream.methods().count("server/discover") == 1


@pytest.mark.parametrize("upstream", ["legacy"], indirect=True)
def test_an_idle_session_is_ended(connector, upstream, run, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.05)
    run("count_notes")
    eventually(lambda: upstream.endings == 2)
    assert run("count_notes")["status"] == "succeeded"
