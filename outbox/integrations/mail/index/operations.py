"""The tools that read mail."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, StringConstraints

from ironbrain.accounts.access import Caller, specific
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.cursors import read_cursor
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.fitting import ROOM_FOR_ITEMS
from ironbrain.catalog.registry import operation
from ironbrain.catalog.schemas import MAX_PAGE_SIZE, AnyCase, NumberAsText, Paged, ReadArguments
from outbox.access import pending_action_ids
from outbox.bounds import SINCE, Bound, read_bound
from outbox.integrations.mail.index import lookup, prompts
from outbox.integrations.mail.index.content import words
from outbox.integrations.mail.index.models import Email
from outbox.integrations.mail.index.reading import attachments, lists, messages, results
from outbox.integrations.mail.index.reading.search import Filters
from outbox.integrations.mail.models import MailAccount

Id = Annotated[str, StringConstraints(strip_whitespace=True, max_length=60), NumberAsText]
Text = Annotated[str, Field(max_length=1000), NumberAsText, AfterValidator(lambda text: " ".join(text.split()))]
Party = Annotated[Literal["me", "them"] | None, BeforeValidator(lambda typed: typed or None), AnyCase]


class MailboxesArguments(ReadArguments, Paged):
    limit: int = Field(MAX_PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)


class EmailsArguments(ReadArguments, Paged):
    mailbox: Annotated[str, NumberAsText] = Field(
        "", max_length=1000, description="A name, a role such as sent, or all. Default: inbox"
    )
    query: Text = Field("", description='Words and "phrases", all of which must occur. No operators')
    unread: bool | None = None
    flagged: bool | None = None
    has_attachment: bool | None = None
    awaiting_reply: Party = Field(None, description="Threads in which this side owes a reply")
    by_thread: bool | None = Field(None, description="Only each thread's newest")
    since: Bound = Field("", description=SINCE)
    before: Bound = ""
    from_contains: Text = ""
    to_contains: Text = ""
    subject_contains: Text = ""


class OneEmail(ReadArguments):
    email_id: Id


class EmailArguments(OneEmail):
    offset: int = Field(0, ge=0, description="nextOffset, to read on")


class SeveralArguments(ReadArguments):
    email_ids: list[Id] = Field(min_length=1, max_length=MAX_PAGE_SIZE)
    max_chars: int = Field(4000, ge=0, description="Of each text")


class ThreadArguments(OneEmail, Paged):
    email_id: Id = Field(validation_alias=AliasChoices("emailId", "threadId"), description="Or a threadId")
    limit: int = Field(50, ge=1, le=MAX_PAGE_SIZE)


class AttachmentArguments(EmailArguments):
    attachment_id: Annotated[str, StringConstraints(strip_whitespace=True, max_length=255), NumberAsText]


class ContactsArguments(ReadArguments, Paged):
    query: Text = Field("", description="Part of a name or address")


def _accounts(caller: Caller) -> list[MailAccount]:
    return [specific(account, MailAccount) for account in caller.accounts_of("mail", "imap")]


def _accounts_named(caller: Caller, arguments: OneEmail | SeveralArguments) -> Sequence[ConnectedAccount]:
    """An unknown id counts as a read of all accounts, so that a held read does not tell which ids exist."""
    accounts = caller.accounts_of("mail", "imap")
    ids = arguments.email_ids if isinstance(arguments, SeveralArguments) else [arguments.email_id]
    owners = lookup.account_ids(ids) if len(accounts) > 1 else set()
    return [account for account in accounts if account.id in owners] or accounts


def email_of(caller: Caller, email_id: str, *, with_text: bool = False) -> tuple[MailAccount, Email]:
    accounts = _accounts(caller)
    email = lookup.resolve(accounts, [email_id], with_text=with_text)[0]
    return next(account for account in accounts if account.id == email.account_id), email


def _reader(caller: Caller) -> results.Reader:
    return results.Reader(caller.person.zone, pending_action_ids(caller))


def _seconds(moment: datetime | None) -> int | None:
    return int(moment.timestamp()) if moment else None


def _after(arguments: Paged, listing: str) -> Any:
    return read_cursor(arguments.cursor, listing) if arguments.cursor else None


READS: dict[str, Any] = {"scope": "mail", "account_kind": "mail", "feature": "imap"}
SHOWN = READS | {"preview_template": "mailindex/held_read.html"}


@operation("GET mail/mailboxes", **READS)
def list_mailboxes(caller: Caller, arguments: MailboxesArguments) -> results.Mailboxes:
    """Mail folders, with their roles and counts."""
    return lists.mailboxes(_accounts(caller), arguments.limit, _after(arguments, "mailboxes"))


@operation("GET mail/emails", **SHOWN)
def list_emails(caller: Caller, arguments: EmailsArguments) -> results.Emails:
    """Lists or searches emails, newest first, ignoring case and accents. Reading never marks mail as read."""
    # A thread that waits for others ends in Sent, so the inbox would be a poor default for it.
    mailbox = (
        arguments.mailbox if arguments.mailbox.strip() else "all" if arguments.awaiting_reply == "them" else "inbox"
    )
    filters = Filters(
        terms=words.terms(arguments.query) if arguments.query else None,
        unread=arguments.unread,
        flagged=arguments.flagged,
        has_attachment=arguments.has_attachment,
        awaiting=arguments.awaiting_reply,
        by_thread=bool(arguments.by_thread or arguments.awaiting_reply),
        since=_seconds(read_bound(arguments.since, caller.person.zone, "since")),
        before=_seconds(read_bound(arguments.before, caller.person.zone, "before")),
        sender=arguments.from_contains,
        recipient=arguments.to_contains,
        subject=arguments.subject_contains,
        everywhere=mailbox.strip().lower() == "all",
        after=_after(arguments, "emails"),
        limit=arguments.limit,
    )
    if filters.since is not None and filters.before is not None and filters.since >= filters.before:
        raise Refusal(
            "invalid_arguments", "since must be earlier than before.", "For one day, pass the next as before."
        )
    listed = lists.emails(_reader(caller), _accounts(caller), mailbox, filters)
    is_search = filters.terms or filters.sender or filters.recipient or filters.subject
    if is_search and not (listed.total_count or arguments.mailbox.strip() or filters.everywhere):
        listed.hint = f"Only the inbox was searched; mailbox all has the rest. {listed.hint or ''}".strip()
    return listed


@operation("GET mail/emails/{emailId}", reads=_accounts_named, **SHOWN)
def get_email(caller: Caller, arguments: EmailArguments) -> results.WholeEmail:
    """An email's text, recipients and attachments."""
    _account, email = email_of(caller, arguments.email_id, with_text=True)
    return messages.whole(_reader(caller), email, arguments.offset)


@operation("GET mail/emails/batch", reads=_accounts_named, **SHOWN)
def get_emails(caller: Caller, arguments: SeveralArguments) -> results.SeveralEmails:
    """Several emails at once."""
    size = min(arguments.max_chars, ROOM_FOR_ITEMS)
    return messages.several(_reader(caller), _accounts(caller), arguments.email_ids, size)


@operation("GET mail/emails/{emailId}/thread", reads=_accounts_named, **SHOWN)
def get_thread(caller: Caller, arguments: ThreadArguments) -> results.Thread:
    """A whole conversation, from all folders, oldest first, without repeated quotes."""
    account, email = email_of(caller, lookup.email_id_in_thread(_accounts(caller), arguments.email_id))
    return messages.thread(_reader(caller), account, email, arguments.limit, _after(arguments, "thread"))


@operation("GET mail/emails/{emailId}/attachments/{attachmentId}", reads=_accounts_named, **SHOWN)
def get_attachment(caller: Caller, arguments: AttachmentArguments) -> results.AttachmentContent:
    """The text of a PDF, DOCX, text, HTML or calendar file, a picture as an image, or else a download link."""
    return attachments.content(*email_of(caller, arguments.email_id), arguments.attachment_id, arguments.offset)


@operation("GET mail/contacts", **READS)
def find_contacts(caller: Caller, arguments: ContactsArguments) -> results.Contacts:
    """Finds people's addresses in the mail, those whom your user writes to most first."""
    skipped = _after(arguments, "contacts") or 0
    return lists.people(_accounts(caller), arguments.query, arguments.limit, skipped, caller.person.zone)


prompts.declare_all()
