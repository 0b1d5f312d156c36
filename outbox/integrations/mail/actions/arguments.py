"""What agents pass to write a message. Every word here is in every tools/list, so there are few."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ironbrain.catalog.schemas import AnyCase, Arguments, NumberAsText
from outbox.kinds import ActionArguments

MAX_ATTACHMENTS = 100
MAX_BODY = 500_000


class AttachmentArguments(Arguments):
    name: str = ""
    type: str = ""
    content_base64: str | None = None
    email_id: str = ""
    attachment_id: Annotated[str, NumberAsText] = ""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given = self.name and self.content_base64 is not None and not (self.email_id or self.attachment_id)
        referred = self.email_id and self.attachment_id and self.content_base64 is None
        if not (given or referred):
            raise ValueError("give either name and contentBase64, or emailId and attachmentId")
        return self


class LetterArguments(ActionArguments):
    to: list[str] | None = None
    cc: list[str] | None = None
    bcc: list[str] | None = None
    subject: str | None = None
    body: str | None = None
    format: Annotated[Literal["text", "markdown"], AnyCase] = "text"
    sender: str = Field("", alias="from", description="One of the account's identities")
    attachments: list[AttachmentArguments] | None = Field(
        None, max_length=MAX_ATTACHMENTS, description="{name, contentBase64} or {emailId, attachmentId}"
    )


class Scheduling(ActionArguments):
    send_at: str = Field("", max_length=50, description="Send later: ISO 8601")


class SendArguments(Scheduling, LetterArguments):
    pass


class ForwardArguments(SendArguments):
    email_id: str


class ReplyArguments(ForwardArguments):
    reply_all: bool = False


class SaveDraftArguments(LetterArguments):
    reply_to_email_id: str = ""
    reply_all: bool = False
    replaces_email_id: str = Field("", description="Draft to revise; omitted fields stay")


class SendDraftArguments(Scheduling):
    email_id: str
