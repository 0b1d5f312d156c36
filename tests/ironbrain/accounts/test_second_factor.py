import re
import uuid

import pytest
from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet
from django.contrib.sessions.models import Session
from django.core import signing
from django.core.management import call_command
from django.urls import URLResolver, get_resolver

from ironbrain.accounts.models import Membership, Organization, Person
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.events.models import Event
from ironbrain.server.signals import keys_rotated
from tests.ironbrain.accounts.oauth.flow import Flow, answer_of
from tests.ironbrain.accounts.visitors import (
    NEW_PASSWORD,
    PASSWORDS,
    add_app,
    app_code,
    link_in,
    shown_text,
    sign_in,
    sign_in_page,
    sign_in_with_code,
)
from tests.lab.environment import PASSWORD

SET_UP = "/settings/security/add"


@pytest.fixture
def db(transactional_db):
    """allauth announces a new factor only once it is committed."""


def signed_in(member):
    return sign_in(member.person.email, PASSWORD)


def require(organization):
    Organization.objects.filter(id=organization.id).update(requires_second_factor=True)


def fixed_paths(patterns, prefix="/"):
    """Every route that takes no argument but ids."""
    for entry in patterns:
        path = prefix + re.sub(r"<uuid:\w+>", str(uuid.UUID(int=1)), str(entry.pattern)).strip("^$?")
        if isinstance(entry, URLResolver):
            yield from fixed_paths(entry.url_patterns, path)
        elif not set(path) & set("<^("):
            yield path


def test_with_an_app_the_password_alone_opens_nothing(owner):
    before, browser = signed_in(owner), signed_in(owner)
    secret, _codes = add_app(browser)
    assert browser.get("/outbox").status_code == 200
    assert before.get("/api/capabilities").status_code == 401
    assert not signed_in(owner)
    assert not sign_in_with_code(owner, "12345")
    code = app_code(secret)
    assert sign_in_with_code(owner, f" {code[:3]} {code[3:]} ").get("/outbox").status_code == 200
    assert not sign_in_with_code(owner, code)
    assert Event.objects.filter(type="member.second_factor_added", data__factor="totp").exists()


def test_guessing_codes_locks_the_person(owner):
    secret, _codes = add_app(signed_in(owner))
    for _ in range(5):
        sign_in_with_code(owner, "12345")
    assert not sign_in_with_code(owner, app_code(secret))


def test_a_recovery_code_works_once_and_until_new_ones_are_made(owner):
    browser = signed_in(owner)
    _secret, codes = add_app(browser)
    assert sign_in_with_code(owner, codes[0])
    assert not sign_in_with_code(owner, codes[0])
    assert "9 codes are left" in browser.get("/settings/security").text
    new = shown_text(browser.post("/settings/security/codes/new", follow=True)).split()
    assert not sign_in_with_code(owner, codes[1])
    assert sign_in_with_code(owner, new[1])


@pytest.mark.promise(10)
def test_the_secret_is_sealed_while_it_is_set_up_and_after(owner):
    browser = signed_in(owner)
    secret = shown_text(browser.get(f"{SET_UP}/app"))

    class Raw:
        loads = staticmethod(bytes.decode)

    stored = signing.loads(Session.objects.get().session_data, salt=browser.session.key_salt, serializer=Raw)
    assert secret not in stored
    browser.post(f"{SET_UP}/app", {"code": app_code(secret)})
    app, codes = Authenticator.objects.order_by("-type")
    assert secret not in str(app.data)
    assert app.data["secret"].startswith("gAAAA") and codes.data["seed"].startswith("gAAAA")


def test_changing_factors_later_needs_the_password_again(owner, monkeypatch):
    browser = signed_in(owner)
    add_app(browser)
    monkeypatch.setattr("ironbrain.accounts.adapters.FRESH_SECONDS", -1)
    removal = f"/settings/security/{Authenticator.objects.get(type='totp').id}/remove"
    for response in (browser.get(f"{SET_UP}/passkey"), browser.get("/settings/security/codes"), browser.post(removal)):
        assert response.url.startswith("/accounts/reauthenticate/")
    browser.post(response.url, {"password": "wrong"})
    assert Authenticator.objects.count() == 2
    assert "no longer signs you in" in browser.post(response.url, {"password": PASSWORD}, follow=True).text
    assert not Authenticator.objects.exists()


def test_only_an_admin_who_has_one_can_require_it(owner, teammate):
    browser, wish = signed_in(owner), ("/settings/security/require", {"required": "yes"})
    assert teammate.browser().post(*wish).status_code == 403
    assert "of your own first" in browser.post(*wish, follow=True).text
    assert not owner.caller.organization.requires_second_factor
    add_app(browser)
    assert "Without one so far: Sam<" in browser.post(*wish, follow=True).text
    assert owner.caller.organization.requires_second_factor


def test_the_requirement_holds_on_every_route_and_not_for_tokens(owner, outsider):
    """Even while the person works in an organization that does not require it."""
    Person.objects.update(is_staff=True, is_superuser=True)
    Membership.objects.create(person=owner.person, organization=outsider.organization)
    browser, agent = owner.browser(), owner.agent()
    require(outsider.organization)
    paths = set(fixed_paths(get_resolver().url_patterns))
    assert {"/outbox", "/admin/", "/api/capabilities"} < paths and any("authorize" in path for path in paths)
    for path in paths - {"/accounts/logout/", "/accounts/reauthenticate/", "/service-worker.js"}:
        for response in () if path.startswith(SET_UP) else (browser.get(path), browser.post(path)):
            if path.startswith(("/api/", "/mcp")):
                assert response.status_code in (401, 403, 405), path
            else:
                assert response.get("Location") == SET_UP, path
    assert "second factor" in browser.get("/api/capabilities").json()["error"]["message"]
    assert browser.get("/outbox/counter", headers={"HX-Request": "true"}).status_code == 403
    assert agent.call("whoami")


def test_after_setting_it_up_the_person_is_back_where_they_were_and_must_keep_it(teammate):
    require(teammate.organization)
    browser = signed_in(teammate)
    assert "Northwind requires one" in browser.get("/connections?a=1", follow=True).text
    add_app(browser)
    assert browser.get("/settings/security/done").url == "/connections?a=1"
    refused = browser.post(f"/settings/security/{Authenticator.objects.get(type='totp').id}/remove", follow=True)
    assert "Add another before" in refused.text
    assert Authenticator.objects.count() == 2


def test_a_client_gets_no_consent_until_it_is_set_up(teammate):
    require(teammate.organization)
    flow = Flow(signed_in(teammate))
    assert (flow.ask().url, flow.allow().url) == (SET_UP, SET_UP)
    assert not teammate.person.agents.exists()
    add_app(flow.browser)
    assert flow.browser.get("/settings/security/done").url == flow.url()
    assert answer_of(flow.allow())["code"]


@pytest.mark.parametrize("lost", [False, True])
def test_new_keys_keep_the_factor_and_end_the_session(owner, settings, lost):
    browser, new_key = signed_in(owner), Fernet.generate_key().decode()
    secret, codes = add_app(browser)
    settings.SEALING_KEYS = [new_key, *settings.SEALING_KEYS]
    keys_rotated.send(None, reseal=lambda sealed: "" if lost else seal(unseal(sealed)))
    settings.SEALING_KEYS = [new_key]
    assert browser.get("/outbox").status_code == 302 and not signed_in(owner)
    assert [bool(sign_in_with_code(owner, code)) for code in (app_code(secret), codes[0])] == [not lost] * 2


def test_nobody_removes_a_colleagues_factor(owner, teammate):
    add_app(signed_in(teammate))
    factor = Authenticator.objects.get(type="totp")
    assert signed_in(owner).post(f"/settings/security/{factor.id}/remove").status_code == 404


def test_the_admin_needs_it_once_any_organization_does(owner, outsider):
    Person.objects.update(is_staff=True, is_superuser=True)
    require(outsider.organization)
    browser = signed_in(owner)
    assert (browser.get("/outbox").status_code, browser.get("/admin/").url) == (200, SET_UP)
    add_app(browser)
    assert browser.get("/admin/").status_code == 200


def test_the_operators_link_removes_a_lost_factor_only_when_told_to(teammate, client, monkeypatch):
    monkeypatch.setattr("ironbrain.accounts.management.base.migrate", lambda: None)
    add_app(signed_in(teammate))
    assert client.post(call_command("resetlink", "sam@example.test"), PASSWORDS).url == "/accounts/second-factor/"
    link = call_command("resetlink", "sam@example.test", "--remove-second-factor")
    assert not sign_in("sam@example.test", NEW_PASSWORD)
    assert client.post(link, PASSWORDS, follow=True).request["PATH_INFO"] == "/outbox"
    assert not Authenticator.objects.exists()


def test_an_admins_link_lets_them_start_afresh_with_a_new_factor(owner, teammate, client):
    add_app(signed_in(teammate))
    link = link_in(owner.browser().post(f"/settings/members/{teammate.membership.id}/reset-link"))
    require(owner.organization)
    assert client.post(link, PASSWORDS, follow=True).request["PATH_INFO"] == SET_UP


def test_a_passkey_is_added_and_signs_in_with_or_without_the_password(live_server, page, owner):
    require(owner.organization)
    complaints = []
    page.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    abilities = dict.fromkeys(["hasResidentKey", "hasUserVerification", "isUserVerified"], True)
    device = devtools.send(
        "WebAuthn.addVirtualAuthenticator", {"options": {"protocol": "ctap2", "transport": "internal", **abilities}}
    )
    sign_in_page(page, live_server.url, owner)
    page.get_by_role("link", name="Add a passkey").click()
    page.wait_for_load_state()
    page.get_by_label("Name").fill("Laptop")
    page.get_by_role("button", name="Add passkey").click()
    page.get_by_role("link", name="Continue").click()
    page.wait_for_url("**/outbox")

    page.context.clear_cookies()
    sign_in_page(page, live_server.url, owner)
    page.wait_for_url("**/second-factor/")
    page.get_by_role("button", name="Use a passkey").click()
    page.wait_for_url("**/outbox")

    page.context.clear_cookies()
    page.goto(f"{live_server.url}/settings/security")
    page.get_by_role("button", name="Use a passkey").click()
    page.get_by_text("Laptop").wait_for()

    page.context.clear_cookies()
    devtools.send("WebAuthn.clearCredentials", device)
    page.goto(f"{live_server.url}/outbox")
    page.get_by_role("button", name="Use a passkey").click()
    page.get_by_text("The browser gave no passkey").wait_for()
    assert complaints == []
