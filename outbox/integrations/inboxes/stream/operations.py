"""The tools for inboxes and their emails."""

import binascii
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.fitting import room_beside, text_window, while_room
from ironbrain.catalog.registry import Effect, Operation, declare, operation
from ironbrain.catalog.schemas import Page, ReadArguments, Result, Untrusted, WriteArguments
from outbox.attempts import Attempt, Outcome, succeeded
from outbox.integrations.mail.index.content.parsing import Parsed
from outbox.integrations.mail.index.reading import results
from outbox.kinds import ActionKind, Proposal
from outbox.listing import Filters, local, narrowed, one, paged
from outbox.managed.family import ExternalId
from outbox.managed.tools import ChangeArguments, declare_family
from outbox.models import Action
from outbox.proposals import action_kind

from ..access import governing_accounts, readable_inboxes, visible_emails
from ..models import Email
from . import content, intake
from .family import INBOXES

READS: dict[str, Any] = {"scope": "inbox/emails", "account_kind": "mail", "always_listed": True}
WRITES: dict[str, Any] = {"scope": "inbox/emails:write", "effect": Effect.WRITES}
ROOM_FOR_EACH_LIST = 5000


class EmailFilters(ReadArguments, Filters):
    account_id: SkipJsonSchema[UUID | None] = None
    inbox_id: UUID | None = None
    status: Email.Status | None = None
    external_id: ExternalId = ""


class OneEmail(ReadArguments):
    account_id: SkipJsonSchema[UUID | None] = None
    email_id: UUID
    offset: int = Field(0, ge=0, description="nextOffset, to read on")


class Submit(WriteArguments):
    inbox_id: UUID
    raw: str = Field("", description="The whole message (RFC 5322), as text")
    raw_base64: str = Field("", description="Or its bytes, in base64")
    external_id: ExternalId = Field("", description="Your own id for it")


class Reprocess(WriteArguments):
    email_id: UUID


class DeleteArguments(ChangeArguments):
    email_id: UUID


class Receipt(Result):
    """Ids and codes only, as it passes no gate."""

    id: UUID
    inbox_id: UUID
    status: Email.Status
    filtered_as: str | None = None
    external_id: str | None = None
    received_at: datetime
    run_ids: list[UUID] | None = None
    duplicate: bool | None = Field(None, description="It had been taken in before, so nothing was started")


class Summary(Receipt):
    mail_id: str | None = Field(None, description="Its emailId for the mail tools, if it is in a mailbox")
    gone: bool | None = Field(None, description="It has left the mailbox, or is in a hidden folder")
    subject: str | None = None
    sender: results.Person | None = Field(None, alias="from")
    date: datetime | None = None


class EmailPage(Page[Summary], Untrusted):
    pass


class WholeEmail(Summary, Untrusted):
    to: list[results.Person] = []
    cc: list[results.Person] = []
    reply_to: list[results.Person] = []
    message_id: str | None = None
    attachments: list[results.Attachment] = []
    hidden_text_removed: bool | None = None
    download_url: str
    text: str = ""
    next_offset: int | None = None


def _receipt(caller: Caller, email: Email) -> dict[str, Any]:
    return {
        "id": email.id,
        "inbox_id": email.inbox_id,
        "status": email.status,
        "filtered_as": email.filtered_as or None,
        "external_id": email.external_id or None,
        "received_at": local(caller, email.created_at),
    }


def _summary(caller: Caller, email: Email, said: Parsed | None) -> dict[str, Any]:
    heading = {"subject": said.subject, "sender": said.sender, "date": local(caller, said.date)} if said else {}
    return _receipt(caller, email) | {"mail_id": email.mail_id or None} | (heading or {"gone": True})


def _run_ids(email: Email) -> list[UUID]:
    return list(email.runs.order_by("-created_at").values_list("id", flat=True)[:50])


def access_email(caller: Caller, email_id: UUID) -> Email:
    email = one(visible_emails(caller), email_id, "emails_list")
    content.relocate([email])
    return email


def _listed_accounts(caller: Caller, arguments: EmailFilters) -> Sequence[ConnectedAccount]:
    inboxes = readable_inboxes(caller)
    return governing_accounts(caller, inboxes.filter(id=arguments.inbox_id) if arguments.inbox_id else inboxes)


def _its_account(caller: Caller, arguments: OneEmail) -> Sequence[ConnectedAccount]:
    return governing_accounts(caller, readable_inboxes(caller).filter(emails=arguments.email_id))


declare_family(INBOXES)


@operation("GET inbox/emails", reads=_listed_accounts, **READS)
def emails_list(caller: Caller, arguments: EmailFilters) -> EmailPage:
    """The mail that inboxes have taken in, newest first, with how far it has got."""

    def describe(emails: list[Email]) -> list[Summary]:
        content.relocate(emails)
        said = content.contents(caller, emails)
        return [Summary(**_summary(caller, email, said.get(email.id))) for email in emails]

    lookups = {"inbox_id": "inbox", "status": "status", "external_id": "external_id"}
    return EmailPage(**paged(narrowed(caller, visible_emails(caller), arguments, **lookups), arguments, describe))


@operation("GET inbox/emails/{emailId}", reads=_its_account, **READS)
def emails_get(caller: Caller, arguments: OneEmail) -> WholeEmail:
    """An inbox's email with its text, its runs, and the address from which to download the original."""
    email = access_email(caller, arguments.email_id)
    said = content.contents(caller, [email], with_text=True).get(email.id)
    download_url = settings.PUBLIC_URL + reverse("inbox-email-raw", args=[email.id])
    fields = _summary(caller, email, said) | {"run_ids": _run_ids(email), "download_url": download_url}
    if said is None:
        return WholeEmail(**fields)
    lists: dict[str, Any] = {"to": said.to, "cc": said.cc, "reply_to": said.reply_to}
    lists["attachments"] = [results.attachment_fields(dict(file)) for file in said.attachments]
    fields |= {name: list(while_room(items, ROOM_FOR_EACH_LIST)) for name, items in lists.items()}
    fields |= {"message_id": said.message_id, "hidden_text_removed": said.hidden_text or None}
    return WholeEmail(**fields, **text_window(said.text, arguments.offset, room_beside(fields)))


def _recall(caller: Caller, email_id: UUID) -> Receipt:
    email = one(Email.objects.filter(inbox__in=readable_inboxes(caller)), email_id, "emails_list")
    return Receipt(**_receipt(caller, email), run_ids=_run_ids(email))


def _read(caller: Caller, arguments: Submit) -> intake.Submitted:
    if bool(arguments.raw) == bool(arguments.raw_base64):
        raise Refusal("invalid_arguments", "Pass the message either as raw or as rawBase64.")
    try:
        raw = arguments.raw.encode() or binascii.a2b_base64("".join(arguments.raw_base64.split()), strict_mode=True)
    except ValueError:
        raise Refusal("invalid_arguments", "rawBase64 is not valid base64.") from None
    return intake.read_submission(caller, arguments.inbox_id, raw, arguments.external_id)


def _submit(caller: Caller, submitted: intake.Submitted) -> Receipt:
    email = intake.submit(caller, submitted)
    return Receipt(**_receipt(caller, email), run_ids=_run_ids(email), duplicate=email != submitted.email or None)


declare(
    Operation(
        name="emails_submit",
        description="Hands a raw message to an inbox, as a mail server would. The same message is taken in only once.",
        input=Submit,
        output=Receipt,
        route="POST inbox/emails",
        permission=Permission.PROPOSE,
        takes_attachments=True,
        prepare=_read,
        run=_submit,
        recall=_recall,
        **WRITES,
    )
)


@operation("POST inbox/emails/{emailId}/reprocess", permission=Permission.REPROCESS, recall=_recall, **WRITES)
def emails_reprocess(caller: Caller, arguments: Reprocess) -> Receipt:
    """Starts the inbox's agents on an email again, even if it was filtered."""
    intake.reprocess(caller, access_email(caller, arguments.email_id))
    return _recall(caller, arguments.email_id)


class Deletion(BaseModel):
    email_id: UUID


@action_kind
class DeleteEmail(ActionKind[DeleteArguments, Deletion]):
    name = "emails_delete"
    label = _("Delete an email from an inbox")
    icon = "trash"
    content = Deletion
    preview_template = "inboxes/emails/deletion.html"
    route = "DELETE inbox/emails/{emailId}"
    description = "Propose deleting an email from its inbox, with its runs' transcripts. The mailbox keeps its copy."
    arguments = DeleteArguments
    scope = "inbox/emails:write"
    destroys = True

    @property
    def tool_name(self) -> str:
        return self.name

    def prepare(self, caller: Caller, arguments: DeleteArguments) -> Proposal[Deletion]:
        email = access_email(caller, arguments.email_id)
        return Proposal(account=None, content=Deletion(email_id=email.id), title=email.inbox.name)

    def preview(self, action: Action, content: Deletion) -> dict[str, Any]:
        membership = action.agent and action.agent.membership
        email = membership and visible_emails(Caller(membership)).filter(id=content.email_id).first()
        return {"email": email and emails_get(email.inbox.owner, OneEmail(email_id=email.id))}

    def execute(self, attempt: Attempt[Deletion]) -> Outcome:
        assert attempt.action.agent
        caller = Caller.of(attempt.action.agent)
        if email := visible_emails(caller).filter(id=attempt.content.email_id).first():
            intake.delete(caller, email)
        return succeeded({"emailId": str(attempt.content.email_id)})
