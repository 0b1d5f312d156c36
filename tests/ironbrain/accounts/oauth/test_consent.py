import pytest
from django.test import Client
from oauth2_provider.models import Application, Grant

from ironbrain.accounts.models import Agent, ConnectedAccount, Membership, Organization
from ironbrain.accounts.scopes import DEFAULT_SCOPES, OAUTH_SCOPES
from tests.ironbrain.accounts.oauth.flow import CALLBACK, Flow, answer_of, call, register

EVERYTHING = " ".join(OAUTH_SCOPES)


@pytest.fixture
def flow(signed_in):
    return Flow(signed_in)


def connect(membership, name):
    return ConnectedAccount.objects.create(
        organization=membership.organization, owner=membership.person, kind="mail", name=name
    )


def oauth_agents():
    return Agent.objects.filter(kind="oauth")


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        (CALLBACK, "client.example"),
        ("http://127.0.0.1:7000/cb", "a program on this device (127.0.0.1:7000)"),
        ("someapp://claude.ai/cb", "the app that opens someapp: links on this device"),
    ],
)
def test_the_page_names_the_client_as_text_and_says_where_access_goes(signed_in, uri, shown):
    client_id = register(client_name="<b>Bot</b>\u202e\n one", redirect_uris=[uri]).json()["client_id"]

    page = Flow(signed_in, client_id, uri).ask().text

    assert "<bdi>&lt;b&gt;Bot&lt;/b&gt; one</bdi>" in page
    assert f"<strong>{shown}</strong>" in page


@pytest.mark.parametrize(
    ("asked", "choices", "granted"),
    [
        (EVERYTHING, {"access": "read"}, ["mail", "calendar", "connectors", "iserv"]),
        (EVERYTHING, {"access": "draft"}, ["mail:draft", "calendar", "connectors", "iserv"]),
        (EVERYTHING, {"access": "propose", "scopes": ["outbox:confirm"]}, DEFAULT_SCOPES),
        (EVERYTHING, {"access": "custom", "scopes": ["calendar", "outbox:confirm"]}, ["calendar", "outbox:confirm"]),
        ("calendar:write admin unknown", {"access": "propose"}, ["calendar:write"]),
        ("openid ironbrain.api offline_access", {"access": "propose"}, DEFAULT_SCOPES),
        (None, {"access": "propose"}, DEFAULT_SCOPES),
    ],
)
def test_the_person_decides_the_access(flow, asked, choices, granted):
    tokens = flow.tokens(choices, scope=asked)

    assert tokens["scope"].split() == oauth_agents().get().scopes == granted
    assert tokens["refresh_token"]


def test_read_only_access_cannot_propose(flow):
    token = flow.tokens({"access": "read"})["access_token"]

    assert call(token, tool="enqueue_send_email").json()["result"]["structuredContent"]["error"]["code"] == "forbidden"


@pytest.mark.parametrize("scopes", [["admin"], ["mail:write"], []])
def test_nothing_beyond_what_was_asked_for_can_be_granted(flow, scopes):
    response = flow.allow({"access": "custom", "scopes": scopes}, scope="mail admin")

    assert "errorlist" in response.text
    assert not oauth_agents().exists()


def test_asking_only_for_admin_is_refused(flow):
    assert answer_of(flow.allow(scope="admin"))["error"] == "invalid_scope"


@pytest.mark.promise(9)
@pytest.mark.parametrize("uri", [CALLBACK, "someapp://localhost/cb"])
@pytest.mark.parametrize("fault", [{"scope": "admin"}, {"response_type": "token"}, {"code_challenge": None}])
def test_a_faulty_link_does_not_carry_the_person_off_to_a_strangers_address(signed_in, uri, fault):
    response = Flow(signed_in, redirect_uri=uri).ask(**fault)

    assert (response.status_code, "Location" in response) == (400, False)
    assert f'href="{uri}' in response.text


def test_a_program_on_this_device_and_an_admins_client_are_told_of_their_fault_at_once(flow, signed_in):
    Application.objects.update(registration_source="manual")
    on_this_device = Flow(signed_in, redirect_uri="http://127.0.0.1:7000/cb")

    assert {answer_of(each.ask(scope="admin"))["error"] for each in (flow, on_this_device)} == {"invalid_scope"}


def test_the_person_chooses_the_organization_and_the_accounts(flow, owner):
    other = Membership.objects.create(person=owner.person, organization=Organization.objects.create(name="Club"))
    chosen, _not_chosen, elsewhere = connect(other, "club"), connect(other, "board"), connect(owner, "at-work")
    choices = {"organization": other.organization_id, "reach": "some"}

    page = flow.ask(organization=other.organization_id).text
    assert ("club (Mailbox)" in page, "at-work" in page) == (True, False)
    assert "errorlist" in flow.allow(choices | {"accounts": [elsewhere.id]}).text
    assert "Choose at least one account" in flow.allow(choices).text
    token = flow.tokens(choices | {"accounts": [chosen.id]})["access_token"]

    seen = call(token, tool="list_available_actions").json()["result"]["structuredContent"]["accounts"]
    assert [account["id"] for account in seen] == [str(chosen.id)]


@pytest.mark.promise(9)
def test_another_organization_cannot_be_chosen(flow):
    assert flow.allow({"organization": Organization.objects.create(name="Others").id}).status_code == 404


def test_allowing_the_same_again_continues_the_agent_and_anything_else_makes_a_new_one(flow):
    flow.tokens()
    flow.tokens()
    assert oauth_agents().count() == 1

    flow.tokens({"access": "read"})

    assert oauth_agents().count() == 2


def test_allowing_again_does_not_revive_revoked_tokens(flow, signed_in):
    old = flow.tokens()
    signed_in.post(f"/agents/{oauth_agents().get().id}/revoke")

    new = flow.tokens()

    assert [call(tokens["access_token"]).status_code for tokens in (old, new)] == [401, 200]


def test_denying_tells_the_client_and_leaves_nothing(flow, signed_in):
    answer = answer_of(signed_in.post(flow.url(), {"deny": ""}))

    assert answer == {"error": "access_denied", "state": "s1", "iss": "http://localhost:8000"}
    assert not oauth_agents().exists()


@pytest.mark.promise(9)
@pytest.mark.parametrize("hint", [{}, {"approval_prompt": "auto"}, {"prompt": "none"}, {"allow": ""}])
def test_no_client_skips_consent(flow, signed_in, hint):
    flow.tokens()
    second = Flow(signed_in)
    Application.objects.update(skip_authorization=True)

    assert flow.ask(**hint).status_code == second.ask(**hint).status_code == 200
    assert not Grant.objects.exists()


@pytest.mark.promise(9)
@pytest.mark.parametrize(
    "uri",
    [
        f"{CALLBACK}/",
        f"{CALLBACK}/../other",
        f"{CALLBACK}?next=x",
        f"{CALLBACK}#x",
        "https://client.example:8443/callback",
        "https://client.example.other.example/callback",
        "https://other.example@client.example/callback",
        "http://client.example/callback",
    ],
)
def test_a_near_miss_of_the_redirect_uri_is_never_redirected_to(flow, uri):
    for response in (flow.ask(redirect_uri=uri), flow.allow(redirect_uri=uri)):
        assert response.status_code == 400
        assert "Location" not in response


@pytest.mark.promise(9)
@pytest.mark.parametrize(
    "change",
    [
        {"code_challenge": None},
        {"code_challenge_method": None},
        {"code_challenge_method": "plain"},
        {"code_challenge": "x" * 500},
        {"response_type": "token"},
        {"response_type": "code token"},
        {"response_type": None},
    ],
)
def test_only_a_code_with_pkce_is_issued(flow, change):
    assert "error" in answer_of(flow.allow(**change))
    assert not Grant.objects.exists()


@pytest.mark.parametrize("change", [{"client_id": "unknown"}, {"client_id": "a\0b"}, {"client_id": None}])
def test_an_unknown_client_gets_a_page_that_says_so(flow, change):
    response = flow.ask(**change)

    assert (response.status_code, "This client cannot connect" in response.text) == (400, True)


@pytest.mark.promise(8)
def test_consent_needs_a_session_and_its_csrf_token_and_cannot_be_framed(flow, owner):
    token = flow.tokens()["access_token"]
    without_csrf = Client(enforce_csrf_checks=True)
    without_csrf.force_login(owner.person)
    by_agent = Client(headers={"Authorization": f"Bearer {token}"})

    assert Flow(without_csrf).allow().status_code == 403
    assert Flow(by_agent).allow()["Location"].startswith("/accounts/login/")
    assert "frame-ancestors 'none'" in flow.ask()["Content-Security-Policy"]
