"""Moving, archiving and trashing emails, and moving them back."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from django import forms
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from outbox import invisible, policy
from outbox.attempts import Attempt, Outcome
from outbox.integrations.mail import folders, imap
from outbox.integrations.mail.actions import bulk, moving, store
from outbox.integrations.mail.actions.bulk import BulkArguments, BulkForm
from outbox.integrations.mail.actions.moving import Move, Moves
from outbox.integrations.mail.actions.references import Reference, account_of
from outbox.integrations.mail.folders import Folder
from outbox.integrations.mail.index.sync.folders import stored
from outbox.integrations.mail.models import MailAccount
from outbox.kinds import Proposal
from outbox.models import Action
from outbox.proposals import action_kind

ArgumentsT = TypeVar("ArgumentsT", bound=BulkArguments)

ASKS_ALWAYS = {
    "sent": gettext_noop("It moves emails to Sent, where they count as written by you."),
    "junk": gettext_noop("It moves emails to the junk folder, which providers empty."),
}


class MoveArguments(BulkArguments):
    to_mailbox: str = Field(min_length=1, max_length=250, description="Name or role")
    create_mailbox: bool = False


class MoveForm(BulkForm):
    folder = forms.CharField(label=_("To folder"), max_length=250)
    create = forms.BooleanField(label=_("Create it if it does not exist"), required=False)


class MoveKind(bulk.BulkKind[ArgumentsT, Moves]):
    content = Moves
    icon = "folder"
    preview_template = "mail/actions/moves.html"
    rule_conditions = ("folder",)

    def facts(self, content: Moves) -> dict[str, Any]:
        targets = sorted({item.target for item in content.items})
        facts: dict[str, Any] = {"folders": targets} if len(targets) > 1 else {"folder": targets[0]}
        return facts | ({"trash": content.trash} if content.trash in targets else {})

    def facts_as(self, kind: str, facts: Mapping[str, Any]) -> Mapping[str, Any] | None:
        if kind != TrashEmail.name:
            return facts
        return {"folder": facts["trash"]} if "trash" in facts else None

    def preview(self, action: Action, content: Moves) -> dict[str, Any]:
        return {"groups": bulk.grouped(((item.email.folder, item.target), item) for item in content.items)}

    def form(self, action: Action, content: Moves, data: Any = None, files: Any = None) -> BulkForm:
        return BulkForm(content.items, data)

    def edit(self, caller: Caller, action: Action, content: Moves, form: BulkForm) -> Proposal[Moves]:
        return _propose(account_of(action), form.kept(content.items), content.new_folders, trash=content.trash)

    def execute(self, attempt: Attempt[Moves]) -> Outcome:
        return moving.execute(attempt)

    def can_undo(self, action: Action, content: Moves) -> bool:
        return bool(_moves_back(action, content))

    def undo(self, caller: Caller, action: Action, content: Moves) -> tuple[str, Proposal[Any]]:
        account, items = account_of(action), _moves_back(action, content)
        targets = {item.target for item in items}
        trash = next((each.name for each in stored(account) if each.role == "trash" and each.name in targets), "")
        return MoveBack.name, _propose(account, items, [], trash=trash)


@action_kind
class MoveEmail(MoveKind[MoveArguments]):
    name = "move_email"
    label = _("Move emails")
    route = "POST mail/move"
    description = "Propose moving emails to a folder, as one approval."
    arguments = MoveArguments
    amounts_to = ("trash_email",)
    asks_with_them = gettext_noop("It moves emails to the trash.")

    def prepare(self, caller: Caller, arguments: MoveArguments) -> Proposal[Moves]:
        account, emails = arguments.access(caller)
        listed = _folders(account)
        target = _target(caller, account, listed, arguments.to_mailbox, arguments.create_mailbox)
        return _propose_move(account, listed, [Reference.to(email) for email in emails], target)

    def form(self, action: Action, content: Moves, data: Any = None, files: Any = None) -> BulkForm:
        return MoveForm(content.items, data, folder=content.items[0].target, create=bool(content.new_folders))

    def edit(self, caller: Caller, action: Action, content: Moves, form: BulkForm) -> Proposal[Moves]:
        if not {"folder", "create"} & set(form.changed_data):
            return super().edit(caller, action, content, form)
        listed = _folders(account := account_of(action))
        target = _target(caller, account, listed, form.cleaned_data["folder"], form.cleaned_data["create"])
        return _propose_move(account, listed, [item.email for item in form.kept(content.items)], target)

    def editable(self, content: Moves) -> dict[str, Any]:
        return super().editable(content) | {"toMailbox": content.items[0].target}


@action_kind
class ArchiveEmail(MoveKind[BulkArguments]):
    name = "archive_email"
    label = _("Archive emails")
    route = "POST mail/archive"
    description = "Propose archiving emails, as one approval."
    arguments = BulkArguments

    def prepare(self, caller: Caller, arguments: BulkArguments) -> Proposal[Moves]:
        account, emails = arguments.access(caller)
        listed, zone = _folders(account), account.owner.zone
        months = [email.arrived_at.astimezone(zone).date().replace(day=1) for email in emails]
        targets = {month: folders.archive_name(account, listed, month) for month in set(months)}
        items = [
            Move(email=Reference.to(email), target=targets[month] or store.folder_for(listed, "archive"))
            for email, month in zip(emails, months, strict=True)
        ]
        return _propose(account, items, _missing(listed, items))


@action_kind
class TrashEmail(MoveKind[BulkArguments]):
    name = "trash_email"
    label = _("Move emails to the trash")
    icon = "trash"
    route = "POST mail/trash"
    description = "Propose moving emails to the trash, as one approval. Nothing is deleted for good."
    arguments = BulkArguments
    destroys = True

    def prepare(self, caller: Caller, arguments: BulkArguments) -> Proposal[Moves]:
        account, emails = arguments.access(caller)
        listed = _folders(account)
        items = [Move(email=Reference.to(email), target=store.folder_for(listed, "trash")) for email in emails]
        return _propose(account, items, _missing(listed, items))


@action_kind
class MoveBack(MoveKind[BulkArguments]):
    name = "undo_move_email"
    label = _("Move emails back")
    icon = "undo"
    amounts_to = (MoveEmail.name, TrashEmail.name)


def _folders(account: MailAccount) -> list[Folder]:
    return imap.read(account, lambda client: folders.list_folders(client, account))


def _missing(listed: list[Folder], items: Sequence[Move]) -> list[str]:
    return sorted(target for target in {item.target for item in items} if not store.exists(listed, target))


def _target(caller: Caller, account: MailAccount, listed: list[Folder], typed: str, create: bool) -> str:
    """To an agent a hidden folder does not exist. Nor can an edit choose one, as the agent is told of edits."""
    visible = [folder for folder in listed if not folder.hidden]
    if folder := folders.find_folder(visible, typed):
        return folder.name
    if not create:
        names = ", ".join(folder.name for folder in visible[:50] if folder.selectable)
        choices = f"Use one of: {names}. " if policy.may_read(caller, account) else ""
        message = gettext("There is no folder “%(name)s”.") % {"name": typed}
        raise Refusal("not_found" if caller.agent else "conflict", message, f"{choices}createMailbox makes a new one.")
    name = folders.server_name(listed, typed)
    separator = next((folder.separator for folder in listed if folder.separator), "")
    is_hidden = account.hides(name, separator) or folders.find_folder(listed, typed)
    if not name or is_hidden or invisible.first(name) or re.search(r"[*%\t\n]", name):
        raise Refusal("invalid_arguments", gettext("A new folder cannot be named %(name)r.") % {"name": typed})
    return name


def _propose_move(account: MailAccount, listed: list[Folder], emails: list[Reference], target: str) -> Proposal[Moves]:
    items, role = [Move(email=email, target=target) for email in emails], folders.role_of(listed, target)
    trash = target if role == "trash" else ""
    return _propose(account, items, _missing(listed, items), ASKS_ALWAYS.get(role, ""), trash)


def _propose(
    account: MailAccount, items: list[Move], new: Sequence[str], must_ask: str = "", trash: str = ""
) -> Proposal[Moves]:
    sources, targets = (
        dict.fromkeys(item.email.folder for item in items),
        dict.fromkeys(item.target for item in items),
    )
    moves = Moves(items=items, new_folders=[name for name in new if name in targets], trash=trash)
    return bulk.propose(account, moves, f"{', '.join(sources)} → {', '.join(targets)}", must_ask)


def _moves_back(action: Action, moves: Moves) -> list[Move]:
    places = {email_id: fate.get("place") for email_id, fate in action.progress.get("done", {}).items()}
    return [
        Move(email=item.email.at(*place), target=item.email.folder)
        for item in moves.items
        if (place := places.get(item.email.email_id))
    ]
