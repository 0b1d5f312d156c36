import io

import pytest
from django.core.management import CommandError, call_command

from outbox.integrations.mail.models import MailAccount
from tests.ironbrain.network.outside import server_context
from tests.lab.environment import PASSWORD
from tests.outbox.integrations.mail.connecting.test_certificates import SelfSigned


@pytest.fixture
def addmail(owner, monkeypatch):
    def run(*arguments, password=PASSWORD):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{password}\n"))
        call_command("addmail", owner.person.email, *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    return run


def test_it_prints_only_the_id(addmail, imap, smtp):
    printed = addmail("--address", f"Müller, Jörg <{imap.address}>", "--imap", imap.starttls_url, "--smtp", smtp.url)
    account = MailAccount.objects.get()
    assert (printed, account.senders()[0].name) == (f"{account.id}\n", "Müller, Jörg")


def test_a_known_provider_needs_only_the_address(addmail, outside, imap, make_imap_proxy, make_smtp):
    smtp = make_smtp(context=server_context("smtp.web.de"))
    outside.lead("imap.web.de", 993, make_imap_proxy(imap, context=server_context("imap.web.de")).port)
    outside.lead("smtp.web.de", 465, smtp.port)
    addmail("--address", "robin@WEB.de")
    assert smtp.logins == [("robin", PASSWORD)]


@pytest.mark.parametrize(
    ("record", "host"),
    [
        (("_imaps._tcp.example.test", "SRV", "0 1 993 imap.stranger.test."), "imap.stranger.test"),
        (("example.test", "MX", "1 smtp.google.com."), "imap.gmail.com"),
    ],
)
def test_a_piped_password_never_goes_to_a_host_that_nobody_saw(addmail, outside, record, host):
    outside.publish(*record)
    with pytest.raises(CommandError, match=f"--imap imaps://{host}:993"):
        addmail("--address", "robin@example.test")
    assert host not in outside.asked


def test_a_certificate_file_is_trusted(addmail, make_smtp):
    own = SelfSigned()
    addmail("--address", "robin@example.test", "--smtp", make_smtp(context=own.context).url, "--certificate", own.file)
    assert MailAccount.objects.get().smtp_certificate == own.pem  # without the key that the file also holds


def test_failures_are_named_and_save_nothing(addmail, imap):
    for arguments, password, cause in [
        (["--imap", imap.url], "wrong", "refused the login"),
        (["--imap", imap.url], "", "The password is empty"),
        (["--imap", "mail.example.test"], PASSWORD, "Expected imaps://HOST:PORT"),
        (["--imap", imap.url, "--certificate", __file__], PASSWORD, "one PEM certificate"),
        ([], PASSWORD, "No servers were found"),
    ]:
        with pytest.raises(CommandError, match=cause):
            addmail("--address", imap.address, *arguments, password=password)
    assert not MailAccount.objects.exists()
