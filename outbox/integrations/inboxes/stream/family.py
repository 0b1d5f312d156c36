from typing import Any
from uuid import UUID

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from ironbrain.accounts.access import Caller, access_account
from outbox.integrations.mail.models import MailAccount
from outbox.managed.family import EntriesField, Family, Settings, SettingsForm, Shown, Values

from ..access import readable_inboxes, require_may_start
from ..models import Inbox
from . import intake, watching
from .filters import read_patterns

PATTERNS = "Addresses and @domains; with a leading ! they keep mail out. Default: all"


class InboxSettings(Settings):
    account_id: UUID | None = Field(None, description="The mail account to watch")
    mailbox: str = Field("", max_length=1000, description="The folder to watch. With neither, mail is only submitted")
    senders: list[str] = Field([], max_length=200, description=PATTERNS)
    recipients: list[str] = Field([], max_length=200, description=PATTERNS)


class InboxShown(Shown):
    account_id: UUID | None = None
    mailbox: str | None = None
    senders: list[str]
    recipients: list[str]
    agent_ids: list[UUID]


def _patterns_field(label: Any) -> EntriesField:
    help_text = _("Addresses and @domains, one to a line. A ! in front keeps that mail out. Empty: all.")
    return EntriesField(label=label, required=False, when_empty=_("All"), help_text=help_text)


class InboxForm(SettingsForm):
    account_id = forms.TypedChoiceField(label=_("Account"), required=False, empty_value=None)
    mailbox = forms.CharField(
        label=_("Folder"),
        required=False,
        max_length=1000,
        widget=forms.TextInput({"placeholder": "INBOX"}),
        help_text=_("Mail is taken in from now on. What is there already stays out."),
    )
    senders = _patterns_field(_("Senders"))
    recipients = _patterns_field(_("Recipients"))

    def __init__(self, caller: Caller, data: Any, initial: Values) -> None:
        super().__init__(caller, data, initial)
        accounts = {str(account.id): account.name for account in caller.accounts_of("mail", "imap")}
        self.offer("account_id", accounts | {"": gettext("None: mail is submitted to it")})

    def clean(self) -> Values:
        return self.cleaned_data | ({} if self.cleaned_data.get("account_id") else {"mailbox": ""})


class Inboxes(Family[Inbox]):
    model, noun, plural, icon = Inbox, "inbox", "inboxes", "mail"
    about = "An inbox takes in new mail from a watched folder or from emails_submit, and starts its built-in agents."
    settings, shown, form = InboxSettings, InboxShown, InboxForm
    labels = {
        "create": _("Add an inbox"),
        "upsert": _("Add or change an inbox"),
        "update": _("Change an inbox"),
        "delete": _("Delete an inbox"),
    }
    deleted_with_it = _("Its runs and the mail that was submitted to it are deleted too. The mailbox stays as it is.")

    def visible(self, caller: Caller) -> QuerySet[Inbox]:
        inboxes = super().visible(caller).select_related("account").prefetch_related("agents")
        return inboxes.filter(id__in=readable_inboxes(caller)) if caller.agent else inboxes

    def status(self, caller: Caller, row: Inbox, *, in_full: bool) -> Values:
        return {"mailbox": row.mailbox or None, "agent_ids": [agent.id for agent in row.agents.all()]}

    def clean(self, caller: Caller, row: Inbox | None, values: Values) -> Values:
        if row:
            require_may_start(caller, intake.agents_of(row))
        cleaned: Values = {name: read_patterns(values[name]) for name in ("senders", "recipients")}
        mailbox, account_id = values["mailbox"].strip(), values["account_id"]
        if not mailbox and not account_id:
            return cleaned | {"mailbox": ""}
        account = access_account(caller, "mail", account_id and UUID(account_id), feature="imap")
        return cleaned | {"account_id": str(account.id), "mailbox": mailbox or "INBOX"}

    def notice(self, values: Values, before: Values) -> str:
        return gettext("Its new mail goes to the built-in agents that work on it, and to agents that may read inboxes.")

    def look_up(self, values: Values, before: Values) -> Values:
        same_place = all(values[name] == before.get(name) for name in ("account_id", "mailbox"))
        if not values["account_id"]:
            return {"problem": ""}
        if same_place and (before["enabled"] or not values["enabled"]):
            return {}
        return watching.starting_point(MailAccount.objects.get(id=values["account_id"]), values["mailbox"])


INBOXES = Inboxes()
