import json

import pytest

from outbox.integrations.mail import imap as kept
from outbox.integrations.mail.models import MailAccount
from tests.lab.background import eventually
from tests.lab.faults import ALWAYS
from tests.outbox.integrations.mail.connecting.forms import text_of


@pytest.fixture
def post(owner, account):
    browser = owner.browser()
    return lambda path, **form: text_of(browser.post(f"/connections/mail/{account.id}{path}", form, follow=True))


def current():
    return MailAccount.objects.get()


def senders():
    return [(each.address, each.is_default) for each in current().senders()]


def test_only_the_owner_reaches_an_accounts_pages(owner, teammate, outsider, account):
    teammate.given(account, "approver")
    identity = f"/identities/{account.senders()[0].id}"
    for path in ("", "/folders", "/login", "/login/test", "/identities/new", identity, f"{identity}/remove"):
        url = f"/connections/mail/{account.id}{path}"
        assert owner.browser().post(url).status_code in (200, 302)
        assert teammate.browser().post(url).status_code == outsider.browser().post(url).status_code == 404
        assert owner.browser(csrf=True).post(url).status_code == 403
        assert owner.agent().http.get(url).status_code in (302, 405)


def test_identities_are_added_made_default_and_removed(account, post):
    post("/identities/new", name=" Sales  Team ", address="sales@Müller.de", signature="Regards\r\nSales")
    first, alias = current().senders()
    assert (alias.name, alias.address, alias.signature) == ("Sales Team", "sales@xn--mller-kva.de", "Regards\nSales")
    assert "already is an identity" in post("/identities/new", address="SALES@müller.de")
    assert "The default identity stays" in post(f"/identities/{first.id}/remove")
    post(f"/identities/{alias.id}", address=alias.address, is_default="on")
    assert senders() == [(alias.address, True), (account.address, False)]
    post(f"/identities/{alias.id}", address=alias.address)
    post(f"/identities/{first.id}/remove")
    assert senders() == [(alias.address, True)]


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"name": "Robin\r\nBcc: kim@example.org"}, "has to be one line"),
        ({"name": "Robin\N{RIGHT-TO-LEFT OVERRIDE}"}, "U+202E"),
        ({"signature": "Regards\N{ZERO WIDTH SPACE}"}, "U+200B"),
        ({"address": "a@example.org, b@example.org"}, "Expected one email address"),
    ],
)
def test_an_identity_holds_nothing_hidden(account, post, form, cause):
    assert cause in post("/identities/new", **{"address": "alias@example.org"} | form)
    assert senders() == [(account.address, True)]


def test_settings_are_checked_and_saved(post):
    assert "Only {YYYY} and {MM}" in post("", name="Work", archive_pattern="Archive/{year}")
    assert "other than the inbox" in post("", name="Work", archive_pattern="inbox/")
    post("", name="Work", archive_pattern=" Archiv/{yyyy} ", files_sent_copy="on")
    assert (current().name, current().archive_pattern, current().files_sent_copy) == ("Work", "Archiv/{YYYY}", True)


def test_folders_get_roles_and_are_hidden(owner, account, post):
    assert "Automatic: Gesendet" in owner.browser().get(f"/connections/mail/{account.id}/folders").text
    assert "only one role" in post("/folders", sent="Archiv", trash="Archiv")
    post("/folders", sent="Archiv", hidden=["Entwürfe", "Papierkorb"])
    assert (current().folder_roles, current().hidden_folders) == ({"sent": "Archiv"}, ["Entwürfe", "Papierkorb"])


def test_a_page_left_open_does_not_reveal_a_folder_hidden_since(post):
    post("/folders", hidden=["Archiv", "Papierkorb"])
    post("/folders", hidden_before=json.dumps(["Archiv"]))
    assert current().hidden_folders == ["Papierkorb"]


def test_the_page_opens_while_the_server_is_down(owner, account, imap_proxy):
    imap_proxy.drop("", times=ALWAYS)
    text = text_of(owner.browser().get(f"/connections/mail/{account.id}/folders", follow=True))
    assert "The folders could not be listed" in text
    assert "Test the login" in text


def test_removing_an_account_logs_it_out(owner, account, imap_proxy):
    kept.read(account, kept.Client.noop)
    owner.browser().post(f"/connections/{account.id}/remove")
    eventually(lambda: not imap_proxy.open_connections)
    assert not MailAccount.objects.exists()
