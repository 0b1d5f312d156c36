"""Follows the list of folders, and the person's choice of which to hide."""

from typing import Any

from django.db.models import UUIDField

from ironbrain.prepared import Prepared
from outbox.integrations.mail import folders as server_folders
from outbox.integrations.mail.imap import Client
from outbox.integrations.mail.index import store, threads
from outbox.integrations.mail.index.database import writing
from outbox.integrations.mail.index.models import AccountIndex, Email, Folder
from outbox.integrations.mail.index.sync import protocol
from outbox.integrations.mail.models import MailAccount

DESCRIBED = ("separator", "role", "is_view", "source")
VIEW_FLAGS = {r"\all", r"\flagged", r"\important"}

_folders_of = Prepared(lambda account: Folder.objects.filter(account_id=account).order_by("id"), account=UUIDField())


def stored(account: MailAccount) -> list[Folder]:
    """The account's folders, with its settings in force, whatever the state of the server."""
    folders = _folders_of(account=account.id)
    if not folders:
        AccountIndex.objects.get_or_create(id=account.id)
    if any(folder.hidden != account.hides(folder.name, folder.separator) for folder in folders):
        _apply_hiding(account)
        return _folders_of(account=account.id)
    return folders


def _apply_hiding(account: MailAccount) -> None:
    with writing(account.id):
        account.refresh_from_db(fields=["hidden_folders"])  # ours may be the older of the two
        for folder in Folder.objects.filter(account_id=account.id):
            if folder.hidden != account.hides(folder.name, folder.separator):
                if folder.hidden:
                    store.remove(account.id, folder.emails.all())
                else:
                    store.strip(account.id, folder.emails.all())
                store.note_change(folder, hidden=not folder.hidden, listed=False)
        _forget_hidden(account)


def _forget_hidden(account: MailAccount) -> None:
    folders = list(Folder.objects.filter(account_id=account.id))
    secret = store.secret_folders(folders)
    for folder in folders:
        if folder.hidden and folder not in secret:
            folder.emails.all().delete()
            store.note_change(folder, listed=False)
    store.draw_veils(account.id)
    store.note_garbage(account.id)


def follow(client: Client, account: MailAccount, known: list[Folder], listed: list[server_folders.Folder]) -> bool:
    """Makes the rows match what LIST said. True if that changed any."""
    wanted = {folder.name: _description(folder, account) for folder in listed if folder.selectable}
    if wanted == {folder.name: {name: getattr(folder, name) for name in DESCRIBED} for folder in known}:
        return False
    _keep_renamed_hidden(client, account, known, wanted)
    with writing(account.id):
        rows = {folder.name: folder for folder in Folder.objects.filter(account_id=account.id)}
        for name in rows.keys() - wanted.keys():
            store.remove(account.id, rows[name].emails.all())
            rows[name].delete()
        for name, description in wanted.items():
            if name in rows:
                _describe(rows[name], description)
            else:
                hidden = account.hides(name, description["separator"])
                Folder.objects.create(account_id=account.id, name=name, hidden=hidden, **description)
        store.draw_veils(account.id)
    return True


def _description(folder: server_folders.Folder, account: MailAccount) -> dict[str, Any]:
    is_view = folder.role == "all" or bool(folder.flags & VIEW_FLAGS)
    source = f"{account.imap_url} {account.username}"
    return dict(zip(DESCRIBED, (folder.separator, folder.role or "", is_view, source), strict=True))


def _describe(folder: Folder, description: dict[str, Any]) -> None:
    # On another server the same UIDVALIDITY may number other mail.
    if (folder.is_view, folder.source) != (description["is_view"], description["source"]):
        store.reset(folder, uid_validity=0)
    role_changed = folder.role != description["role"]
    store.save(folder, **description)
    if role_changed:
        threads.settle(folder.account_id, Email.objects.filter(folder=folder).values_list("thread", flat=True))


def _keep_renamed_hidden(client: Client, account: MailAccount, known: list[Folder], names: dict[str, Any]) -> None:
    """Folders are hidden by name, so a rename would lay one open. It keeps its UIDVALIDITY (RFC 9051, 6.3.6)."""
    vanished = {folder.uid_validity for folder in known if folder.hidden and folder.name not in names}
    new = [name for name in names.keys() - {folder.name for folder in known} if name != "INBOX"]
    if not vanished or not new:
        return
    replies = client.pipeline([protocol.status_command(client, name) for name in new])
    states = protocol.statuses(client, replies.untagged)
    renamed = [name for name in new if 0 in vanished or states.get(name, {}).get(b"UIDVALIDITY") in {None, *vanished}]
    account.refresh_from_db(fields=["hidden_folders"])
    if renamed := [name for name in renamed if not account.hides(name, names[name]["separator"])]:
        account.hidden_folders = [*account.hidden_folders, *sorted(renamed)]
        MailAccount.objects.filter(id=account.id).update(hidden_folders=account.hidden_folders)
