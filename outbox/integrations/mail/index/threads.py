"""Which emails form a conversation, and who owes it a reply. All of it runs under the account's lock."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from more_itertools import sliced

from outbox.integrations.mail.index import database
from outbox.integrations.mail.index.models import Email, Folder, ThreadLink

SETTLING = "id folder_id message_id thread position arrived from_me bulk answered draft deleted awaiting duplicate"


def assign(account_id: UUID, identifiers: dict[int, list[str]]) -> dict[int, int]:
    """The thread of each message, given the Message-IDs it has or refers to. Threads that it connects are merged."""
    keys = {pk: [_key(account_id, name) for name in names] for pk, names in identifiers.items()}
    wanted = list({key for own in keys.values() for key in own})
    known: dict[int, int] = {}
    for chunk in sliced(wanted, 5000):
        known.update(ThreadLink.objects.filter(id__in=chunk).values_list("id", "thread"))
    existing, merged = set(known.values()), _Merges()
    for own in keys.values():
        merged.join([known.get(key, key) for key in own], prefer=existing)
    for thread in existing:
        if (survivor := merged.find(thread)) != thread:
            ThreadLink.objects.filter(thread=thread).update(thread=survivor)
            Email.objects.filter(thread=thread).update(thread=survivor)
    database.insert(ThreadLink, account_id, [{"id": k, "thread": merged.find(k)} for k in wanted if k not in known])
    return {pk: merged.find(known.get(own[0], own[0])) for pk, own in keys.items()}


def of_message_id(account_id: UUID, message_id: str) -> list[int]:
    return list(ThreadLink.objects.filter(id=_key(account_id, message_id)).values_list("thread", flat=True))


def _key(account_id: UUID, identifier: str) -> int:
    return int.from_bytes(hashlib.blake2b(identifier.encode(), digest_size=8, salt=account_id.bytes).digest()) >> 1


class _Merges:
    def __init__(self) -> None:
        self._into: dict[int, int] = {}

    def find(self, thread: int) -> int:
        root = thread
        while root in self._into:
            root = self._into[root]
        if root != thread:
            self._into[thread] = root
        return root

    def join(self, threads: list[int], prefer: set[int]) -> None:
        """A thread that agents may know keeps its id."""
        roots = [self.find(thread) for thread in threads]
        survivor = next((root for root in roots if root in prefer), roots[0])
        self._into.update({root: survivor for root in roots if root != survivor})


def settle(account_id: UUID, threads: Iterable[int | None]) -> None:
    """Works out `awaiting` and `duplicate` anew for these threads."""
    changed = [thread for thread in set(threads) if thread is not None]
    folders = Folder.objects.filter(account_id=account_id).in_bulk() if changed else {}
    for chunk in sliced(changed, 500):
        members = defaultdict(list)
        for row in Email.objects.filter(thread__in=chunk).values_list(*SETTLING.split(), named=True):
            members[row.thread].append(row)
        database.update(Email, {pk: new for rows in members.values() for pk, new in _changes(rows, folders).items()})


def _changes(rows: list[Any], folders: dict[int, Folder]) -> dict[int, dict[str, Any]]:
    awaiting, standing = _who_owes(rows, folders), set()
    changes = {}
    for row in sorted(rows, key=lambda row: (row.deleted, rank(folders[row.folder_id]), row.id)):
        duplicate = row.message_id in standing
        standing.add(row.message_id)
        if (awaiting, duplicate) != (row.awaiting, row.duplicate):
            changes[row.id] = {"awaiting": awaiting, "duplicate": duplicate}
    return changes


def rank(folder: Folder) -> tuple[bool, bool, bool]:
    """Of several copies, that in the folder of the lowest rank stands for the message."""
    return folder.is_view, folder.role != "inbox", not folder.role


def _who_owes(rows: list[Any], folders: dict[int, Folder]) -> str:
    def role(row: Any) -> str:
        return folders[row.folder_id].role

    drafts = {row.message_id for row in rows if row.draft or role(row) == "drafts"}
    said = [row for row in rows if row.message_id not in drafts and not row.deleted and role(row) != "junk"]
    if not said:
        return ""
    last = max(said, key=lambda row: (row.position, row.arrived, role(row) != "trash", row.id))
    if role(last) == "trash":
        return ""  # thrown away: dealt with, and no reason to think that an earlier mail is unanswered
    if last.from_me or role(last) == "sent":
        return "them"
    return "" if last.bulk or last.answered else "me"
