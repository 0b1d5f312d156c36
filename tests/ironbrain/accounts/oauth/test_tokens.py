from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone
from oauth2_provider.models import AccessToken, Grant, RefreshToken

from ironbrain.accounts.models import Agent, Membership, Person
from tests.ironbrain.accounts.oauth.flow import Flow, answer_of, call, call_rest

pytestmark = pytest.mark.promise(9)
PUBLIC = "http://localhost:8000"


@pytest.fixture
def flow(signed_in):
    return Flow(signed_in)


@pytest.mark.parametrize(
    ("resource", "on_mcp", "on_rest"),
    [
        (f"{PUBLIC}/api/mcp", 200, 401),
        (f"{PUBLIC}/mcp/", 200, 401),
        ("HTTP://LOCALHOST:8000/api/mcp", 200, 401),
        ("http://127.0.0.1:8000/api/mcp", 200, 401),
        (None, 200, 401),
        (f"{PUBLIC}/api", 401, 200),
    ],
)
def test_a_token_works_only_for_its_resource(flow, resource, on_mcp, on_rest):
    code = answer_of(flow.allow(resource=resource))["code"]

    token = flow.refresh(flow.exchange(code, resource=resource).json(), resource=resource).json()["access_token"]

    assert (call(token).status_code, call_rest(token).status_code) == (on_mcp, on_rest)


@pytest.mark.parametrize(
    "resource",
    [
        "https://other.example/api/mcp",
        "http://localhost:8001/api/mcp",
        "http://localhost:80000/api/mcp",
        f"{PUBLIC}/api/mcp/more",
        PUBLIC,
        [f"{PUBLIC}/api/mcp", f"{PUBLIC}/api"],
    ],
)
def test_no_code_is_issued_for_another_resource(flow, resource):
    assert answer_of(flow.allow(resource=resource))["error"] == "invalid_target"
    assert not Agent.objects.filter(kind="oauth").exists()


@pytest.mark.parametrize("resource", [f"{PUBLIC}/api", "https://other.example/api/mcp"])
def test_the_resource_cannot_be_changed_after_consent(flow, resource):
    code = answer_of(flow.allow())["code"]

    assert flow.exchange(code, resource=resource).json()["error"] == "invalid_target"
    assert flow.refresh(flow.exchange(code).json(), resource=resource).json()["error"] == "invalid_target"


def test_tokens_end_when_the_public_url_changes(flow, settings):
    tokens = flow.tokens()
    settings.PUBLIC_URL = "https://moved.example"

    assert call(tokens["access_token"]).status_code == 401
    assert flow.refresh(tokens).json()["error"] == "invalid_grant"


@pytest.mark.parametrize(
    "change", [{"code_verifier": "w" * 50}, {"code_verifier": None}, {"redirect_uri": "https://client.example/other"}]
)
def test_a_code_needs_its_verifier_and_redirect_uri(flow, change):
    code = answer_of(flow.allow())["code"]

    assert flow.exchange(code, **change).status_code == 400
    assert flow.exchange(code).status_code == 200


def test_a_code_works_once_for_its_own_client_and_not_for_long(flow, signed_in):
    code, late = (answer_of(flow.allow())["code"] for _ in range(2))

    assert Flow(signed_in).exchange(code).json()["error"] == "invalid_grant"
    assert [flow.exchange(code).status_code for _ in range(2)] == [200, 400]
    Grant.objects.update(expires=timezone.now())
    assert flow.exchange(late).json()["error"] == "invalid_grant"


def test_an_expired_token_is_refused_and_its_refresh_continues_the_same_agent(flow):
    tokens = flow.tokens(scope="mail:write")
    AccessToken.objects.update(expires=timezone.now())

    assert call(tokens["access_token"]).status_code == 401
    assert call(flow.refresh(tokens).json()["access_token"]).status_code == 200
    assert Agent.objects.get(kind="oauth").last_used_at


def test_a_paused_agent_is_refused_and_keeps_its_login(flow):
    tokens = flow.tokens()
    Agent.objects.update(paused=True)

    token = flow.refresh(tokens).json()["access_token"]

    assert call(token).json()["result"]["structuredContent"]["error"]["code"] == "paused"
    Agent.objects.update(paused=False)
    assert call(token).json()["result"]["structuredContent"]["authenticated"]


def test_a_login_that_was_idle_for_90_days_has_ended(flow):
    tokens = flow.tokens()
    AccessToken.objects.update(expires=timezone.now() - timedelta(days=91))

    assert flow.refresh(tokens).json()["error"] == "invalid_grant"


def test_replaying_a_refresh_token_ends_that_login_and_no_other(flow):
    first, other = flow.tokens(), flow.tokens()
    second = flow.refresh(first).json()
    assert [call(tokens["access_token"]).status_code for tokens in (first, second)] == [401, 200]

    assert flow.refresh(first).json()["error"] == "invalid_grant"

    assert call(second["access_token"]).status_code == 401
    assert flow.refresh(second).json()["error"] == "invalid_grant"
    assert call(other["access_token"]).status_code == 200


def test_of_parallel_refreshes_one_succeeds(transactional_db, flow):
    tokens = flow.tokens()

    def refresh(_):
        try:
            return flow.refresh(tokens).status_code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(refresh, range(4))) == [200, 400, 400, 400]


def test_a_refresh_keeps_the_granted_scopes_whatever_it_asks_for(flow):
    tokens = flow.tokens({"access": "read"}, scope="mail:write")

    assert flow.refresh(tokens, scope="mail:write offline_access").json()["scope"] == "mail"


def test_a_refresh_token_is_no_bearer_token_and_no_good_to_another_client(flow, signed_in):
    tokens = flow.tokens()

    assert call(tokens["refresh_token"]).status_code == 401
    assert Flow(signed_in).refresh(tokens).json()["error"] == "invalid_grant"


@pytest.mark.parametrize(
    "end",
    [
        lambda flow, tokens: flow.browser.post(f"/agents/{Agent.objects.get(kind='oauth').id}/revoke"),
        lambda flow, tokens: flow.post("/oauth/revoke", token=tokens["refresh_token"]),
        lambda flow, tokens: Membership.objects.all().delete(),
        lambda flow, tokens: Person.objects.update(is_active=False),
    ],
    ids=["revoked by the person", "revoked by the client", "member removed", "person deactivated"],
)
def test_access_ends_at_once(flow, end):
    tokens = flow.tokens()
    assert call(tokens["access_token"]).status_code == 200

    end(flow, tokens)

    assert call(tokens["access_token"]).status_code == 401
    assert flow.refresh(tokens).json()["error"] == "invalid_grant"


def test_a_token_is_refused_from_a_foreign_origin_and_in_the_query(flow, client):
    token = flow.tokens()["access_token"]

    assert call(token, headers={"Origin": PUBLIC}).status_code == 200
    assert call(token, headers={"Origin": "https://other.example"}).status_code == 403
    assert client.post(f"/api/mcp?access_token={token}", {}, content_type="application/json").status_code == 401


def test_only_hashes_of_tokens_are_stored(flow):
    tokens = flow.tokens()

    stored = str([*AccessToken.objects.values(), *RefreshToken.objects.values()])
    assert tokens["access_token"] not in stored
    assert tokens["refresh_token"] not in stored


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"grant_type": "authorization_code"},
        {"grant_type": "authorization_code", "code": "a\0b"},
        {"grant_type": "authorization_code", "code": "ü", "client_id": None},
        {"grant_type": "refresh_token", "refresh_token": "x", "client": "x", "authorization": "x"},
    ],
)
def test_a_malformed_token_request_gets_an_oauth_error(flow, form):
    response = flow.post("/oauth/token/", **form)

    assert response.status_code in (400, 401)
    assert response.json()["error"]


def test_a_client_id_that_no_database_can_hold_is_unknown(db, client):
    headers = {"Authorization": f"Basic {b64encode(b'a%00b:secret').decode()}"}

    response = client.post("/oauth/token", {"grant_type": "refresh_token", "refresh_token": "x"}, headers=headers)

    assert (response.status_code, response.json()["error"]) == (401, "invalid_client")
