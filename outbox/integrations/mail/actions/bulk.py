"""What moving and flagging share: many emails as one approval, from which the reviewer can untick some."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from django import forms
from django.utils.html import format_html
from django.utils.translation import gettext, ngettext, override
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from outbox import attempts, invisible
from outbox.attempts import ItemOutcome, Outcome
from outbox.integrations.mail.actions.references import Reference, access_emails
from outbox.integrations.mail.index.models import Email
from outbox.integrations.mail.models import MailAccount
from outbox.kinds import ActionArguments, ActionKind, Proposal

MAX_EMAILS = 500
GONE = _("It is no longer where it was, so it was left alone.")


class BulkArguments(ActionArguments):
    email_ids: list[str] = Field(min_length=1, json_schema_extra={"maxItems": MAX_EMAILS})

    def access(self, caller: Caller) -> tuple[MailAccount, list[Email]]:
        if len(self.email_ids) > MAX_EMAILS:
            raise Refusal("too_large", f"One action takes at most {MAX_EMAILS} emails.", "Propose several.")
        return access_emails(caller, self.account_id, self.email_ids)


class Item(BaseModel):
    email: Reference


ItemT = TypeVar("ItemT", bound=Item)
ArgumentsT = TypeVar("ArgumentsT", bound=BulkArguments)


class Batch(BaseModel, Generic[ItemT]):
    items: list[ItemT]


BatchT = TypeVar("BatchT", bound=Batch[Any])


class BulkForm(forms.Form):
    emails = forms.MultipleChoiceField(
        label=_("Emails"),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Keep at least one email, or reject the action.")},
    )

    def __init__(self, items: Sequence[Item], data: Any = None, **initial: Any) -> None:
        super().__init__(data, initial={"emails": [item.email.email_id for item in items], **initial})
        self.fields["emails"] = emails = self.fields.pop("emails")  # the long list comes last
        emails.choices = [(item.email.email_id, _choice(item.email)) for item in items]  # type: ignore[attr-defined]

    def kept(self, items: Iterable[ItemT]) -> list[ItemT]:
        ticked = set(self.cleaned_data["emails"])
        return [item for item in items if item.email.email_id in ticked]


class BulkKind(ActionKind[ArgumentsT, BatchT]):
    account_kind = "mail"
    scope = "mail:write"
    feature = "imap"
    tidies = True

    def listed_title(self, title: str) -> str:
        counted = re.fullmatch(r"(1) email|([2-9]|[1-9][0-9]{1,3}) emails", title)
        return _counted(int(counted[1] or counted[2])) if counted else title

    def editable(self, content: BatchT) -> dict[str, Any]:
        return {"emailIds": [item.email.email_id for item in content.items]}


def _counted(count: int) -> str:
    return ngettext("%(count)d email", "%(count)d emails", count) % {"count": count}


def propose(account: MailAccount, batch: BatchT, summary: str, must_ask: str = "") -> Proposal[BatchT]:
    emails = [item.email for item in batch.items]
    with override("en"):
        count = _counted(len(emails))
    return Proposal(
        account=account,
        content=batch,
        title=(len(emails) == 1 and emails[0].subject) or count,
        summary=summary,
        subject_ids=[email.email_id for email in emails],
        quotes=[account],
        must_ask=must_ask,
    )


def grouped(pairs: Iterable[tuple[Any, ItemT]]) -> Iterable[list[ItemT]]:
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups.values()


def outcomes(items: Iterable[Item], known: Mapping[str, Mapping[str, Any]]) -> list[ItemOutcome]:
    """`known` has the status, and perhaps a detail, of each email that was dealt with."""
    return [
        ItemOutcome(
            item=item.email.email_id,
            label=item.email.subject or gettext("(no subject)"),
            status=known.get(item.email.email_id, {}).get("status", "waiting"),
            detail=known.get(item.email.email_id, {}).get("detail", ""),
        )
        for item in items
    ]


def conclude(items: Sequence[ItemOutcome]) -> Outcome:
    """It succeeded if it did for any email; the result says for how many it did not."""
    counts = Counter(item.status for item in items)
    if not counts["succeeded"]:
        return attempts.failed(Refusal("conflict", gettext("No email was changed."), items[0].detail), items)
    warning = gettext("For %(failed)d of %(all)d emails it failed.") % {"failed": counts["failed"], "all": len(items)}
    return attempts.succeeded({"warnings": [warning]} if counts["failed"] else None, items)


def _choice(email: Reference) -> str:
    subject, sender = invisible.reveal(email.subject or gettext("(no subject)")), invisible.reveal(email.sender_address)
    return format_html('<span class="row-main"><bdi>{}</bdi><bdi>{}</bdi></span>', subject, sender)
