"""The worker's part: the first sync and the regular checks, in slices, so that accounts take turns."""

import time
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import imap
from outbox.integrations.mail.index import database, fulltext, store
from outbox.integrations.mail.index.models import AccountIndex, Email, Folder, Message, ThreadLink
from outbox.integrations.mail.index.sync import folders
from outbox.integrations.mail.index.sync.mirror import FILLED_AT_ONCE, Mirror, everything, priority
from outbox.integrations.mail.models import MailAccount

SLICE = 10.0
LEASE = timedelta(seconds=30)  # renewed at each step. If it runs out early, two workers only repeat some work.
CHECK_EVERY = timedelta(minutes=1)
SCAN_EVERY = timedelta(minutes=5)
LONGEST_REST = timedelta(minutes=15)
IDS_KEPT_FOR = timedelta(days=1)
FIRST_OF_INBOX = 200


def due() -> QuerySet[AccountIndex]:
    now = timezone.now()
    return AccountIndex.objects.filter(due_at__lte=now, leased_until__lte=now)


def work_on(account_id: UUID) -> bool:
    """Does a slice of what is due, unless another worker is at it. True if more is left."""
    index = AccountIndex.objects.filter(id=account_id)
    now = timezone.now()
    if not due().filter(id=account_id).update(leased_until=now + LEASE, due_at=now + CHECK_EVERY):
        return False
    try:
        more = _slice(account_id)
    except Refusal as refusal:
        failures = sum(index.values_list("failures", flat=True)) + 1
        rest = min(timedelta(seconds=5 * 2 ** min(failures, 10)), LONGEST_REST)
        index.update(failures=failures, problem=refusal.message, due_at=timezone.now() + rest)
        return False
    finally:
        index.update(leased_until=timezone.now())
    index.update(failures=0, problem="", **({"due_at": now} if more else {}))
    return due().filter(id=account_id).exists()  # settings saved meanwhile make it due as well


def _slice(account_id: UUID) -> bool:
    deadline = time.monotonic() + SLICE
    account = MailAccount.objects.filter(id=account_id).first()
    if not account or not account.imap_url:
        return not remove(account_id, SLICE)
    index = AccountIndex.objects.get(id=account_id)
    if index.has_garbage and not collect_garbage(account_id, deadline):
        return True
    scan = index.synced_at is not None and (index.scanned_at or index.synced_at) < timezone.now() - SCAN_EVERY
    if scan:
        _ask_again_for_withheld(account)
    more = imap.read(account, lambda client: _sync(client, account, scan), "INBOX", background=True, timeout=60)
    if not more:
        scanned_at = timezone.now() if scan or not index.scanned_at else index.scanned_at
        AccountIndex.objects.filter(id=account_id).update(synced_at=timezone.now(), scanned_at=scanned_at)
    return more


def _ask_again_for_withheld(account: MailAccount) -> None:
    for folder in everything(folders.stored(account)):
        if (withheld := folder.emails.filter(withheld=True)).exists():
            with database.writing(account.id):
                store.strip(account.id, withheld, pending=True, withheld=False)
                store.recount(folder)


def _sync(client: imap.Client, account: MailAccount, scan: bool) -> bool:
    known = folders.stored(account)
    if not any(folder.listed for folder in known if folder.role == "inbox"):
        known = _begin_with_inbox(client, account, known)
    mirror = Mirror(client, account, known, SLICE)
    mirror.refresh(everything, all_flags=scan)
    checked = mirror.has_time
    mirror.learn_secrets()
    stuck: set[str] = set(mirror.unchecked)
    in_bulk = sum(folder.pending for folder in everything(mirror.folders)) >= FILLED_AT_ONCE
    while mirror.has_time and (folder := _next_to_fill(mirror.folders, stuck)):
        AccountIndex.objects.filter(id=account.id).update(leased_until=timezone.now() + LEASE)
        before = folder.pending
        mirror.fill_newest(folder, FILLED_AT_ONCE)
        if folder.pending == before:
            stuck.add(folder.name)
    if in_bulk:
        database.analyze()
    return not checked or not mirror.has_time


def _begin_with_inbox(client: imap.Client, account: MailAccount, known: list[Folder]) -> list[Folder]:
    """The newest mail is readable before a large inbox is even listed."""
    mirror = Mirror(client, account, known, seconds=0)
    mirror.refresh(lambda known: [folder for folder in everything(known) if folder.role == "inbox"])
    for inbox in (folder for folder in everything(mirror.folders) if folder.role == "inbox"):
        mirror.fill_newest(inbox, FIRST_OF_INBOX)
    return mirror.folders


def _next_to_fill(known: list[Folder], stuck: set[str]) -> Folder | None:
    """The folder with the newest mail that is still missing."""

    def rank(folder: Folder) -> tuple[bool, bool, int]:
        newest = folder.emails.filter(pending=True).order_by("-arrived").values_list("arrived", flat=True).first()
        return folder.is_view, folder.role in ("trash", "junk"), -(newest or 0)

    waiting = [folder for folder in sorted(everything(known), key=priority) if folder.pending]
    return min((folder for folder in waiting if folder.name not in stuck), key=rank, default=None)


def collect_garbage(account_id: UUID, deadline: float) -> bool:
    """Erases the text that no email refers to any more. True when it is all gone."""
    while time.monotonic() < deadline:
        with database.writing(account_id):
            if store.erase(store.unused_messages(account_id)):
                continue
        if fulltext.scrub():
            with database.writing(account_id):
                left = store.unused_messages(account_id).exists()
                AccountIndex.objects.filter(id=account_id).update(has_garbage=left)
            return not left
    return False


def remove(account_id: UUID, seconds: float) -> bool:
    """Erases an account's index. True when it is all gone."""
    deadline = time.monotonic() + seconds
    if not AccountIndex.objects.filter(id=account_id).exists():
        return True
    with database.writing(account_id):
        if Folder.objects.filter(account_id=account_id).delete()[0]:
            Email.objects.filter(account_id=account_id).delete()
            ThreadLink.objects.filter(account_id=account_id).delete()
        store.note_garbage(account_id)
    if not collect_garbage(account_id, deadline):
        return False
    with database.writing(account_id):
        left = Folder.objects.filter(account_id=account_id).exists() or Message.objects.filter(account_id=account_id)
        if not left:
            AccountIndex.objects.filter(id=account_id).delete()
    return not left


def tidy_up() -> None:
    """Makes up for a signal that a crash cut off, or an index file that was deleted, and lets old ids go."""
    accounts = set(MailAccount.objects.exclude(imap_url="").values_list("id", flat=True))
    missing = accounts - set(AccountIndex.objects.values_list("id", flat=True))
    AccountIndex.objects.bulk_create([AccountIndex(id=account_id) for account_id in missing], ignore_conflicts=True)
    if (expired := Email.objects.filter(gone_at__lt=timezone.now() - IDS_KEPT_FOR)).exists():
        with transaction.atomic(using=database.connection().alias):
            expired.delete()
