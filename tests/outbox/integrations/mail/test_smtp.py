import ssl

import pytest
import trustme

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.models import MailAccount
from outbox.integrations.mail.smtp import check_login, submit
from tests.lab.environment import AUTHORITY, PASSWORD

pytestmark = pytest.mark.django_db

MESSAGE = b"Subject: Hi\r\n\r\n.\r\n..dots\r\n"
ANNA, NOBODY, BUSY = "anna@example.org", "nobody@example.org", "busy@example.org"


def account_on(server, secret=PASSWORD):
    return MailAccount(address="robin@example.test", username="robin", smtp_url=server.url, secret=secret)


def send(account, *recipients, before_commit=lambda: None):
    verdicts = submit(account, account.address, recipients or [ANNA], MESSAGE, before_commit)
    return [verdict.status for verdict in verdicts.values()]


def presenting(certificate):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    return context


@pytest.mark.promise(3)
@pytest.mark.parametrize("options", [{}, {"hide": ["PIPELINING", "SIZE"]}, {"security": "starttls"}])
def test_each_recipient_has_a_verdict(make_smtp, options):
    smtp = make_smtp(**options)
    assert send(account_on(smtp), NOBODY, ANNA, BUSY) == ["refused", "accepted", "deferred"]
    assert [(each.recipients, each.raw) for each in smtp.deliveries] == [([ANNA], MESSAGE)]


@pytest.mark.parametrize("command", ["MAIL", "RCPT", "DATA", "MESSAGE"])
@pytest.mark.parametrize(("reply", "status"), [("451 Later", "deferred"), ("554 Never", "refused")])
def test_a_refusal_at_any_step_is_reported(smtp, command, reply, status):
    smtp.refuse(command, reply)
    account = account_on(smtp)
    verdict = submit(account, account.address, [ANNA], MESSAGE, lambda: None)[ANNA]
    assert (verdict.status, verdict.reply, smtp.deliveries) == (status, reply, [])


def test_a_message_over_the_servers_size_is_not_uploaded(make_smtp):
    smtp = make_smtp(size_limit=10)
    assert send(account_on(smtp)) == ["refused"]
    assert "MESSAGE" not in smtp.commands


@pytest.mark.promise(1)
@pytest.mark.parametrize("command", ["CONNECT", "EHLO", "AUTH", "MAIL", "RCPT", "DATA"])
def test_a_link_cut_before_the_dot_sends_nothing(smtp, command):
    smtp.drop_reply(command)
    with pytest.raises(Refusal) as refusal:
        send(account_on(smtp), before_commit=pytest.fail)
    assert (refusal.value.code, smtp.deliveries) == ("connection_failed", [])


@pytest.mark.promise(1)
def test_a_lost_final_reply_is_unknown_even_on_a_kept_connection(smtp):
    account = account_on(smtp)
    send(account)
    smtp.drop_reply("MESSAGE")
    assert send(account, ANNA, NOBODY) == ["unknown", "refused"]
    assert len(smtp.deliveries) == 2


@pytest.mark.promise(1)
def test_nothing_is_sent_if_the_point_of_no_return_cannot_be_recorded(smtp):
    account = account_on(smtp)
    with pytest.raises(ZeroDivisionError):
        send(account, before_commit=lambda: 1 / 0)
    send(account, "bea@example.org")
    assert [each.recipients for each in smtp.deliveries] == [["bea@example.org"]]


def test_consecutive_sends_share_a_connection(smtp):
    account = account_on(smtp)
    assert send(account) + send(account) == ["accepted", "accepted"]
    assert (smtp.connections, len(smtp.logins)) == (1, 1)


@pytest.mark.parametrize("spoil", [lambda smtp: smtp.cut(), lambda smtp: smtp.refuse("MAIL", "530 Log in again")])
def test_a_stale_connection_is_replaced(smtp, spoil):
    account = account_on(smtp)
    send(account)
    spoil(smtp)
    assert send(account) == ["accepted"]
    assert (smtp.connections, len(smtp.deliveries)) == (2, 2)


def test_a_kept_connection_does_not_outlive_its_login(smtp, make_smtp):
    account, other = account_on(smtp), make_smtp()
    send(account)
    account.smtp_url = other.url
    send(account)
    assert (len(smtp.deliveries), len(other.deliveries)) == (1, 1)


@pytest.mark.promise(4)
@pytest.mark.parametrize("security", ["tls", "starttls"])
@pytest.mark.parametrize(
    ("issuer", "name", "cause"), [(AUTHORITY.ca, "other.test", "another name"), (trustme.CA(), "127.0.0.1", "trusted")]
)
def test_no_login_is_sent_to_an_unverified_server(make_smtp, security, issuer, name, cause):
    smtp = make_smtp(security=security, context=presenting(issuer.issue_cert(name)))
    with pytest.raises(Refusal, match=cause):
        check_login(account_on(smtp))
    assert smtp.logins == []


@pytest.mark.promise(4)
def test_no_login_is_sent_without_starttls(make_smtp):
    smtp = make_smtp(security="none")
    with pytest.raises(Refusal, match="does not offer STARTTLS"):
        check_login(account_on(smtp))
    assert smtp.logins == []


@pytest.mark.promise(12)
def test_a_private_server_needs_the_operators_leave(smtp, settings):
    settings.PRIVATE_HOSTS = []
    with pytest.raises(Refusal, match="IRONBRAIN_PRIVATE_HOSTS"):
        check_login(account_on(smtp))
    assert smtp.connections == 0


def test_a_wrong_password_is_tried_once(smtp):
    with pytest.raises(Refusal) as refusal:
        check_login(account_on(smtp, secret="wrong"))
    assert (refusal.value.code, len(smtp.logins)) == ("auth_failed", 1)


def test_a_busy_login_does_not_condemn_the_password(smtp):
    smtp.refuse("AUTH", "454 4.7.0 Too many logins")
    with pytest.raises(Refusal, match="Too many logins") as refusal:
        check_login(account_on(smtp))
    assert refusal.value.code == "connection_failed"


@pytest.mark.parametrize("mechanism", ["PLAIN", "LOGIN"])
def test_a_password_outside_ascii_works(make_smtp, mechanism):
    smtp = make_smtp(password="Grüße€")

    async def offer_only_that(server, session, envelope, hostname, responses):
        session.host_name = hostname
        return [responses[0], f"250 AUTH {mechanism}"]

    smtp.handle_EHLO = offer_only_that
    check_login(account_on(smtp, secret="Grüße€"))
    assert smtp.logins == [("robin", "Grüße€")]
    assert any(command.startswith(f"AUTH {mechanism}") for command in smtp.commands)


@pytest.mark.promise(10)
def test_a_reply_that_quotes_the_password_is_scrubbed(smtp):
    smtp.refuse("RCPT", f"550 You logged in with {PASSWORD}")
    account = account_on(smtp)
    assert submit(account, account.address, [ANNA], MESSAGE, lambda: None)[ANNA].reply == "550 You logged in with …"
