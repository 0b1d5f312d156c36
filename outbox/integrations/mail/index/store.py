"""Writes that several steps of the sync share. All of them run under the account's lock."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from outbox.integrations.mail.index import fulltext, threads
from outbox.integrations.mail.index.models import AccountIndex, Email, Folder, Message

ERASED_AT_ONCE = 1000
FEW = 500
SHOWN = Q(deleted=False, veiled=False)
WITHOUT_MESSAGE: dict[str, Any] = {
    "message": None,
    "thread": None,
    "awaiting": "",
    "duplicate": False,
    "subject_folded": "",
    "from_folded": "",
    "to_folded": "",
}


def recount(folder: Folder) -> None:
    save(folder, **_counts(folder.emails.all()))


@contextmanager
def counting(folder: Folder, uids: Collection[int]) -> Iterator[None]:
    """Around a change to the rows of these UIDs alone, so that one new email costs no walk through the folder."""
    if len(uids) > FEW:
        yield
        recount(folder)
        return
    before = _counts(folder.emails.filter(uid__in=uids))
    yield
    stored = Folder.objects.values(*before).get(id=folder.id)
    after = _counts(folder.emails.filter(uid__in=uids))
    save(folder, **{name: count - before[name] + after[name] for name, count in stored.items()})


def _counts(emails: QuerySet[Email]) -> dict[str, int]:
    counts = emails.aggregate(
        total=Count("folder", filter=SHOWN),
        shown_unread=Count("folder", filter=SHOWN & Q(unread=True)),
        unseen_on_server=Count("folder", filter=Q(unread=True)),
    )
    counts["unread"] = counts.pop("shown_unread")  # the name is taken by a column
    return counts | {"pending": emails.filter(pending=True).count()}


def note_filled(folder: Folder, count: int) -> None:
    """Counting anew after each batch would make a first sync quadratic."""
    pending = Folder.objects.values_list("pending", flat=True).get(id=folder.id)
    save(folder, pending=pending - count)


def save(folder: Folder, **values: Any) -> None:
    Folder.objects.filter(id=folder.id).update(**values)
    vars(folder).update(values)


def note_change(folder: Folder, **state: Any) -> None:
    note_state(folder, **state)
    recount(folder)


def note_state(folder: Folder, **state: Any) -> None:
    """Tells every connection that what it last saw of this folder no longer vouches for the rows."""
    Folder.objects.filter(id=folder.id).update(version=F("version") + 1, **state)
    vars(folder).update(state, version=folder.version + 1)


def doubt(folder: Folder) -> None:
    """The rows are no longer those of the stored state, so the next look at the server compares them."""
    note_change(folder, on_server=-1)


def reset(folder: Folder, uid_validity: int) -> None:
    remove(folder.account_id, folder.emails.all())
    note_change(folder, uid_validity=uid_validity, uid_next=0, on_server=0, modseq="", listed=False)


def remove(account_id: UUID, emails: QuerySet[Email]) -> None:
    emails.filter(fingerprint="").delete()
    strip(account_id, emails, folder=None, gone_at=timezone.now())


def strip(account_id: UUID, emails: QuerySet[Email], **values: Any) -> None:
    """Takes from these rows all that their messages said."""
    held = list(emails.exclude(message=None).values_list("message_id", "thread"))
    emails.update(**WITHOUT_MESSAGE, **values)
    threads.settle(account_id, (thread for _, thread in held))
    erase(unused_messages(account_id).filter(id__in=[message for message, _ in held[:ERASED_AT_ONCE]]))
    if len(held) > ERASED_AT_ONCE:
        note_garbage(account_id)


def note_garbage(account_id: UUID) -> None:
    AccountIndex.objects.filter(id=account_id).update(has_garbage=True, due_at=timezone.now())


def unused_messages(account_id: UUID) -> QuerySet[Message]:
    return Message.objects.filter(~Exists(Email.objects.filter(message=OuterRef("pk"))), account_id=account_id)


def erase(messages: QuerySet[Message]) -> int:
    ids = list(messages.values_list("id", flat=True)[:ERASED_AT_ONCE])
    fulltext.remove(ids)
    Message.objects.filter(id__in=ids).delete()
    return len(ids)


def has_views(folders: Iterable[Folder]) -> bool:
    return any(folder.is_view for folder in folders)


def secret_folders(folders: Sequence[Folder]) -> list[Folder]:
    """The hidden folders whose mail a view would give away. Of these we keep fingerprints, and nothing else."""
    if not any(folder.is_view and not folder.hidden for folder in folders):
        return []
    return [folder for folder in folders if folder.hidden and not folder.is_view]


def draw_veils(account_id: UUID) -> None:
    """Makes the views leave out exactly the mail that is in a hidden folder."""
    folders = list(Folder.objects.filter(account_id=account_id))
    views = [folder for folder in folders if folder.is_view and not folder.hidden]
    secrets = Email.objects.filter(folder__in=secret_folders(folders)).exclude(fingerprint="").values("fingerprint")
    for view in views:
        known = Email.objects.filter(folder=view, pending=False)
        strip(account_id, known.filter(veiled=False, fingerprint__in=secrets), veiled=True)
        known.filter(veiled=True).exclude(fingerprint__in=secrets).update(pending=True)
        recount(view)
