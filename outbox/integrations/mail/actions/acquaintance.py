"""Whom a mailbox knows. Only what lies in Sent counts as written to: anyone can forge a From."""

import threading
from functools import lru_cache
from uuid import UUID

from django.db.models import Max, Min, Q, UUIDField

from ironbrain.accounts.models import Share
from ironbrain.prepared import Prepared
from outbox.inspection.lookalikes import Domains
from outbox.inspection.recipients import domain_of
from outbox.integrations.mail.actions.references import mail_account
from outbox.integrations.mail.index import fulltext
from outbox.integrations.mail.index.content import words
from outbox.integrations.mail.index.models import Email, Folder, Message
from outbox.integrations.mail.models import MailAccount
from outbox.models import Action
from outbox.reads import in_ascii

_sent_folders = Prepared(lambda account: Folder.objects.filter(account=account, role="sent"), account=UUIDField())


class SentMail:
    """The recipients in one Sent folder. Scanning it takes too long for each proposal, so a process keeps them."""

    def __init__(self, account_id: UUID, address: str) -> None:
        self.account_id = account_id
        self.written_to = {address}
        self.domains = Domains([domain_of(address)])
        self._lock, self._state, self._next_uid = threading.Lock(), (-1, -1), 0

    def catch_up(self, folder: Folder) -> None:
        with self._lock:
            if self._state != (state := (folder.version, folder.pending)):
                self._read(folder)
                self._state = state

    def has_heard_from(self, address: str) -> bool:
        if not words.tokens(address):
            return False
        likely = Email.objects.filter(fulltext.emails_with([address]), account=self.account_id)
        return likely.filter(from_folded__endswith=f"<{address}>").exclude(folder__role="junk").exists()

    def _read(self, folder: Folder) -> None:
        emails = folder.emails.filter(uid__gte=self._next_uid)
        ends = emails.aggregate(last=Max("uid"), unfilled=Min("uid", filter=Q(pending=True)))
        # The folded column only finds the distinct lists: in it, a look-alike with an accent equals the real thing.
        examples = emails.values("to_folded").annotate(example=Max("message")).values("example")
        lists = Message.objects.filter(id__in=examples).values_list("to", "cc", "bcc")
        addresses = {in_ascii(person["address"]) for row in lists for people in row for person in people}
        self.written_to.update(addresses)
        self.domains.add(domain_of(address) for address in addresses if "@" in address)
        if folder.listed:
            self._next_uid = ends["unfilled"] or (ends["last"] + 1 if ends["last"] else self._next_uid)


@lru_cache(maxsize=200)
def _kept(account_id: UUID, address: str, *folder_identity: object) -> SentMail:
    return SentMail(account_id, address)


def address_books(action: Action) -> list[SentMail]:
    return [_book(account) for account in _mailboxes(action)]


def _book(account: MailAccount) -> SentMail:
    folder = _sent_folders.first(account=account.id) if "imap" in account.features else None
    if folder is None or account.hides(folder.name, folder.separator):
        return _kept(account.id, in_ascii(account.address))
    book = _kept(account.id, in_ascii(account.address), folder.id, folder.uid_validity, folder.source)
    book.catch_up(folder)
    return book


def _mailboxes(action: Action) -> list[MailAccount]:
    """The action's own; for a calendar and the like, those of its owner that all its approvers may read."""
    if action.account and action.account.kind == "mail":
        return [mail_account(action.account)]
    mailboxes = MailAccount.objects.filter(organization=action.organization_id, owner=action.owner_id)
    approvers = Share.objects.filter(account=action.account_id, level=Share.Level.APPROVER)
    for membership_id in approvers.values_list("membership", flat=True):
        mailboxes = mailboxes.filter(shares__membership=membership_id)
    return list(mailboxes)
