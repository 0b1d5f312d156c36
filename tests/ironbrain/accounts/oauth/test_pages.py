import html
import json
import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from ironbrain.accounts.models import Agent, ConnectedAccount, Membership
from ironbrain.accounts.tokens import create_token
from tests.ironbrain.accounts.oauth.flow import Flow, call, call_rest

FORM = {"name": "Nightly <script>", "access": "propose", "reach": "all", "days": 30, "audience": ""}


def new_token(browser, **changes):
    response = browser.post("/agents/new-token", FORM | changes)
    assert "no-store" in response["Cache-Control"]
    return re.search(r"ibp_[\w-]+", response.text)[0]


def test_a_token_is_shown_once_and_works_until_it_is_revoked(signed_in):
    token = new_token(signed_in)
    agent = Agent.objects.get(name=FORM["name"])
    assert "Never used" in signed_in.get("/agents").text

    assert call(token).status_code == call_rest(token).status_code == 200

    listing, detail = signed_in.get("/agents").text, signed_in.get(f"/agents/{agent.id}").text
    assert "Last used:" in listing
    assert "Nightly &lt;script&gt;" in listing
    assert token not in listing + detail + str(Agent.objects.values()) + str(signed_in.cookies)
    assert signed_in.get(f"/agents/{agent.id}/revoke").status_code == 405
    signed_in.post(f"/agents/{agent.id}/revoke")
    assert call(token).status_code == 401
    assert "Revoked" in signed_in.get(f"/agents/{agent.id}").text


def test_a_token_gets_the_scopes_accounts_audience_and_lifetime_chosen(signed_in, owner):
    account = ConnectedAccount.objects.create(
        organization=owner.organization, owner=owner.person, kind="mail", name="work@example.test"
    )
    choices = {"access": "custom", "scopes": ["mail"], "reach": "some", "accounts": [account.id], "audience": "api"}

    token = new_token(signed_in, days=7, **choices)

    agent = Agent.objects.get(name=FORM["name"])
    assert (agent.scopes, agent.account_ids) == (["mail"], [str(account.id)])
    assert timedelta(days=6) < agent.expires_at - timezone.now() < timedelta(days=7)
    assert (call(token).status_code, call_rest(token).status_code) == (401, 200)
    assert "work@example.test" in signed_in.get(f"/agents/{agent.id}").text
    Agent.objects.update(expires_at=timezone.now())
    assert call_rest(token).status_code == 401


@pytest.mark.parametrize(
    ("role", "changes", "message"),
    [
        ("owner", {"name": " "}, "This field is required"),
        ("owner", {"access": "custom", "scopes": ["admin", "mail"]}, "cannot be combined"),
        ("owner", {"access": "custom", "scopes": ["admin"], "audience": "mcp"}, "MCP never accepts"),
        ("member", {"access": "custom", "scopes": ["admin"]}, "not one of the available choices"),
    ],
)
def test_a_token_that_cannot_be_made_is_explained(signed_in, role, changes, message):
    Membership.objects.update(role=role)

    page = signed_in.post("/agents/new-token", FORM | changes).text

    assert message in page
    assert "ibp_" not in page


@pytest.mark.promise(8)
def test_an_agent_cannot_make_a_token(signed_in):
    as_agent = Client(headers={"Authorization": f"Bearer {new_token(signed_in)}"})

    assert as_agent.post("/agents/new-token", FORM)["Location"].startswith("/accounts/login/")


def test_nobody_sees_or_revokes_the_agents_of_another(signed_in, teammate):
    agent, token = create_token(teammate.caller, name="Not yours")

    assert "Not yours" not in signed_in.get("/agents").text
    assert signed_in.get(f"/agents/{agent.id}").status_code == 404
    assert signed_in.post(f"/agents/{agent.id}/revoke").status_code == 404
    assert call(token).status_code == 200


def test_an_oauth_client_is_listed_with_its_calls_until_and_after_it_signs_out(signed_in):
    flow = Flow(signed_in)
    tokens = flow.tokens({"access": "read"})
    call(tokens["access_token"], tool="enqueue_send_email")
    address = f"/agents/{Agent.objects.get(kind='oauth').id}"

    detail = signed_in.get(address).text

    assert all(text in detail for text in ("Assistant", "client.example", "enqueue_send_email", "forbidden", "Active"))
    flow.post("/oauth/revoke", token=tokens["refresh_token"])
    assert "Signed out" in signed_in.get("/agents").text


def test_the_set_up_lines_name_the_public_url(signed_in, settings):
    assert "cannot reach this address" in signed_in.get("/agents").text
    settings.PUBLIC_URL = "https://brain.example"

    page = signed_in.get("/agents").text

    pairs = re.findall(r'<pre aria-label="(.*?)" role="group">(.*?)</pre>', page, re.DOTALL)
    lines, url = {client: html.unescape(text) for client, text in pairs}, "https://brain.example/api/mcp"
    assert lines["Claude"] == lines["ChatGPT"] == url
    assert lines["Claude Code"] == f"claude mcp add --transport http ironbrain {url}"
    assert json.loads(lines["Cursor"]) == {"mcpServers": {"ironbrain": {"url": url}}}
    assert json.loads(lines["VS Code"]) == {"servers": {"ironbrain": {"type": "http", "url": url}}}
    assert "cannot reach this address" not in page
