"""A login that stops working, and its repair."""

import pytest

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import imap as kept
from outbox.integrations.mail.models import MailAccount
from tests.cast import pass_time, work
from tests.outbox.integrations.mail.connecting.forms import login_form, text_of

REFUSED = "NO [AUTHENTICATIONFAILED] Invalid credentials"


def log_in(account):
    kept.open_client(account).drop()


def current():
    return MailAccount.objects.get()


@pytest.fixture
def page_url(account):
    return f"/connections/mail/{account.id}"


def test_a_refused_login_is_shown_and_not_tried_again(owner, account, imap_proxy, page_url):
    imap_proxy.refuse("LOGIN", REFUSED)
    imap_proxy.reset_counts()
    for _ in range(3):
        with pytest.raises(Refusal, match="Invalid credentials"):
            kept.read(current(), kept.Client.noop)
    assert imap_proxy.connections == 1
    assert "Repair the login" in text_of(owner.browser().get(page_url))
    assert "Invalid credentials" in str(owner.agent().call("list_available_actions")["accounts"])
    assert "The login works" in text_of(owner.browser().post(f"{page_url}/login/test", follow=True))
    assert current().problem == ""


@pytest.mark.parametrize("reply", ["NO [UNAVAILABLE] Backend down", "NO Too many connections", None])
def test_passing_trouble_does_not_condemn_the_password(account, imap_proxy, reply):
    imap_proxy.refuse("LOGIN", reply) if reply else imap_proxy.drop("LOGIN")
    with pytest.raises(Refusal) as refused:
        log_in(account)
    assert (refused.value.code, current().problem) == ("connection_failed", "")


def test_an_approved_email_waits_for_the_new_password(owner, account, smtp, page_url):
    smtp.password = "changed"
    action = owner.agent().call("enqueue_send_email", to=["kim@example.org"], subject="Hello", body="Hello")
    assert owner.carry_out(action).status == "approved"
    attempts = len(smtp.logins)
    pass_time(minutes=30)
    work()
    assert (len(smtp.logins), smtp.deliveries) == (attempts, [])
    owner.browser().post(f"{page_url}/login", login_form(account.address, smtp.url, password="changed"))
    pass_time(minutes=5)
    work()
    assert (owner.action(action).status, len(smtp.deliveries)) == ("succeeded", 1)


def test_a_late_failure_of_the_old_password_does_not_undo_a_repair(owner, account, imap_proxy, smtp, page_url):
    owner.browser().post(f"{page_url}/login", login_form(account.address, imap_proxy.url, smtp.url))
    imap_proxy.refuse("LOGIN", REFUSED)
    with pytest.raises(Refusal):
        log_in(account)
    assert current().problem == ""


def test_a_mistyped_change_leaves_the_account_working(owner, account, imap_proxy, page_url):
    form = login_form(account.address, imap_proxy.url, password="typo")
    assert "refused the login" in text_of(owner.browser().post(f"{page_url}/login", form))
    assert (current().problem, current().smtp_url, current().secret) == ("", account.smtp_url, account.secret)


@pytest.mark.promise(10)
def test_another_server_never_gets_the_stored_password(owner, account, imap_proxy, make_smtp, page_url):
    other, browser = make_smtp(), owner.browser()
    form = login_form(account.address, imap_proxy.url, other.url, password="")
    assert "Enter the password again" in text_of(browser.post(f"{page_url}/login", form))
    assert other.connections == 0
    browser.post(f"{page_url}/login", login_form(account.address, imap_proxy.url, password=""))
    assert (current().features, current().secret) == (["imap"], account.secret)
