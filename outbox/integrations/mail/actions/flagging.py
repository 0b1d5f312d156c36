"""Marking emails as read or flagged, and putting the marks back."""

import re
from collections.abc import Sequence
from typing import Any, Self

from django import forms
from django.utils.translation import gettext, override, pgettext_lazy
from django.utils.translation import gettext_lazy as _
from pydantic import Field, model_validator

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from outbox.attempts import Attempt, Outcome
from outbox.integrations.mail import imap
from outbox.integrations.mail.actions import bulk, store
from outbox.integrations.mail.actions.references import Reference, account_of, current_rows
from outbox.integrations.mail.index import changes
from outbox.integrations.mail.models import MailAccount
from outbox.kinds import Proposal
from outbox.models import Action
from outbox.proposals import action_kind

FLAGS = {"seen": rb"\Seen", "flagged": rb"\Flagged"}
WORDING = {
    ("seen", True): _("Mark as read"),
    ("seen", False): _("Mark as unread"),
    ("flagged", True): _("Flag"),
    ("flagged", False): _("Remove the flag"),
}


class FlagArguments(bulk.BulkArguments):
    seen: bool | None = Field(None, description="true marks as read")
    flagged: bool | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.seen is None and self.flagged is None:
            raise ValueError("Give seen, flagged or both")
        return self


class Marking(bulk.Item):
    marks: dict[str, bool]  # by the keys of FLAGS

    @property
    def wording(self) -> str:
        return ", ".join(str(WORDING[mark]) for mark in self.marks.items())


class Markings(bulk.Batch[Marking]):
    pass


def _mark_field(name: str, label: Any) -> forms.NullBooleanField:
    choices = [("", _("Leave as it is")), (True, WORDING[name, True]), (False, WORDING[name, False])]
    return forms.NullBooleanField(label=label, widget=forms.Select(choices=choices))


class FlagForm(bulk.BulkForm):
    seen = _mark_field("seen", _("Read"))
    flagged = _mark_field("flagged", pgettext_lazy("noun", "Flag"))


class FlagKind(bulk.BulkKind[FlagArguments, Markings]):
    content = Markings
    icon = "check"
    preview_template = "mail/actions/markings.html"

    def preview(self, action: Action, content: Markings) -> dict[str, Any]:
        return {"groups": bulk.grouped(((item.email.folder, item.wording), item) for item in content.items)}

    def execute(self, attempt: Attempt[Markings]) -> Outcome:
        """Setting a flag twice does no harm, so there is no point of no return."""
        account, items = account_of(attempt.action), attempt.content.items
        known = current_rows(account, (item.email for item in items))
        current = [Marking(email=item.email.follow(known.get(item.email.email_id)), marks=item.marks) for item in items]
        done: dict[str, dict[str, Any]] = {}
        for group in bulk.grouped(((item.email.folder, item.wording), item) for item in current):
            fates = _mark(attempt, account, [item.email for item in group], group[0].marks)
            rows = [known[key] for key, fate in fates.items() if key in known and fate["status"] == "succeeded"]
            changes.record_flags(rows, **group[0].marks)
            done |= fates
        return bulk.conclude(bulk.outcomes(items, done))

    def listed_summary(self, summary: str) -> str:
        return re.sub(r"\w[^,;]*", lambda wording: gettext(wording[0]), summary)

    def can_undo(self, action: Action, content: Markings) -> bool:
        return bool(_markings_back(action, content))

    def undo(self, caller: Caller, action: Action, content: Markings) -> tuple[str, Proposal[Any]]:
        return FlagBack.name, _propose(account_of(action), _markings_back(action, content))


@action_kind
class FlagEmail(FlagKind):
    name = "flag_email"
    label = _("Mark emails")
    route = "POST mail/flag"
    description = "Propose marking emails read, unread, flagged or unflagged, as one approval."
    arguments = FlagArguments

    def prepare(self, caller: Caller, arguments: FlagArguments) -> Proposal[Markings]:
        account, emails = arguments.access(caller)
        marks = arguments.model_dump(include=set(FLAGS), exclude_none=True)
        return _propose(account, [Marking(email=Reference.to(email), marks=marks) for email in emails])

    def form(self, action: Action, content: Markings, data: Any = None, files: Any = None) -> FlagForm:
        return FlagForm(content.items, data, **content.items[0].marks)

    def edit(self, caller: Caller, action: Action, content: Markings, form: FlagForm) -> Proposal[Markings]:
        marks = {name: form.cleaned_data[name] for name in FLAGS if form.cleaned_data[name] is not None}
        if not marks:
            raise Refusal("invalid_arguments", gettext("Choose at least one change, or reject the action."))
        items = [Marking(email=item.email, marks=marks) for item in form.kept(content.items)]
        return _propose(account_of(action), items)

    def editable(self, content: Markings) -> dict[str, Any]:
        return super().editable(content) | content.items[0].marks


@action_kind
class FlagBack(FlagKind):
    name = "undo_flag_email"
    label = _("Put the marks back")
    icon = "undo"
    amounts_to = (FlagEmail.name,)


def _propose(account: MailAccount, items: list[Marking]) -> Proposal[Markings]:
    with override("en"):
        summary = "; ".join(dict.fromkeys(item.wording for item in items))
    return bulk.propose(account, Markings(items=items), summary)


def _mark(
    attempt: Attempt[Markings], account: MailAccount, emails: Sequence[Reference], marks: dict[str, bool]
) -> dict[str, dict[str, Any]]:
    try:
        with imap.connection(account, emails[0].folder) as client:
            before = store.verify(client, emails)
            # Noted first, and never overwritten: a second attempt would find the marks already set.
            earlier = {email.email_id: _differing(before[email.uid], marks) for email in emails if email.uid in before}
            attempt.checkpoint(earlier=earlier | attempt.progress.get("earlier", {}))
            for name, is_set in marks.items():
                (client.add_flags if is_set else client.remove_flags)(list(before), [FLAGS[name]], silent=True)
            after = store.flags_of(client, list(before))
    except Refusal as refusal:
        if refusal.code != "server_refused":
            raise
        return {email.email_id: {"status": "failed", "detail": refusal.message} for email in emails}
    return {email.email_id: _fate(after.get(email.uid), marks) for email in emails}


def _differing(flags: set[bytes], marks: dict[str, bool]) -> dict[str, bool]:
    """The email's own value for each mark that it does not have as wanted."""
    return {name: not wanted for name, wanted in marks.items() if (FLAGS[name] in flags) != wanted}


def _fate(flags: set[bytes] | None, marks: dict[str, bool]) -> dict[str, Any]:
    if flags is None:
        return {"status": "failed", "detail": str(bulk.GONE)}
    if _differing(flags, marks):
        return {"status": "failed", "detail": gettext("The server did not keep the mark.")}
    return {"status": "succeeded"}


def _markings_back(action: Action, markings: Markings) -> list[Marking]:
    earlier = action.progress.get("earlier", {})
    return [
        Marking(email=item.email, marks=marks) for item in markings.items if (marks := earlier.get(item.email.email_id))
    ]
