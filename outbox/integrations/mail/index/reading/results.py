"""What agents are given. Anything that a sender can make long is cut here, and the cut is stated."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any, Literal, TypeVar
from uuid import UUID

from pydantic import Field

from ironbrain.catalog.fitting import while_room
from ironbrain.catalog.schemas import Illustrated, Page, Result, Schema, Untrusted
from outbox.integrations.mail.index.models import Email, message_of

T = TypeVar("T")

NOTABLY_LATER = timedelta(hours=1)


class Person(Schema):
    name: str
    address: str


class Attachment(Schema):
    id: str
    name: str
    type: str
    size: int
    inline: bool | None = None


class Caveats(Result):
    stale: bool | None = Field(None, description="A server could not be asked, so its latest changes are missing.")
    partial: bool | None = Field(None, description="Not all mail is indexed yet.")
    hint: str | None = None


class Mailbox(Schema):
    account_id: UUID
    name: str
    role: str | None
    total: int
    unread: int


class Mailboxes(Page[Mailbox], Caveats, Untrusted):
    pass


class Heading(Schema):
    id: str
    mailbox: str
    subject: str
    sender: Person = Field(alias="from")
    to: list[Person]
    more_to: int | None = None
    date: datetime
    arrived_at: datetime | None = Field(None, description="Where it differs from the date that the sender gave.")
    unread: bool
    flagged: bool
    draft: bool | None = None
    has_attachment: bool
    bulk: bool
    hidden_text_removed: bool | None = Field(None, description="It had text that a person would not see.")
    pending_action_ids: list[UUID] | None = None


class InThread(Schema):
    account_id: UUID
    thread_id: str
    awaiting_reply: Literal["me", "them"] | None = None


class Summary(InThread, Heading):
    snippet: str


class Emails(Page[Summary], Caveats, Untrusted):
    total_count: int


class Written(Heading):
    cc: list[Person] | None = None
    more_cc: int | None = None
    bcc: list[Person] | None = None
    reply_to: list[Person] | None = None
    attachments: list[Attachment] | None = None
    more_attachments: int | None = None
    text: str = ""


class Detail(InThread, Written):
    snippet: str
    cc: list[Person]
    reply_to: list[Person]
    message_id: str
    attachments: list[Attachment]
    next_offset: int | None = None


class WholeEmail(Detail, Untrusted):
    next_offset: int | None


class SeveralEmails(Untrusted):
    items: list[Detail]
    not_found: list[str] | None = None
    remaining_email_ids: list[str] | None = Field(None, description="These did not fit; ask for them again.")


class Contribution(Written):
    truncated: bool | None = Field(None, description="get_email has the whole text.")


class Thread(Page[Contribution], InThread, Caveats, Untrusted):
    total_count: int


class AttachmentContent(Attachment, Untrusted, Illustrated):
    email_id: str
    text: str | None = None
    next_offset: int | None
    hidden_text_removed: bool | None = None
    download_url: str
    hint: str | None = None


class Contact(Person):
    sent_count: int
    received_count: int
    last_contact: datetime


class Contacts(Page[Contact], Caveats, Untrusted):
    pass


@dataclass
class Reader:
    """Describes emails for one caller."""

    zone: tzinfo
    pending_actions: dict[str, list[UUID]]

    def summary(self, email: Email) -> Summary:
        return Summary(**self._heading(email, room_for_recipients=500), snippet=message_of(email).snippet)

    def detail(self, email: Email) -> dict[str, Any]:
        message = message_of(email)
        cc, more_cc = _first(message.cc, 6000)
        attachments, more_attachments = _first(list(map(attachment_fields, message.attachments)), 14_000)
        return self._heading(email, room_for_recipients=6000) | {
            "snippet": message.snippet,
            "cc": cc,
            "more_cc": more_cc,
            "bcc": _first(message.bcc, 3000)[0] or None,
            "reply_to": _first(message.reply_to, 1500)[0],
            "message_id": message.message_id,
            "attachments": attachments,
            "more_attachments": more_attachments,
        }

    def _heading(self, email: Email, room_for_recipients: int) -> dict[str, Any]:
        message, arrived = message_of(email), email.arrived_at
        date = message.date or arrived
        to, more_to = _first(message.to, room_for_recipients)
        return {
            "id": email.public_id,
            **in_thread(email),
            "mailbox": email.folder.name if email.folder else "",
            "subject": message.subject,
            "sender": message.sender,
            "to": to,
            "more_to": more_to,
            "date": date.astimezone(self.zone),
            "arrived_at": arrived.astimezone(self.zone) if abs(arrived - date) > NOTABLY_LATER else None,
            "unread": email.unread,
            "flagged": email.flagged,
            "draft": email.draft or None,
            "has_attachment": email.has_attachment,
            "bulk": email.bulk,
            "hidden_text_removed": message.hidden_text or None,
            "pending_action_ids": self.pending_actions.get(email.public_id),
        }


def in_thread(email: Email) -> dict[str, Any]:
    return {
        "account_id": email.account_id,
        "thread_id": f"t{email.thread or 0:x}",
        "awaiting_reply": email.awaiting or None,
    }


def attachment_fields(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: stored[name] for name in ("id", "name", "type", "size")} | {"inline": stored["inline"] or None}


def _first(items: Sequence[T], room: int) -> tuple[list[T], int | None]:
    """As many as fit, and how many more there are."""
    fitting = list(while_room(items, room))
    return fitting, len(items) - len(fitting) or None
