"""Tells the index what we have just done on the server, so that an email keeps its id."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from outbox.integrations.mail import imap
from outbox.integrations.mail.index import database, store, threads
from outbox.integrations.mail.index.models import Email, Folder
from outbox.integrations.mail.index.sync import folders
from outbox.integrations.mail.index.sync.mirror import Mirror, everything
from outbox.integrations.mail.models import MailAccount

RECENT = 50


def record_move(emails: Sequence[Email], folder_name: str, uid_validity: int | None, uids: Mapping[int, int]) -> None:
    """`uids` maps old to new. An email without a new one gets its id back when the sync meets its message."""
    for source, moved in _by_folder(emails):
        with database.writing(source.account_id):
            target = Folder.objects.filter(account_id=source.account_id, name=folder_name).first()
            usable = target and target.uid_validity == uid_validity and not target.hidden and not target.is_view
            placed = {email.id: uids[email.uid] for email in moved if usable and email.uid in uids}
            left = [email.id for email in moved if email.id not in placed]
            store.remove(source.account_id, source.emails.filter(id__in=left))
            if target and placed:
                _place(target, placed)
            store.doubt(source)


def _place(target: Folder, uids: dict[int, int]) -> None:
    # A sync may have been quicker, and have dropped the old rows or made new ones.
    store.remove(target.account_id, target.emails.filter(uid__in=uids.values()).exclude(id__in=uids))
    rows = Email.objects.filter(id__in=uids)
    rows.filter(message=None).update(pending=True, gone_at=None)
    database.update(Email, {pk: {"folder_id": target.id, "uid": uid, "deleted": False} for pk, uid in uids.items()})
    threads.settle(target.account_id, rows.values_list("thread", flat=True))
    store.doubt(target)


def record_flags(
    emails: Sequence[Email], seen: bool | None = None, flagged: bool | None = None, answered: bool | None = None
) -> None:
    given = {"unread": None if seen is None else not seen, "flagged": flagged, "answered": answered}
    values = {name: value for name, value in given.items() if value is not None}
    for folder, changed in _by_folder(emails):
        with database.writing(folder.account_id):
            # If a sync has run since, it may know of something later. The next one is right either way.
            if values and Folder.objects.filter(id=folder.id, version=folder.version).exists():
                folder.emails.filter(id__in=[email.id for email in changed]).update(**values)
                threads.settle(folder.account_id, (email.thread for email in changed))
                store.recount(folder)


def record_append(account: MailAccount, folder_name: str, uid: int | None = None, message_id: str = "") -> str | None:
    """The id of a message that we have just put in a folder; None if agents cannot see it there."""

    def choose(known: list[Folder]) -> list[Folder]:
        return [folder for folder in everything(known) if folder.name == folder_name]

    def find(client: imap.Client) -> Email | None:
        mirror = Mirror(client, account, folders.stored(account), seconds=10)
        mirror.refresh(choose)
        for folder in choose(mirror.folders):
            recent = folder.emails.filter(uid=uid) if uid else folder.emails.order_by("-uid")[:RECENT]
            mirror.fill(folder, [email.uid for email in recent if email.pending])
            candidates = [email for email in recent.select_related("message") if email.message]
            return next((e for e in candidates if uid or (e.message and e.message.message_id == message_id)), None)
        return None

    email = imap.read(account, find, folder_name)
    return email.public_id if email else None


def _by_folder(emails: Sequence[Email]) -> Iterator[tuple[Folder, list[Email]]]:
    groups = defaultdict(list)
    for email in emails:
        if email.folder:
            groups[email.folder].append(email)
    return iter(groups.items())
