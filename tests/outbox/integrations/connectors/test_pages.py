import pytest

from outbox.integrations.connectors.models import Connector
from tests.outbox.integrations.connectors.browsing import page_of, submit, submit_shown, tool_page, words

NEW = "/connections/connectors/new"
SECRET = "marker-secret-7Qx"


def add(member, **typed):
    return submit(member.browser(csrf=True), NEW, "main form", {"name": "Notes", **typed})


def test_a_person_adds_a_connector_and_sees_its_tools(owner, upstream):
    upstream.required_header = ("authorization", f"Bearer {SECRET}")
    assert "needs a token" in words(add(owner, url=upstream.url))
    assert "does not accept the login" in words(add(owner, url=upstream.url, secret="wrong"))
    assert not Connector.objects.exists()
    page = add(owner, url=upstream.url, secret=SECRET)
    assert "Notes is connected" in words(page)
    assert "add_note Adds a note." in words(page)
    assert "count_notes Says it only reads" in words(page)
    assert SECRET not in page.text
    assert "Notes" in words(owner.browser().get("/connections"))


@pytest.mark.promise(4)
def test_a_token_is_not_sent_without_encryption(owner, settings):
    settings.PRIVATE_HOSTS = ["notes.test"]
    assert "only sent with encryption" in words(add(owner, url="http://notes.test/mcp", secret=SECRET))


def test_a_person_chooses_tools_and_modes(owner, agent, connector):
    count_notes = connector.tools.get(name="count_notes")
    waiting = agent.call("enqueue_mcp_tool", tool="add_note", arguments={"title": "Milk"})
    choices = {"offered": [count_notes.id], f"mode-{count_notes.id}": "AllowAlways"}
    browser = owner.browser(csrf=True)
    trial = submit(browser, page_of(connector), "#tools", choices)
    assert "What it would have done to the last 30 days" in words(trial)
    assert [tool["hitlMode"] for tool in agent.call("list_connector_tools")["items"]] == ["Ask", "Ask"]
    submit_shown(browser, trial, "#trial")
    tools = agent.call("list_connector_tools")["items"]
    assert [(tool["name"], tool["hitlMode"]) for tool in tools] == [("count_notes", "AllowAlways")]
    assert agent.refused("enqueue_mcp_tool", tool="add_note", arguments={"title": "Milk"})["code"] == "not_found"
    assert owner.carry_out(waiting).status == "failed"

    typed = {"is_offered": "on", "mode": "AllowAuto", "threshold": "0.95"}
    trial = submit(browser, tool_page(connector, "add_note"), "main form", typed)
    assert "It applies to 1 action." in words(trial)
    submit_shown(browser, trial, "#trial")
    submit(owner.browser(), page_of(connector), "#tools")
    tools = agent.call("list_connector_tools")["items"]
    assert [(t["hitlMode"], t.get("confidenceThreshold")) for t in tools] == [
        ("AllowAuto", 0.95),
        ("AllowAlways", None),
    ]


def test_saving_one_page_of_many_tools_leaves_the_others(
    owner, agent, connect, upstream, django_assert_max_num_queries
):
    for number in range(598):
        upstream.offer(f"tool{number}")
    connector, browser = connect(upstream.url), owner.browser()
    with django_assert_max_num_queries(20):
        assert "101 to 200 of 600" in words(browser.get(f"{page_of(connector)}?page=2"))
    assert "101 to 200" in words(submit(browser, f"{page_of(connector)}?page=2", "#tools", {"offered": []}))
    submit(browser, f"{page_of(connector)}?q=count", "#tools", {"offered": []})
    assert agent.call("list_connector_tools")["totalCount"] == 499


def test_the_test_names_the_cause_and_can_clear_a_problem(owner, connect, upstream):
    connector = connect(upstream.url, SECRET)
    upstream.required_header = ("authorization", "Bearer another")
    assert "Calls wait" in words(submit(owner.browser(), page_of(connector), "form[action$=test]"))
    upstream.required_header = None
    assert "Notes answers" in words(submit(owner.browser(), page_of(connector), "form[action$=test]"))
    assert Connector.objects.get().problem == ""


@pytest.mark.promise(10)
def test_settings_keep_the_secret_for_the_same_address_only(owner, connect, upstream, make_upstream):
    connector, other = connect(upstream.url, SECRET), make_upstream()

    def save(**typed):
        shown = words(submit(owner.browser(), page_of(connector), "#settings", typed))
        stored = Connector.objects.get()
        return stored.name, stored.url, stored.secret, stored.problem, "Saved." in shown

    assert save(name="Diary") == ("Diary", upstream.url, SECRET, "", True)
    other.required_header = upstream.required_header = ("authorization", f"Bearer {SECRET}")
    assert save(secret="mistyped") == save(url=other.url) == ("Diary", upstream.url, SECRET, "", False)
    assert SECRET not in str(other.requests)
    other.required_header = None
    assert save(url=other.url) == ("Diary", other.url, "", "", True)
    assert save(secret="another") == ("Diary", other.url, "another", "", True)
    assert save(forget="on") == ("Diary", other.url, "", "", True)


@pytest.mark.promise(8)
def test_only_the_owner_in_person_reaches_the_pages(owner, teammate, outsider, manager, connector):
    teammate.given(connector, "approver")
    page, tool = page_of(connector), tool_page(connector, "add_note")
    for path in (page, f"{page}/test", f"{page}/sign-in", f"{page}/tools", tool, f"{tool}/accept"):
        assert [member.browser().post(path).status_code for member in (teammate, outsider)] == [404, 404]
        assert owner.browser(csrf=True).post(path).status_code == manager.http.post(path).status_code == 403
        assert owner.browser().post(path).status_code in (200, 302)


def test_a_viewer_cannot_add(teammate):
    teammate.membership.role = "viewer"
    teammate.membership.save()
    assert teammate.browser().get(NEW).status_code == 403


def test_the_admin_shows_neither_url_nor_secret_nor_definition(owner, connect, upstream):
    connector = connect(f"{upstream.url}?key={SECRET}", SECRET)
    owner.person.is_staff = owner.person.is_superuser = True
    owner.person.save()
    tool = connector.tools.get(name="add_note")
    for path in ("connector/", f"connector/{connector.id}/change/", "tool/?q=note", f"tool/{tool.id}/change/"):
        page = owner.browser().get(f"/admin/connectors/{path}").text
        assert "Notes" in page
        assert not any(hidden in page for hidden in (SECRET, connector.sealed_url, "Adds a note"))
