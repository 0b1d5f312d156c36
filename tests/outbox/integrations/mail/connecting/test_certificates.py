"""Trusting a server of one's own by its certificate."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import imap as kept
from outbox.integrations.mail.models import MailAccount
from tests.lab.environment import AUTHORITY, new_folder
from tests.outbox.integrations.mail.connecting.forms import CONNECT, certificates_on, login_form, text_of

pytestmark = pytest.mark.promise(4)


class SelfSigned:
    def __init__(self, name="bridge"):
        key, subject, now = (
            ec.generate_private_key(ec.SECP256R1()),
            x509.Name.from_rfc4514_string(f"CN={name}"),
            datetime.now(UTC),
        )
        builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(9))
        certificate = builder.sign(key, hashes.SHA256())
        pem = serialization.Encoding.PEM
        self.pem = certificate.public_bytes(pem).decode()
        self.fingerprint = certificate.fingerprint(hashes.SHA256()).hex(":").upper()
        self.file = new_folder("certificate") / "server.pem"
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        self.file.write_text(private.decode() + self.pem)
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.context.load_cert_chain(self.file)


def test_both_certificates_are_shown_and_used_only_once_trusted(owner, make_imap, make_smtp):
    incoming, outgoing, browser = SelfSigned(), SelfSigned(), owner.browser()
    imap, smtp = make_imap(certificate=incoming.file), make_smtp(security="starttls", context=outgoing.context)
    form = login_form(imap.address, imap.starttls_url, smtp.url)
    offer = browser.post(CONNECT, form)
    assert incoming.fingerprint in offer.text
    assert outgoing.fingerprint in offer.text
    assert " checked" not in offer.text
    assert not MailAccount.objects.exists()
    assert not smtp.logins
    browser.post(CONNECT, form | certificates_on(offer))
    account = MailAccount.objects.get()
    assert (account.imap_certificate, account.smtp_certificate) == (incoming.pem, outgoing.pem)


@pytest.mark.parametrize("impostor", [lambda: SelfSigned().context, AUTHORITY.server_context], ids=["twin", "public"])
def test_a_trusted_certificate_admits_no_other(imap, make_imap_proxy, impostor):
    proxy = make_imap_proxy(imap, context=impostor())
    account = MailAccount(
        username=imap.address, secret=imap.password, imap_url=proxy.url, imap_certificate=SelfSigned().pem
    )
    with pytest.raises(Refusal, match="not trusted"):
        kept.open_client(account)
    assert not proxy.commands


def test_a_new_certificate_does_not_inherit_the_stored_password(owner, account, imap_proxy, smtp):
    imap_proxy.reset_counts()
    form = login_form(account.address, imap_proxy.url, smtp.url, password="", imap_certificate=SelfSigned().pem)
    assert "Enter the password again" in text_of(owner.browser().post(f"/connections/mail/{account.id}/login", form))
    assert imap_proxy.connections == 0
