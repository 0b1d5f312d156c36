"""The IMAP commands that change a mailbox. None of them touches a message that it was not given."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from imapclient.datetime_util import format_criteria_date
from imapclient.exceptions import IMAPClientError

from outbox.integrations.mail import folders
from outbox.integrations.mail.actions.references import Reference
from outbox.integrations.mail.folders import Folder
from outbox.integrations.mail.imap_client import Client
from outbox.integrations.mail.imap_login import is_drop, refusal_for
from outbox.integrations.mail.index.content import parsing
from outbox.integrations.mail.models import MailAccount

IDENTIFYING = ["FLAGS", "RFC822.SIZE", "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID)]"]
COPYUID = re.compile(rb"(\d+) ([\d:,]+) ([\d:,]+)")
APPENDUID = re.compile(rb"\[APPENDUID \d+ (\d+)\]")
ARRIVED_MEANWHILE = 50
FOLDERS_TRUSTED_FOR = 30.0


@dataclass
class Moved:
    uid_validity: int = 0
    new_uids: dict[int, int] = field(default_factory=dict)  # by old UID, as far as they are known
    arrived: set[int] = field(default_factory=set)
    left_behind: bool = False  # they were copied, and the originals could not be taken away
    objection: str = ""


def folder_for(listed: list[Folder], role: str) -> str:
    """The folder with that role, or the name under which to create it."""
    folder = folders.with_role(listed, role)
    return folder.name if folder else folders.server_name(listed, role.capitalize())


def exists(listed: list[Folder], name: str) -> bool:
    return any(folder.name == name and folder.selectable for folder in listed)


def ensure_folder(client: Client, listed: list[Folder], name: str) -> None:
    if exists(listed, name):
        return
    # If it is refused because someone was quicker, all is well; any other cause will refuse the next command too.
    with _unless_refused():
        client.create_folder(name)
        client.subscribe_folder(name)


def provide(client: Client, account: MailAccount, role: str) -> str:
    """The folder with that role. Like any mail program, we create it if the account has none."""
    listed = folders.list_folders(client, account, FOLDERS_TRUSTED_FOR)
    ensure_folder(client, listed, name := folder_for(listed, role))
    return name


def append(client: Client, folder: str, message: bytes, flags: Sequence[str]) -> int | None:
    """The new UID, if the server tells it."""
    uid = APPENDUID.search(client.append(folder, message, flags))
    return int(uid[1]) if uid else None


def holds(client: Client, folder: str, message_id: str, since: datetime) -> bool:
    """`since` spares the server from reading the headers of a whole folder."""
    day = format_criteria_date(since - timedelta(days=2)).decode()  # the server's day may not be ours
    search = f'UID SEARCH SINCE {day} HEADER Message-ID "{message_id}"'
    return any(client.pipeline([search.encode()], examine=folder).untagged.get("SEARCH", ()))


def verify(client: Client, emails: Sequence[Reference], *, readonly: bool = False) -> dict[int, set[bytes]]:
    """Selects the emails' one folder. Gives the flags, by UID, of those that still are what was proposed."""
    selection = client.select(emails[0].folder, readonly=readonly, fresh=True)
    wanted = {email.uid: email for email in emails if email.uid_validity == selection.uidvalidity}
    return {
        uid: set(data.get(b"FLAGS", ()))
        for uid, data in client.fetch(list(wanted), IDENTIFYING).items()
        if wanted[uid].matches(*_identity(data))
    }


def flags_of(client: Client, uids: Sequence[int]) -> dict[int, set[bytes]]:
    return {uid: set(data.get(b"FLAGS", ())) for uid, data in client.fetch(uids, ["FLAGS"]).items()}


def move(client: Client, emails: Sequence[Reference], target: str) -> Moved:
    """Moves verified emails out of the selected folder, and reports what the server confirms."""
    uids, moved, can_move = [email.uid for email in emails], Moved(), client.has_capability("MOVE")
    client.tidy()
    with _unless_refused(client, moved):  # a refused MOVE may still have moved some (RFC 6851, 3.3)
        (client.move if can_move else client.copy)(uids, target)
    codes: list[Any] = client.protocol.untagged_responses.pop("COPYUID", [])
    for code in codes:
        _note_new_uids(moved, code, uids)
    if moved.new_uids:
        moved.arrived = set(moved.new_uids)
    else:
        _look_for_them(client, moved, emails, target, were_copied=not can_move)
    if moved.arrived and not can_move:
        _remove_originals(client, moved, emails[0])
    return moved


def _look_for_them(client: Client, moved: Moved, emails: Sequence[Reference], target: str, were_copied: bool) -> None:
    """Without COPYUID, an OK proves nothing: an original is removed only once its copy has been seen."""
    if not were_copied:
        remaining = flags_of(client, [email.uid for email in emails])
        emails = [email for email in emails if email.uid not in remaining]
        moved.arrived = {email.uid for email in emails}
    elif moved.objection:
        return
    with _unless_refused():
        _find_new_uids(client, moved, emails, target)
    moved.arrived |= set(moved.new_uids)


def _remove_originals(client: Client, moved: Moved, source: Reference) -> None:
    """A plain EXPUNGE would also destroy what others marked, so without UIDPLUS ours only get the mark."""
    uids, moved.left_behind = sorted(moved.arrived), True
    with _unless_refused(client, moved):
        if client.select(source.folder, readonly=False).uidvalidity != source.uid_validity:
            return
        client.add_flags(uids, [rb"\Deleted"], silent=True)
        if client.has_capability("UIDPLUS"):
            client.uid_expunge(uids)
        moved.left_behind = any(rb"\Deleted" not in flags for flags in flags_of(client, uids).values())


def _note_new_uids(moved: Moved, code: bytes, uids: Sequence[int]) -> None:
    if match := COPYUID.match(code):
        pairs = zip(uids, zip(_expand(match[2]), _expand(match[3]), strict=False), strict=False)  # no more than we sent
        moved.uid_validity = int(match[1])
        moved.new_uids |= {old: new for _, (old, new) in pairs if old in uids}


def _expand(uid_set: bytes) -> Iterator[int]:
    for span in uid_set.split(b","):
        ends = sorted(int(end) for end in span.split(b":"))
        yield from range(ends[0], ends[-1] + 1)


def _find_new_uids(client: Client, moved: Moved, emails: Sequence[Reference], target: str) -> None:
    """They are among the last messages of the target."""
    selection = client.select(target, fresh=True)
    first = max(selection.response[b"EXISTS"] - len(emails) - ARRIVED_MEANWHILE, 1)
    fetched = client.fetch(client.search(f"{first}:*"), IDENTIFYING)
    candidates = {uid: _identity(fetched[uid]) for uid in sorted(fetched, reverse=True)}
    moved.uid_validity = selection.uidvalidity
    for email in sorted(emails, key=lambda email: -email.uid):
        uid = next((uid for uid, identity in candidates.items() if email.matches(*identity)), None)
        if uid:
            moved.new_uids[email.uid] = uid
            del candidates[uid]


def _identity(data: dict[bytes, Any]) -> tuple[str, int]:
    header = next((value for key, value in data.items() if key.startswith(b"BODY[")), None) or b""
    return parsing.parse(header).message_id, data.get(b"RFC822.SIZE", 0)


@contextmanager
def _unless_refused(client: Client | None = None, moved: Moved | None = None) -> Iterator[None]:
    """Goes on after the server's NO, but not after a broken link."""
    try:
        yield
    except IMAPClientError as error:
        if is_drop(error):
            raise
        if client and moved:
            moved.objection = refusal_for(error, client.endpoint).message
