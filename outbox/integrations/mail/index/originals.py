"""What the index does not keep, fetched from the server when it is needed."""

from collections.abc import Callable
from typing import TypeVar

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import imap
from outbox.integrations.mail.index import lookup
from outbox.integrations.mail.index.content import mime
from outbox.integrations.mail.index.content.mime import Part
from outbox.integrations.mail.index.models import Email
from outbox.integrations.mail.index.sync import download, protocol
from outbox.integrations.mail.index.sync.download import Head
from outbox.integrations.mail.models import MailAccount

T = TypeVar("T")

MAX_ATTACHMENT = 50_000_000


def fetch_original(account: MailAccount, email: Email) -> bytes:
    return _with_message(account, email, lambda client, head: _section(client, email, ""))


def fetch_attachment(account: MailAccount, email: Email, attachment_id: str) -> bytes:
    return fetch_part(account, email, attachment_id).data()


def fetch_part(account: MailAccount, email: Email, attachment_id: str) -> Part:
    def fetch(client: imap.Client, head: Head) -> Part:
        part = next((part for part in _root(client, email, head).leaves() if part.section == attachment_id), None)
        if part is None:
            raise Refusal(
                "not_found",
                _("The email has no attachment %(attachment_id)s.") % {"attachment_id": attachment_id[:40]},
                "get_email lists them.",
            )
        if part.content is None and part.size > MAX_ATTACHMENT:
            raise Refusal(
                "too_large", _("The attachment is over the limit of %(limit)s MB.") % {"limit": MAX_ATTACHMENT // 10**6}
            )
        if part.content is None:
            part.content = _section(client, email, attachment_id)
        return part

    return _with_message(account, email, fetch)


def fetch_bodies(account: MailAccount, email: Email) -> Part:
    """The message's parts, of which at least the texts have their content."""

    def fetch(client: imap.Client, head: Head) -> Part:
        root = _root(client, email, head)
        if head.size > download.WHOLE_UP_TO:
            download.fetch_texts(client, {head.uid: root})
        return root

    return _with_message(account, email, fetch)


def _with_message(account: MailAccount, email: Email, work: Callable[[imap.Client, Head], T]) -> T:
    """Does the work if the UID still names that very message."""
    folder = email.folder
    assert folder

    def checked(client: imap.Client) -> T:
        for fresh in (False, True):  # a folder that was left open may be behind
            same_numbering = client.select(folder.name, fresh=fresh).uidvalidity == folder.uid_validity
            for head in download.heads(client, [email.uid]) if same_numbering else []:
                if head.fingerprint == email.fingerprint:
                    return work(client, head)
        raise lookup.not_found([email.public_id])

    return imap.read(account, checked, folder.name, timeout=60)


def _root(client: imap.Client, email: Email, head: Head) -> Part:
    """Read the way the sync read it, as a server may number the parts of a malformed message in its own way."""
    if head.size <= download.WHOLE_UP_TO:
        return mime.read(_section(client, email, ""))
    return download.outlines(client, [head]).get(head.uid) or mime.read(head.header)


def _section(client: imap.Client, email: Email, section: str) -> bytes:
    found = protocol.fetch(client, [email.uid], f"BODY.PEEK[{section}]".encode())
    if (content := download.section_of(found.get(email.uid, {}), section)) is None:
        raise lookup.not_found([email.public_id])
    return content
