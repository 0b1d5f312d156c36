from datetime import timedelta

import pytest
from django.test import Client
from jsonschema import Draft202012Validator

from ironbrain.accounts.models import Agent, Membership, Person
from ironbrain.accounts.tokens import revoke_agent
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.events.models import Event
from tests.cast import path_of


def test_openapi_describes_every_operation_and_its_real_answers(owner, propose):
    document = Client().get("/api/openapi.json").json()
    described = {o["operationId"]: o for methods in document["paths"].values() for o in methods.values()}
    assert described.keys() == OPERATIONS.keys()
    agent = owner.agent(transport="rest")
    answers = {"enqueue_send_email": propose(agent)}
    answers |= {name: agent.call(name) for name in ("whoami", "list_available_actions", "list_actions")}
    for name, answer in answers.items():
        schema = described[name]["responses"]["200"]["content"]["application/json"]["schema"]
        assert list(Draft202012Validator(document | schema).iter_errors(answer)) == []
        assert not Draft202012Validator(document | schema).is_valid({})


def test_capabilities_are_the_same_over_rest_and_mcp(propose):
    assert propose.agent.http.get("/api/capabilities").json() == propose.agent.call("list_available_actions")


@pytest.mark.parametrize(
    ("method", "path", "status", "code"),
    [("GET", "/api/nothing", 404, "not_found"), ("DELETE", "/api/whoami", 405, "method_not_allowed")],
)
def test_a_wrong_route_gets_a_structured_error(owner, method, path, status, code):
    response = owner.agent().http.generic(method, path, headers={"Accept": "text/html"})
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)


@pytest.mark.promise(9)
@pytest.mark.parametrize(
    "invalidate",
    [
        lambda owner, row: revoke_agent(owner.caller, row),
        lambda owner, row: Agent.objects.update(expires_at=row.created_at - timedelta(seconds=1)),
        lambda owner, row: Person.objects.update(is_active=False),
        lambda owner, row: Membership.objects.all().delete(),
    ],
    ids=["revoked", "expired", "person deactivated", "person removed"],
)
def test_a_token_stops_working_at_once(owner, transport, invalidate):
    agent = owner.agent(transport=transport)
    assert agent.call("whoami")["user"]["email"] == owner.person.email
    invalidate(owner, agent.row)
    assert agent.refused("whoami")["code"] == "unauthenticated"
    assert agent.response.status_code == 401
    assert agent.response["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.promise(9)
@pytest.mark.parametrize("audience", ["mcp", "api"])
def test_a_token_made_for_one_interface_fails_on_the_other(owner, transport, audience):
    answer = owner.agent(transport=transport, audience=audience).attempt("whoami")
    assert ("authenticated" in answer) == ((transport == "mcp") == (audience == "mcp"))


def test_only_a_tokens_hash_is_stored_and_its_use_is_noted(owner):
    agent = owner.agent()
    agent.call("whoami")
    (row,) = Agent.objects.values()
    assert agent.token not in str(row) + str(list(Event.objects.values()))
    assert row["last_used_at"]


def test_a_session_proposes_nothing_and_is_not_accepted_by_mcp(owner, sender):
    browser = owner.browser()
    assert browser.post(path_of("enqueue_send_email"), {}, content_type="application/json").status_code == 403
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert browser.post("/api/mcp", message, content_type="application/json").status_code == 401


@pytest.mark.promise(10)
def test_a_crash_is_logged_and_tells_the_agent_nothing(owner, transport, monkeypatch, caplog):
    monkeypatch.setattr("outbox.orientation.Policy", lambda _: {}["inner detail"])
    error = owner.agent(transport=transport).refused("whoami")
    assert error["code"] == "internal_error"
    assert "inner detail" not in str(error)
    assert "inner detail" in caplog.text
