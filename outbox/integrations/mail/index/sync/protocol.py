"""The IMAP commands of a sync. None of them changes anything on the server."""

import calendar
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from imapclient.exceptions import IMAPClientError
from imapclient.response_parser import parse_fetch_response, parse_response
from more_itertools import sliced

from outbox.integrations.mail.imap import Client, Selection
from outbox.integrations.mail.imap_client import well_formed

FLAGS = {"unread": b"UNSEEN", "flagged": b"FLAGGED", "answered": b"ANSWERED", "deleted": b"DELETED"}
MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
UID = re.compile(rb"[( ]uid (\d{1,18})\b")
FLAG_LIST = re.compile(rb"[( ]flags \(([^)]*)\)")
INTERNALDATE = re.compile(rb'internaldate " ?(\d\d?)-(\w+)-(\d{4}) (\d\d):(\d\d):(\d\d) ([-+])(\d\d)(\d\d)')
USUAL_FETCH = re.compile(rb"\d+ \(UID (\d+) (?:RFC822\.SIZE (\d+) )?(BODY\[\w*\]) \{\d+\}")
RANGES_PER_COMMAND = 500  # servers limit a command to about 8,000 bytes (RFC 7162, 4)


class State(NamedTuple):
    uid_validity: int
    uid_next: int
    on_server: int
    modseq: str  # empty without CONDSTORE

    @classmethod
    def of(cls, items: dict[bytes, Any]) -> "State":
        """From the answer to EXAMINE or STATUS."""
        count, modseq = items.get(b"EXISTS", items.get(b"MESSAGES", 0)), items.get(b"HIGHESTMODSEQ")
        return cls(items.get(b"UIDVALIDITY", 0), items.get(b"UIDNEXT", 0), count, str(modseq or ""))


def status_command(client: Client, name: str) -> bytes:
    modseq = b" HIGHESTMODSEQ" if client.has_capability("CONDSTORE") else b""
    return b"STATUS %b (MESSAGES UIDNEXT UIDVALIDITY UNSEEN%b)" % (client.quoted(name), modseq)


@well_formed("STATUS")
def statuses(client: Client, untagged: dict[str, list[Any]]) -> dict[str, dict[bytes, Any]]:
    words = parse_response([item for item in untagged.get("STATUS", []) if item])
    names = ("INBOX" if (name := client.folder_name(raw)).upper() == "INBOX" else name for raw in words[::2])
    return {name: dict(zip(flat[::2], flat[1::2], strict=True)) for name, flat in zip(names, words[1::2], strict=True)}


def _ask(client: Client, commands: list[bytes], answer: str) -> list[Any]:
    accepted, untagged = client.pipeline(commands)
    if not all(accepted):
        raise IMAPClientError(f"{answer} failed")
    return untagged.get(answer, [])


def search(client: Client, criteria: bytes) -> set[int]:
    lines = _ask(client, [b"UID SEARCH " + criteria], "SEARCH")
    return {int(uid) for line in lines if line for uid in line.partition(b"(")[0].split()}


def _fetch_commands(uids: Iterable[int], items: bytes) -> list[bytes]:
    runs = [[uid for _, uid in run] for _, run in groupby(enumerate(sorted(uids)), lambda pair: pair[1] - pair[0])]
    ranges = [b"%d:%d" % (run[0], run[-1]) if run[1:] else b"%d" % run[0] for run in runs]
    return [b"UID FETCH %b (UID %b)" % (b",".join(some), items) for some in sliced(ranges, RANGES_PER_COMMAND)]


def fetch(client: Client, uids: Iterable[int], items: bytes) -> dict[int, dict[bytes, Any]]:
    """Leaves out the messages that are gone, or that the server cannot read."""
    wanted = set(uids)
    _accepted, untagged = client.pipeline(_fetch_commands(wanted, items))
    found: dict[int, dict[bytes, Any]] = {}
    for data in (data for lines in _responses(untagged.get("FETCH", [])) for data in _parsed(lines)):
        if data.get(b"UID") in wanted:
            found.setdefault(data[b"UID"], {}).update(data)
    return found


def _responses(pieces: list[Any]) -> Iterator[list[Any]]:
    """imaplib gives a pair for each literal, and then the rest of the line."""
    start = 0
    for at, piece in enumerate(pieces, 1):
        if not isinstance(piece, tuple):
            yield pieces[start:at]
            start = at


def _parsed(response: list[Any]) -> list[dict[bytes, Any]]:
    # The usual answer, read directly: IMAPClient's lexer would be a fifth of a first sync.
    if len(response) == 2 and response[1] == b")" and (usual := USUAL_FETCH.fullmatch(response[0][0])):
        size = {b"RFC822.SIZE": int(usual[2])} if usual[2] else {}
        return [{b"UID": int(usual[1]), usual[3]: response[0][1], **size}]
    try:
        return list(parse_fetch_response(response, uid_is_key=False).values())
    except (IMAPClientError, RecursionError, IndexError, TypeError, ValueError):
        return []  # one message's broken BODYSTRUCTURE must not cost us the others


def arrivals(client: Client, uids: Iterable[int]) -> list[dict[str, Any]]:
    """By regular expression, as IMAPClient's parser would take ten seconds over 100,000 of these lines."""
    lines = (line.lower() for line in _ask(client, _fetch_commands(uids, b"FLAGS INTERNALDATE"), "FETCH"))
    return [
        {"uid": int(uid[1]), "arrived": _seconds(line), **_flags(line)}
        for line in lines
        if b"internaldate" in line and (uid := UID.search(line))
    ]


def changed_flags(client: Client, selection: Selection, modseq: str) -> dict[int, dict[str, bool]]:
    """RFC 7162, 3.1.4.1."""
    command = b"UID FETCH 1:* (UID FLAGS) (CHANGEDSINCE %b)" % modseq.encode()
    changes = {}
    for line in map(bytes.lower, _ask(client, [command], "FETCH")):
        if (uid := UID.search(line)) and FLAG_LIST.search(line):
            changes[int(uid[1])] = _flags(line)
        else:
            selection.changed = True  # news that we did not ask for, and cannot place
    return changes


def _flags(line: bytes) -> dict[str, bool]:
    flags = found[1].split() if (found := FLAG_LIST.search(line)) else []
    return {
        "unread": rb"\seen" not in flags,
        "flagged": rb"\flagged" in flags,
        "answered": rb"\answered" in flags,
        "draft": rb"\draft" in flags,
        "deleted": rb"\deleted" in flags,
    }


def _seconds(line: bytes) -> int:
    if not (date := INTERNALDATE.search(line)) or date[2] not in MONTHS or not 1970 <= int(date[3]) < 9999:
        return 0
    local = calendar.timegm((int(date[3]), MONTHS.index(date[2]) + 1, *map(int, date.group(1, 4, 5, 6))))
    offset = int(date[8]) * 3600 + int(date[9]) * 60
    return local - offset if date[7] == b"+" else local + offset
