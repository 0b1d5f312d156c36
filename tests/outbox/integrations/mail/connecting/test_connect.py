"""Connecting with a password: what is tested, what is said, and what a server gets to see."""

import logging
from datetime import UTC, datetime

import pytest
import trustme
from django.core import serializers

from ironbrain.accounts.models import ConnectedAccount
from ironbrain.events.models import Event
from outbox.demo.servers import free_port
from outbox.integrations.mail.models import MailAccount
from tests.ironbrain.network.outside import server_context
from tests.lab.environment import PASSWORD, ROOT
from tests.lab.faults import ALWAYS
from tests.outbox.integrations.mail.connecting.forms import CONNECT, login_form, text_of


@pytest.fixture
def connect(owner, imap):
    browser = owner.browser()
    return lambda *urls, **more: browser.post(CONNECT, login_form(imap.address, *urls, **more), follow=True)


@pytest.fixture
def refused(connect):
    def attempt(*urls, **more):
        text = text_of(connect(*urls, **more))
        assert not MailAccount.objects.exists()
        return text

    return attempt


def test_a_working_login_is_saved_with_an_identity_and_an_event(connect, imap, smtp):
    assert f"{imap.address} is connected" in text_of(connect(imap.url, smtp.url))
    account = MailAccount.objects.get()
    assert (account.features, account.secret, account.files_sent_copy) == (["imap", "smtp"], PASSWORD, False)
    assert [(each.name, each.address) for each in account.senders()] == [("Robin", imap.address)]
    assert Event.objects.filter(type="account.connected", subject=account.id).exists()


def test_starttls_and_a_user_name_for_each_server(connect, imap, make_smtp):
    smtp = make_smtp(security="starttls")
    connect(imap.starttls_url, smtp.url, smtp_username="relay")
    assert (MailAccount.objects.get().username, smtp.logins) == (imap.address, [("relay", PASSWORD)])


def test_either_server_is_enough_but_not_neither(connect, refused, smtp):
    assert "needs an IMAP server, an SMTP server, or both" in refused()
    connect(smtp.url)
    assert MailAccount.objects.get().features == ["smtp"]


@pytest.mark.parametrize("password", ['qu"o\\te', "Grüße€"])
def test_a_password_is_sent_as_typed(owner, make_imap, password):
    server = make_imap(extra="passdb {\n driver = passwd-file\n args = scheme=PLAIN " + passwords_file() + "\n}")
    username = "quote" if password.isascii() else "umlaut"
    owner.browser().post(CONNECT, login_form(server.address, server.url, password=password, username=username))
    assert MailAccount.objects.get().secret == password


def passwords_file():
    (ROOT / "passwords").write_text('quote:qu"o\\te\numlaut:Grüße€\n')
    return str(ROOT / "passwords")


def test_an_address_is_connected_once(owner, connect, imap):
    connect(imap.url)
    assert "is already connected" in text_of(owner.browser().post(CONNECT, {"address": f" {imap.address.upper()}"}))
    assert MailAccount.objects.count() == 1


def test_a_viewer_cannot_connect(owner, connect, imap):
    owner.membership.role = "viewer"
    owner.membership.save()
    assert connect(imap.url).status_code == 403


def test_each_failure_names_its_cause(refused, imap, smtp, make_smtp):
    assert "The IMAP server refused the login" in refused(imap.url, smtp.url, password="wrong")
    assert "The SMTP server refused the login" in refused(imap.url, make_smtp(password="another").url)
    assert "could not be found" in refused("imaps://typo.example.test:993")
    assert "refused the connection" in refused(f"imaps://127.0.0.1:{free_port()}")
    assert "did not agree on TLS" in refused(f"imaps://127.0.0.1:{imap.starttls_port}")
    assert "Enter only the server's name" in refused(imap.url, imap_host="https://example.test/mail")
    assert "holds a line break" in refused(imap.url, username="robin\r\na2 LOGOUT")


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ("NO Basic authentication is disabled.", "Sign in with Microsoft"),
        ('NO LOGIN failed. [Error="BasicAuthBlocked" AuthResult=27]', "Sign in with Microsoft"),
        ("NO [ALERT] Application-specific password required (Failure)", "needs an app password"),
        ("NO Wrong password, please try again", "refused the login"),
        ("NO [ALERT] Too many simultaneous connections. (Failure)", "cannot take a login now"),
    ],
)
def test_a_providers_refusal_is_explained(refused, imap_proxy, reply, advice):
    imap_proxy.refuse("LOGIN", reply)
    assert advice in refused(imap_proxy.url)


def test_no_password_goes_to_microsoft(refused, outside):
    assert "does not accept passwords" in refused("imaps://outlook.office365.com:993", "smtp://smtp.office365.com:587")
    assert not outside.asked


def test_gmail_takes_an_app_password_as_google_shows_it_and_files_its_own_copy(
    connect, outside, imap, make_imap_proxy, make_smtp
):
    outside.lead("imap.gmail.com", 993, make_imap_proxy(imap, context=server_context("imap.gmail.com")).port)
    outside.lead("smtp.gmail.com", 465, make_smtp(context=server_context("smtp.gmail.com")).port)
    grouped = f"{PASSWORD[:4]}\N{NO-BREAK SPACE}{PASSWORD[4:8]} {PASSWORD[8:]}"
    connect("imaps://imap.gmail.com:993", "smtps://smtp.gmail.com:465", password=grouped)
    assert MailAccount.objects.get().files_sent_copy


@pytest.mark.promise(4)
@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("other.test", {}, "is for another name"),
        ("127.0.0.1", {"authority": trustme.CA()}, "is not trusted"),
        ("127.0.0.1", {"not_after": datetime(2020, 1, 1, tzinfo=UTC)}, "has expired"),
    ],
)
def test_a_server_with_a_bad_certificate_sees_no_login(refused, imap, make_imap_proxy, make_smtp, name, options, cause):
    context = server_context(name, **options)
    proxy, smtps, smtp = (
        make_imap_proxy(imap, context=context),
        make_smtp(context=context),
        make_smtp(security="starttls", context=context),
    )
    for server in (proxy, smtps, smtp):
        assert cause in refused(server.url)
    assert proxy.commands == smtps.logins == smtp.logins == []


@pytest.mark.promise(4)
@pytest.mark.parametrize("greeting", [b"* OK [CAPABILITY IMAP4rev1", b"* PREAUTH [CAPABILITY IMAP4rev1 STARTTLS"])
def test_an_imap_server_that_avoids_starttls_sees_no_login(refused, imap_proxy, greeting):
    imap_proxy.__exit__()
    imap_proxy.context = None
    with imap_proxy:
        imap_proxy.rewrite(rb"^\* OK \[CAPABILITY IMAP4rev1", greeting)
        if b"STARTTLS" in greeting:
            imap_proxy.rewrite(rb"^\* CAPABILITY IMAP4rev1", rb"\g<0> STARTTLS")
        assert "does not offer STARTTLS" in refused(f"imap://127.0.0.1:{imap_proxy.port}")
    assert imap_proxy.connections == 1
    assert set(imap_proxy.commands) <= {"CAPABILITY"}


@pytest.mark.promise(4)
def test_an_smtp_server_without_starttls_sees_no_login(refused, make_smtp):
    smtp = make_smtp(security="none")
    assert "does not offer STARTTLS" in refused(smtp.url)
    assert not smtp.logins


@pytest.mark.promise(12)
def test_a_private_mail_server_is_not_reached_unless_allowed(refused, settings, imap_proxy, smtp):
    settings.PRIVATE_HOSTS = []
    for server in (imap_proxy, smtp):
        assert "IRONBRAIN_PRIVATE_HOSTS" in refused(server.url)
        assert server.connections == 0


@pytest.mark.promise(10)
def test_the_password_shows_nowhere_though_a_server_repeats_it(owner, connect, imap_proxy, smtp, caplog):
    caplog.set_level(logging.DEBUG)
    imap_proxy.refuse("LOGIN", f"BAD Cannot parse {PASSWORD}")
    seen = [connect(imap_proxy.url, smtp.url).text, connect(imap_proxy.url, smtp.url).text]
    account, browser, agent = MailAccount.objects.get(), owner.browser(), owner.agent()
    imap_proxy.refuse("LOGIN", f"NO {PASSWORD} is wrong", times=ALWAYS)
    page = f"/connections/mail/{account.id}"
    seen += [browser.post(f"{page}/login/test", follow=True).text, browser.get(f"{page}/login").text]
    seen += [str(agent.attempt(tool)) for tool in ("whoami", "list_available_actions", "list_mailboxes")]
    seen += [serializers.serialize("json", model.objects.all()) for model in (ConnectedAccount, MailAccount, Event)]
    assert "Cannot parse …" in seen[0]
    assert "… is wrong" in seen[2]
    assert PASSWORD not in "".join(seen) + caplog.text
