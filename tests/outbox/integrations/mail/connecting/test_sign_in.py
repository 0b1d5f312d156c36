"""OAuth, against a local provider whose tokens Dovecot checks by introspection."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from aiosmtpd.smtp import AuthResult
from django.core import serializers
from django.db import connections
from django.utils import timezone

from ironbrain.accounts.providers.clients import PROVIDERS
from ironbrain.accounts.providers.models import Grant
from ironbrain.accounts.providers.presets import PRESETS
from ironbrain.accounts.providers.tokens import access_token
from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import imap as kept
from outbox.integrations.mail.models import MailAccount
from tests.ironbrain.accounts.providers.local_provider import CLIENT, answer
from tests.ironbrain.network.outside import server_context
from tests.lab.environment import new_folder
from tests.lab.imap import dovecot
from tests.outbox.integrations.mail.connecting.forms import CONNECT, login_form, text_of

INTROSPECTION = """\
introspection_url = {url}/introspect
introspection_mode = post
username_attribute = email
active_attribute = active
active_value = true
"""


@pytest.fixture
def mail_servers(provider, outside, stack, make_imap_proxy, make_smtp):
    """Google's and Microsoft's hosts, which accept only the provider's live tokens."""
    file = new_folder("oauth") / "oauth2.conf"
    file.write_text(INTROSPECTION.format(url=provider.front.url))
    passdb = f"passdb {{\n driver = oauth2\n mechanisms = xoauth2\n args = {file}\n default_fields = nodelay=y\n}}"
    imap = stack.enter_context(dovecot(extra=passdb)).new_account()
    provider.address, smtp_servers = imap.address, {}
    for key in ("gmail", "microsoft365"):
        incoming, outgoing = urlsplit(PRESETS[key].imap_url), urlsplit(PRESETS[key].smtp_url)
        security = "tls" if outgoing.scheme == "smtps" else "starttls"
        smtp = smtp_servers[key] = make_smtp(security=security, context=server_context(outgoing.hostname))
        smtp.check_login = lambda user, token: AuthResult(
            success=provider.access_tokens.get(token.decode()) == user.decode(), handled=False
        )
        outside.lead(incoming.hostname, 993, make_imap_proxy(imap, context=server_context(incoming.hostname)).port)
        outside.lead(outgoing.hostname, outgoing.port, smtp.port)
    return smtp_servers


@pytest.fixture
def sign_in(owner, provider, mail_servers):
    browser = owner.browser()

    def run(path="/connections/mail/sign-in/microsoft365"):
        return text_of(browser.get(provider.consent(browser.get(path).url), follow=True))

    return run


def current():
    return MailAccount.objects.get()


def log_in():
    kept.open_client(current()).drop()


def expire():
    Grant.objects.update(expires_at=timezone.now())


@pytest.mark.parametrize(("key", "scope"), [("gmail", "mail.google.com"), ("microsoft365", "offline_access")])
def test_a_signed_in_account_sends(owner, provider, sign_in, mail_servers, key, scope):
    assert f"{provider.address} is connected" in sign_in(f"/connections/mail/sign-in/{key}")
    assert scope in provider.asked["scope"]
    assert "calendar" not in provider.asked["scope"]
    assert (current().features, current().secret, current().files_sent_copy) == (["imap", "smtp"], "", True)
    expire()
    action = owner.agent().call("enqueue_send_email", to=["kim@example.org"], subject="Hello", body="Hello")
    assert (owner.carry_out(action).status, len(mail_servers[key].deliveries)) == ("succeeded", 1)


@pytest.mark.parametrize("rotates", [True, False])
def test_a_token_is_refreshed_only_when_expired_or_rejected(provider, sign_in, rotates):
    provider.rotates = rotates
    sign_in()
    for spoil, refreshes in [(lambda: None, 0), (expire, 1), (provider.access_tokens.clear, 2)]:
        spoil()
        log_in()
        assert (provider.refreshes, current().problem) == (refreshes, "")


def test_many_callers_refresh_once(transactional_db, provider, sign_in):
    sign_in()
    expire()
    grant, together = Grant.objects.get(), threading.Barrier(6)

    def fetch(_):
        together.wait()
        try:
            return access_token(grant)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(6) as threads:
        (token,) = set(threads.map(fetch, range(6)))
    assert provider.refreshes == 1
    assert token == list(provider.access_tokens)[-1]


def test_a_withdrawn_consent_stops_the_account_until_its_owner_signs_in_again(provider, sign_in):
    sign_in()
    provider.withdraw()
    for _ in range(2):
        with pytest.raises(Refusal, match="expired or was withdrawn"):
            log_in()
    assert provider.refreshes == 1
    repair, address = f"/connections/mail/{current().id}/sign-in/microsoft365", provider.address
    provider.address = "someone.else@example.test"
    assert "which is not this account" in sign_in(repair)
    assert current().problem
    provider.address = address
    sign_in(repair)
    log_in()
    assert Grant.objects.get().address == address


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [((503, {}, b"<html>Down</html>"), "HTTP 503"), (answer(401, error="invalid_client"), "client id or secret")],
)
def test_trouble_at_the_provider_does_not_end_the_consent(provider, sign_in, trouble, cause):
    sign_in()
    expire()
    working, provider.server.routes = provider.server.routes, dict.fromkeys(provider.server.routes, trouble)
    with pytest.raises(Refusal, match=cause):
        log_in()
    provider.server.routes = working
    log_in()


def test_an_organization_without_smtp_connects_for_reading_and_is_told(sign_in, mail_servers):
    mail_servers["microsoft365"].refuse("AUTH", "535 5.7.139 SmtpClientAuthentication is disabled for the Tenant", 2)
    assert "switch on Authenticated SMTP" in sign_in()
    assert current().features == ["imap"]
    sign_in(f"/connections/mail/{current().id}/sign-in/microsoft365")
    assert current().features == ["imap", "smtp"]


def test_an_answer_counts_only_in_the_session_and_for_the_provider_that_asked(owner, teammate, provider):
    browser = owner.browser()
    back = provider.consent(browser.get("/connections/mail/sign-in/gmail").url)
    for who, url in [
        (teammate.browser(), back),
        (browser, back.replace("state=", "state=x")),
        (browser, back.replace("/google/", "/microsoft/")),
        (browser, "/connections/mail/signed-in/gmail"),
    ]:
        assert "not started in this session" in text_of(who.get(url, follow=True))
    assert not provider.server.requests


def test_a_declined_consent_or_failed_login_leaves_nothing(owner, provider):
    browser, provider.address = owner.browser(), "robin@gmail.com"
    for answered, cause in [("error=", "did not give access"), ("code=", "imap.gmail.com:993 could not be found")]:
        back = provider.consent(browser.get("/connections/mail/sign-in/gmail").url).replace("code=", answered)
        assert cause in text_of(browser.get(back, follow=True))
        assert not Grant.objects.exists()


@pytest.mark.promise(10)
def test_tokens_show_nowhere_go_to_no_other_server_and_leave_with_the_account(owner, provider, sign_in, smtp, caplog):
    caplog.set_level(logging.DEBUG)
    seen, browser = sign_in(), owner.browser()
    seen += browser.post(
        f"/connections/mail/{current().id}/login", login_form(provider.address, smtp.url, password="")
    ).text
    seen += str(owner.agent().call("list_available_actions")) + serializers.serialize("json", Grant.objects.all())
    assert not [secret for secret in [*provider.issued, CLIENT["client_secret"]] if secret in seen + caplog.text]
    assert smtp.connections == 0
    browser.post(f"/connections/{current().id}/remove")
    assert not Grant.objects.exists()


def test_the_browser_gets_to_the_provider_and_back(
    live_server, owner, page, provider, mail_servers, settings, monkeypatch
):
    settings.PUBLIC_URL = live_server.url
    monkeypatch.setitem(
        PROVIDERS, "google", replace(PROVIDERS["google"], authorize_url=f"{provider.front.url}/authorize")
    )
    session = owner.browser().cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
    page.goto(live_server.url + CONNECT)
    page.get_by_label("Email address").fill(provider.address)
    page.get_by_label("Provider").select_option("gmail")
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("link", name="Sign in with Google").click()
    page.get_by_text(f"{provider.address} is connected").wait_for()
    assert current().oauth.provider == "google"
