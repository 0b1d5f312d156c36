"""Gives each message of a folder a row with its flags and time of arrival, which is all that order and counts need.

Every write also stores the state of the server that it was based on. If a slower writer puts back older rows, it puts
back the older state with them, and the next comparison repairs both.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from more_itertools import sliced

from outbox.integrations.mail.imap import Client, Selection
from outbox.integrations.mail.index import database, store, threads
from outbox.integrations.mail.index.models import Email, Folder
from outbox.integrations.mail.index.sync import protocol
from outbox.integrations.mail.index.sync.protocol import State

LISTED_AT_ONCE = 5000  # Yahoo refuses more


class Overtaken(Exception):
    """Someone else has reset, hidden or removed the folder meanwhile."""


def is_vouched_for(folder: Folder, selection: Selection | None) -> bool:
    """Whether the rows were right when this connection last compared them, and it has heard of no change since."""
    return bool(selection and not selection.changed and selection.notes.get("index") == (folder.id, folder.version))


def matches(folder: Folder, state: State) -> bool:
    return folder.listed and state == (folder.uid_validity, folder.uid_next, folder.on_server, folder.modseq)


def catch_up(client: Client, folder: Folder, selection: Selection, deadline: float) -> None:
    """`selection` has just been made. Past the deadline, the folder is left with `listed` unset."""
    state, selection.changed = State.of(selection.response), False
    if state.uid_validity != folder.uid_validity:
        reset(folder, state.uid_validity)
    if not (matches(folder, state) and state.modseq):
        _compare(client, folder, selection, state, deadline)
    # Only the inbox cannot be deleted and made anew, which Dovecot does not tell a connection that has it open.
    if folder.listed and folder.role == "inbox":
        selection.notes["index"] = (folder.id, folder.version)


def reset(folder: Folder, uid_validity: int) -> None:
    with changing(folder):
        store.reset(folder, uid_validity)


@contextmanager
def changing(folder: Folder) -> Iterator[None]:
    with database.writing(folder.account_id):
        if not Folder.objects.filter(id=folder.id, uid_validity=folder.uid_validity, hidden=folder.hidden).exists():
            raise Overtaken
        yield


def _compare(client: Client, folder: Folder, selection: Selection, state: State, deadline: float) -> None:
    # Without CONDSTORE flags are compared in full; with it, from where we were when the first row was made.
    since = folder.modseq if folder.emails.exists() else state.modseq
    new, gone = _differences(client, folder, state)
    batches = list(sliced(sorted(new, reverse=True), LISTED_AT_ONCE))
    for batch in batches[:-1]:
        _write(folder, state._replace(modseq=since), listed=False, arrivals=protocol.arrivals(client, batch))
        if time.monotonic() > deadline:
            return
    arrivals = protocol.arrivals(client, batches[-1]) if batches else []
    if not state.on_server or folder.hidden:
        flags = {}
    elif since and state.modseq and int(since) <= int(state.modseq):
        flags = protocol.changed_flags(client, selection, since)
    else:
        flags = _flags_by_search(client, folder, arrivals)
    if arrivals or gone or flags or not matches(folder, state):
        _write(folder, state, listed=True, arrivals=arrivals, gone=gone, flags=flags)


def _differences(client: Client, folder: Folder, state: State) -> tuple[set[int], set[int]]:
    """The UIDs that only the server has, and those that only we have."""
    if matches(folder, state) and state.uid_next:
        return set(), set()
    if folder.listed and 1 < folder.uid_next <= state.uid_next:
        ours, theirs = _uids_from(client, folder, folder.uid_next, state)
        older = folder.emails.filter(uid__lt=folder.uid_next).count()
        if older + sum(uid < state.uid_next for uid in theirs) == state.on_server:
            return theirs - ours, ours - theirs
    ours, theirs = _uids_from(client, folder, 1, state)
    return theirs - ours, ours - theirs


def _uids_from(client: Client, folder: Folder, first: int, state: State) -> tuple[set[int], set[int]]:
    # Ours are read first and end where the server's view did, or a row that another writer just added would seem gone.
    rows = folder.emails.filter(uid__gte=first, uid__lt=state.uid_next or 2**32)
    ours = set(rows.values_list("uid", flat=True))
    if not state.on_server or first == state.uid_next:
        return ours, set()
    return ours, {uid for uid in protocol.search(client, b"UID %d:*" % first) if uid >= first}


def _flags_by_search(client: Client, folder: Folder, arrivals: list[dict[str, Any]]) -> dict[int, dict[str, bool]]:
    ours = {name: set(folder.emails.filter(**{name: True}).values_list("uid", flat=True)) for name in protocol.FLAGS}
    theirs = {name: protocol.search(client, key) for name, key in protocol.FLAGS.items()}
    differing = {uid for name in protocol.FLAGS for uid in ours[name] ^ theirs[name]}
    differing |= {row["uid"] for row in arrivals}
    return {uid: {name: uid in theirs[name] for name in protocol.FLAGS} for uid in differing}


def _write(
    folder: Folder,
    state: State,
    *,
    listed: bool,
    arrivals: list[dict[str, Any]],
    gone: set[int] | None = None,
    flags: dict[int, dict[str, bool]] | None = None,
) -> None:
    with changing(folder):
        rows = [{"folder_id": folder.id, "veiled": folder.is_view, **row} for row in arrivals]
        with store.counting(folder, {*(row["uid"] for row in arrivals), *(gone or ()), *(flags or ())}):
            database.insert(Email, folder.account_id, rows)
            for uids in sliced(sorted(gone or ()), 5000):
                store.remove(folder.account_id, folder.emails.filter(uid__in=uids))
            _set_flags(folder, flags or {})
        store.note_state(folder, listed=listed, **state._asdict())
        if folder.hidden and gone:
            store.draw_veils(folder.account_id)


def _set_flags(folder: Folder, flags: dict[int, dict[str, bool]]) -> None:
    for uids in sliced(list(flags), 5000):
        rows = list(folder.emails.filter(uid__in=uids).values_list("id", "uid", "thread"))
        database.update(Email, {pk: flags[uid] for pk, uid, _ in rows})
        threads.settle(folder.account_id, (thread for _, _, thread in rows))
