"""A message as it is frozen for review: what a person or an agent wrote, and the exact parts made from it."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Literal

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel

from ironbrain.catalog.errors import Refusal
from outbox import invisible
from outbox.integrations.mail import compose
from outbox.integrations.mail.actions import markup
from outbox.integrations.mail.actions.arguments import MAX_BODY, LetterArguments
from outbox.integrations.mail.actions.attachments import Attachment, Attachments
from outbox.integrations.mail.actions.references import Reference
from outbox.integrations.mail.addresses import (
    MAX_RECIPIENTS,
    Address,
    distinct,
    from_header,
    parse_address,
    parse_addresses,
)
from outbox.integrations.mail.models import Identity, MailAccount
from outbox.kinds import Proposal
from outbox.models import Action
from outbox.text import plain_breaks

MAX_SUBJECT = 998
ACTION_IN_MESSAGE_ID = re.compile(r"<([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})@")
BREAKS_A_HEADER = re.compile(r"[\x00-\x08\n-\x1f\x7f\x85\u2028\u2029]")


class Letter(BaseModel):
    sender: Address
    to: list[Address] = []
    cc: list[Address] = []
    bcc: list[Address] = []
    reply_to: list[Address] = []
    subject: str = ""
    body: str = ""
    format: Literal["text", "markdown"] = "text"
    body_html: str = ""  # a draft's own HTML, as long as nobody edits its text
    signature: str = ""
    quote: str = ""
    quote_html: str = ""
    calendar: str = ""  # the reply to an invitation
    attachments: list[Attachment] = []
    in_reply_to: str = ""
    references: list[str] = []
    send_at: datetime | None = None
    original: Reference | None = None  # the email that is answered or forwarded
    draft: Reference | None = None  # the draft that is replaced or sent
    draft_is_foreign: bool = False

    # Made by `propose`. These alone are shown and sent.
    text: str = ""
    html: str = ""

    @property
    def recipients(self) -> list[Address]:
        return [*self.to, *self.cc, *self.bcc]

    def sign_as(self, identity: Identity) -> None:
        self.sender = address_of(identity)
        self.signature = plain_breaks(identity.signature).strip()

    def take(self, arguments: LetterArguments) -> None:
        """Sets what the arguments give, and leaves the rest."""
        for name in ("to", "cc", "bcc"):
            if (typed := getattr(arguments, name)) is not None:
                setattr(self, name, parse_addresses(typed))
        if arguments.subject is not None:
            self.subject = _checked_subject(arguments.subject)
        if arguments.body is not None:
            self.body, self.format, self.body_html = _checked_body(arguments.body), arguments.format, ""

    def message(self, action: Action, account: MailAccount) -> compose.Message:
        """Without Bcc. Every attempt has the same Message-ID, so that a recipient's server can spot a repeat."""
        return compose.Message(
            sender=self.sender,
            to=self.to,
            cc=self.cc,
            reply_to=self.reply_to,
            subject=self.subject,
            text=self.text,
            html=self.html,
            calendar=self.calendar,
            message_id=self.message_id(action),
            date=timezone.now().astimezone(account.owner.zone),
            in_reply_to=self.in_reply_to,
            references=self.references,
            files=[
                compose.File(file.name, file.type, partial(file.read, action), file.content_id, file.charset)
                for file in self.attachments
            ],
        )

    def message_id(self, action: Action) -> str:
        return f"<{action.id}@{self.sender.domain}>"


def new_letter(identity: Identity) -> Letter:
    letter = Letter(sender=address_of(identity))
    letter.sign_as(identity)
    return letter


def address_of(identity: Identity) -> Address:
    return from_header(identity.name, identity.address)


def choose_identity(account: MailAccount, typed: str = "", preferred: Iterable[str] = ()) -> Identity:
    """The one that was asked for, else the first preferred address that is one, else the default."""
    identities = {identity.address.lower(): identity for identity in account.senders()}
    if not typed.strip():
        return identities[next(key for key in [*map(str.lower, preferred), *identities] if key in identities)]
    wanted = parse_address(typed)
    if wanted.key not in identities:
        raise Refusal(
            "invalid_arguments",
            _("%(address)s is not an identity of this account.") % {"address": wanted.address},
            _("Send as one of these, or have its owner add it: %(known)s.") % {"known": ", ".join(identities)},
        )
    return identities[wanted.key]


def propose(letter: Letter, files: Attachments, *, is_draft: bool = False, must_ask: str = "") -> Proposal[Letter]:
    """Checks the whole, and makes its text and HTML."""
    letter.cc = distinct(letter.cc, without=letter.to)
    letter.bcc = distinct(letter.bcc, without=[*letter.to, *letter.cc])
    letter.attachments = files.files
    _check_recipients(letter.recipients, needed=not is_draft)
    letter.text, letter.html = _parts(letter)
    if not (letter.subject or letter.body.strip() or letter.quote or letter.attachments):
        raise Refusal("invalid_arguments", _("The message is empty."), _("Give it a subject or a body."))
    subjects = [email for email in (letter.original, letter.draft) if email]
    return Proposal(
        account=files.account,
        content=letter,
        title=letter.subject or "(no subject)",
        summary=", ".join(recipient.address for recipient in letter.recipients),
        blobs=files.blobs,
        due_at=letter.send_at,
        subject_ids=[email.email_id for email in subjects],
        quotes=list({*files.quoted, *([files.account] if subjects else [])}),
        must_ask=must_ask,
    )


def _checked_subject(typed: str) -> str:
    subject = typed.strip()
    if BREAKS_A_HEADER.search(subject):
        raise Refusal("invalid_arguments", _("The subject contains a line break or a control character."))
    if len(subject) > MAX_SUBJECT:
        raise Refusal("too_large", _("A subject can have at most %(most)d characters.") % {"most": MAX_SUBJECT})
    return subject


def _checked_body(typed: str) -> str:
    if len(typed) > MAX_BODY:
        message = _("A body can have at most %(most)d characters.") % {"most": MAX_BODY}
        raise Refusal("too_large", message, _("Attach long text as a file."))
    if "\0" in typed:
        raise Refusal("invalid_arguments", _("The body contains the character %s.") % invisible.first("\0"))
    return plain_breaks(typed).rstrip(" \t\n")


def _check_recipients(recipients: Sequence[Address], needed: bool) -> None:
    if needed and not recipients:
        raise Refusal(
            "invalid_arguments", _("The message has no recipient."), _("Give at least one of to, cc and bcc.")
        )
    if len(recipients) > MAX_RECIPIENTS:
        message = _("A message can have at most %(most)d recipients, and this one has %(count)d.")
        raise Refusal("too_large", message % {"most": MAX_RECIPIENTS, "count": len(recipients)})


def _parts(letter: Letter) -> tuple[str, str]:
    """The text and the HTML, each of body, signature and quote. A body that has either already gets no second one."""
    body_html = letter.body_html or (markup.from_markdown(letter.body) if letter.format == "markdown" else "")
    body = markup.to_text(body_html) if body_html else letter.body
    signature = f"-- \n{letter.signature}" if letter.signature and not _is_signed(body, letter.signature) else ""
    quote, quote_html = ("", "") if _squeeze(letter.quote) in _squeeze(body) else (letter.quote, letter.quote_html)
    text = "\n\n".join(filter(None, [body, signature, quote]))
    if not (body_html or quote_html):
        return text, ""
    pieces = [body_html or markup.from_text(body), markup.from_text(signature), quote_html or markup.from_text(quote)]
    return text, "\n".join(filter(None, pieces))


def _is_signed(body: str, signature: str) -> bool:
    lines, wanted = (f"\n{_squeeze(text)}\n" for text in (body, signature))
    return lines.endswith(wanted) or f"\n--{wanted}" in lines


def _squeeze(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip())
