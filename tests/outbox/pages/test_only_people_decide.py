"""Every page of people and of the Outbox, found through the URL patterns, so that a new one joins by being there."""

from uuid import uuid4

import pytest
from django.urls import reverse
from django.urls.converters import IntConverter, UUIDConverter

from ironbrain.accounts import urls as people_urls
from ironbrain.accounts.invitations import invite
from ironbrain.accounts.models import Invitation
from ironbrain.events.models import Event
from outbox import urls as outbox_urls
from outbox.pages.deciding import DECISIONS
from tests.outbox.pages.reading import shown_on

pytestmark = pytest.mark.promise(8)

OPEN_TO_ALL = {None, "account_login", "account_logout", "account_inactive", "join", "reset-password"}
OPEN_TO_ALL |= {"mfa_authenticate", "mfa_login_webauthn", "mfa_deactivate_totp"}  # signing in, and a bare redirect


def any_value(converter, word):
    return {UUIDConverter: uuid4(), IntConverter: 1}.get(type(converter), word)


def flat(patterns):
    return [
        page for each in patterns for page in (flat(each.url_patterns) if hasattr(each, "url_patterns") else [each])
    ]


@pytest.fixture
def action(propose):
    return propose()


@pytest.fixture
def routes(desk, owner, teammate, action):
    invite(owner.caller, "ada@example.test", "member")
    values = {
        "action_id": action["id"],
        "account_id": desk.account.id,
        "membership_id": teammate.membership.id,
        "organization_id": owner.organization.id,
        "invitation_id": Invitation.objects.get().id,
        "key": "0",
        "source": "mail",
    }
    patterns = [
        each for each in flat([*people_urls.urlpatterns, *outbox_urls.urlpatterns]) if each.name not in OPEN_TO_ALL
    ]
    return {
        reverse(
            each.name,
            kwargs={
                name: values.get(name, any_value(kind, decision)) for name, kind in each.pattern.converters.items()
            },
        )
        for each in patterns
        for decision in DECISIONS
    }


@pytest.fixture
def form(desk, action, teammate):
    """Enough for most of those routes to do something."""
    others = {"allow": "true", "role": "admin", "member": teammate.membership.id, "level": "approver", "name": "New"}
    return shown_on(desk.page(action)) | others


@pytest.fixture
def nothing_happens(routes):
    before = Event.objects.count()
    yield
    assert Event.objects.count() == before


def test_a_token_opens_no_page(owner, form, routes):
    owner.organization.allow_mcp_confirm = True
    owner.organization.save()
    for agent in (owner.agent("mail:write", "outbox:confirm"), owner.agent("admin")):
        agent.http.handler.enforce_csrf_checks = False
        for route in routes:
            for response in (agent.http.get(route, form), agent.http.post(route, form)):
                assert response.status_code == 405 or response.url.startswith("/accounts/login/"), route


def test_a_get_changes_nothing(owner, form, routes, nothing_happens):
    browser = owner.browser()
    assert {browser.get(route, form).status_code for route in routes} == {200, 302, 404, 405}


def test_a_post_needs_its_csrf_token(owner, form, routes, nothing_happens):
    browser = owner.browser(csrf=True)
    assert {browser.post(route, form).status_code for route in routes} == {403}


def test_no_page_can_be_framed_or_is_cached(owner, routes):
    browser = owner.browser()
    for response in map(browser.get, routes):
        assert "frame-ancestors 'none'" in response["Content-Security-Policy"]
        assert response["X-Frame-Options"] == "DENY"
        assert response.status_code != 200 or "no-store" in response.get("Cache-Control", ""), response.request


def test_an_action_is_closed_to_all_but_owner_and_approvers(desk, teammate, outsider, action, form, routes):
    teammate.given(desk.account, "user")
    for browser in (teammate.browser(), outsider.browser()):
        for route in (route for route in routes if action["id"] in route):
            assert {browser.get(route).status_code, browser.post(route, form).status_code} <= {404, 405}, route


def test_an_approver_decides_unless_their_role_forbids_it(desk, teammate, action, form):
    teammate.given(desk.account, "approver")
    for role, status in (("viewer", 403), ("member", 302)):
        teammate.membership.role = role
        teammate.membership.save()
        assert teammate.browser().post(f"/outbox/{action['id']}/confirm", form).status_code == status
    assert teammate.action(action).status == "approved"
