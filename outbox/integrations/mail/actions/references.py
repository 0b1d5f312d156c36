"""From the id of an email to its place on the server."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import BaseModel

from ironbrain.accounts.access import Caller, access_accounts, specific
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal
from outbox import policy
from outbox.attempts import required_account
from outbox.integrations.mail.index import lookup
from outbox.integrations.mail.index.models import Email, message_of
from outbox.integrations.mail.models import MailAccount
from outbox.models import Action


class Reference(BaseModel):
    """An email as it was when proposed. A UID alone could name another one by the time it is approved."""

    email_id: str
    folder: str
    uid_validity: int
    uid: int
    message_id: str
    size: int
    subject: str
    sender_name: str
    sender_address: str
    arrived_at: datetime

    @classmethod
    def to(cls, email: Email) -> Self:
        assert email.folder
        message = message_of(email)
        return cls(
            email_id=email.public_id,
            folder=email.folder.name,
            uid_validity=email.folder.uid_validity,
            uid=email.uid,
            message_id=message.message_id,
            size=email.size,
            subject=message.subject,
            sender_name=message.sender["name"],
            sender_address=message.sender["address"],
            arrived_at=email.arrived_at,
        )

    def matches(self, message_id: str, size: int) -> bool:
        """Exchange only estimates sizes, so they count where there is nothing else to go by."""
        return message_id == self.message_id and (bool(message_id) or size == self.size)

    def at(self, folder: str, uid_validity: int, uid: int) -> Self:
        return self.model_copy(update={"folder": folder, "uid_validity": uid_validity, "uid": uid})

    def follow(self, email: Email | None) -> Self:
        """The same email at the place where the index has it now."""
        if not (email and email.folder and email.message) or not self.matches(email.message.message_id, email.size):
            return self
        return self.at(email.folder.name, email.folder.uid_validity, email.uid)


def current_rows(account: MailAccount, emails: Iterable[Reference]) -> dict[str, Email]:
    """What the index has of them now, by id. It has nothing from a hidden folder."""
    return lookup.known([account], [email.email_id for email in emails], with_text=False)


def mail_account(account: ConnectedAccount) -> MailAccount:
    return specific(account, MailAccount)


def account_of(action: Action) -> MailAccount:
    return mail_account(required_account(action))


def access_emails(
    caller: Caller, account_id: UUID | None, email_ids: Sequence[str], *, feature: str = ""
) -> tuple[MailAccount, list[Email]]:
    """The emails, each once, and the one account that they are in."""
    allowed = access_accounts(caller, "mail", account_id, feature="imap")
    accounts = MailAccount.objects.in_bulk([account.id for account in allowed])
    emails = lookup.resolve(list(accounts.values()), email_ids, with_text=len(email_ids) <= 2)
    emails = list(dict.fromkeys(emails))
    if len({email.account_id for email in emails}) > 1:
        raise Refusal("invalid_arguments", "These emails are in several accounts.", "Propose one action per account.")
    access_accounts(caller, "mail", emails[0].account_id, feature=feature)
    return accounts[emails[0].account_id], emails


@contextmanager
def discreet(caller: Caller, account: MailAccount) -> Iterator[None]:
    """For work whose refusals may quote mail, which an agent without free reads must not see."""
    try:
        yield
    except Refusal as refusal:
        if policy.may_read(caller, account):
            raise
        hint = "The cause would show mail that you may not read freely. Check your arguments, or ask your user."
        raise Refusal(refusal.code, "That cannot be done with this email.", hint) from None
