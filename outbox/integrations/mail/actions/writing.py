"""What all kinds that write a message share: facts, warnings, preview, downloads and editing."""

from typing import Any, TypeVar

from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from outbox import reads
from outbox.inspection import recipients
from outbox.integrations.mail.actions import acquaintance, conversations, folding, letters, markup, review, scheduling
from outbox.integrations.mail.actions.arguments import LetterArguments
from outbox.integrations.mail.actions.attachments import Attachments
from outbox.integrations.mail.actions.forms import LetterForm
from outbox.integrations.mail.actions.letters import Letter
from outbox.integrations.mail.actions.references import Reference, account_of
from outbox.kinds import ActionArguments, ActionKind, Conversation, File, Proposal
from outbox.models import Action
from outbox.warnings import Finding, Outgoing

ArgumentsT = TypeVar("ArgumentsT", bound=ActionArguments)

reads.SOURCES[conversations.SOURCE] = conversations.glimpse
recipients.ADDRESS_BOOKS.append(acquaintance.address_books)


class LetterKind(ActionKind[ArgumentsT, Letter]):
    account_kind = "mail"
    content = Letter
    preview_template = "mail/actions/letter.html"
    icon = "send"
    scope = "mail:write"
    feature = "smtp"
    takes_attachments = True
    reaches_others = True
    rule_conditions: tuple[str, ...] | None = ("recipients",)

    def facts(self, content: Letter) -> dict[str, Any]:
        return {"recipients": [recipient.key for recipient in content.recipients]}

    def preview(self, action: Action, content: Letter) -> dict[str, Any]:
        return review.preview(action, content) | {"sends": self.reaches_others, "parts": folding.parts(action, content)}

    def needs_closer_look(self, action: Action, content: Letter) -> bool:
        return self.always_asks or (self.reaches_others and folding.has_files_to_open(action, content))

    def outgoing(self, content: Letter) -> Outgoing:
        return review.outgoing(content)

    def warnings(self, action: Action, content: Letter) -> list[Finding]:
        outgoing = review.in_its_thread(action, content)
        circle = recipients.Circle.of(action, outgoing)
        return [*self.inspect(action, content, outgoing, circle), *review.check(content, outgoing, circle)]

    def news(self, action: Action, content: Letter) -> list[Finding]:
        answered = self._answered(action, content)
        return list(conversations.news(action, account_of(action), answered)) if answered else []

    def recheck(self, action: Action, content: Letter) -> list[Finding]:
        if answered := self._answered(action, content):
            conversations.ask_server(account_of(action), answered)
        return self.news(action, content)

    def _answered(self, action: Action, content: Letter) -> Reference | None:
        sends_reply = self.reaches_others and review.is_reply(action, content)
        return content.original if sends_reply and action.account and "imap" in action.account.features else None

    def conversation(self, caller: Caller, action: Action, content: Letter) -> Conversation | None:
        return conversations.for_review(caller, action, content)

    def file(self, action: Action, content: Letter, key: str) -> File:
        file = next((file for file in content.attachments if file.key == key), None)
        if file is None:
            raise Refusal("not_found", _("There is no such file."))
        return File(file.name, file.type, file.read(action))

    def form(self, action: Action, content: Letter, data: Any = None, files: Any = None) -> LetterForm:
        return LetterForm(content, account_of(action).senders(), data, files, sends=self.reaches_others)

    def edit(self, caller: Caller, action: Action, content: Letter, form: LetterForm) -> Proposal[Letter]:
        typed, letter, account = form.cleaned_data, content.model_copy(), account_of(action)
        letter.sign_as(letters.choose_identity(account, typed["sender"]))
        letter.take(_as_arguments(content, typed))
        if not typed.get("signed"):
            letter.signature = ""
        if not typed.get("quoted"):
            letter.quote = letter.quote_html = ""
        if "send_at" in form.changed_data:
            letter.send_at = scheduling.checked_send_at(typed["send_at"])
        files = Attachments(account, [file for file in content.attachments if file.key in typed.get("attachments", ())])
        for upload in typed["uploads"]:
            files.add_upload(upload)
        _drop_missing_images(letter, content, files)
        return letters.propose(letter, files, is_draft=not self.reaches_others)

    def editable(self, content: Letter) -> dict[str, Any]:
        return {
            "from": content.sender.address,
            **{name: [str(address) for address in getattr(content, name)] for name in ("to", "cc", "bcc")},
            "subject": content.subject,
            "body": content.body,
            "format": content.format,
            "signed": bool(content.signature),
            "quotesOriginal": bool(content.quote),
            "attachments": [file.name for file in content.attachments],
            "sendAt": content.send_at and content.send_at.isoformat(),
        }


def _as_arguments(before: Letter, typed: dict[str, Any]) -> LetterArguments:
    """An untouched body is not given, so that a draft keeps its formatting."""
    text_format = "markdown" if typed["is_markdown"] else "text"
    untouched = (typed["body"], text_format) == (before.body, before.format)
    given = {name: typed[name] for name in ("to", "cc", "bcc", "subject")}
    return LetterArguments.model_validate(given | {"format": text_format, "body": None if untouched else typed["body"]})


def _drop_missing_images(letter: Letter, before: Letter, files: Attachments) -> None:
    if any(file.content_id and file not in files.files for file in before.attachments):
        letter.body_html = markup.from_received(letter.body_html, files.content_ids)
        letter.quote_html = markup.from_received(letter.quote_html, files.content_ids)
