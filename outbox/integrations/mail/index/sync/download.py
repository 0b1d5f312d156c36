"""Fetches and parses messages: small ones whole, and of large ones the text alone."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from outbox.integrations.mail.imap import Client
from outbox.integrations.mail.index.content import mime, parsing, structure
from outbox.integrations.mail.index.content.mime import Part
from outbox.integrations.mail.index.content.parsing import Parsed
from outbox.integrations.mail.index.sync import protocol

WHOLE_UP_TO = 100_000
BYTES_AT_ONCE = 4_000_000
MAX_TEXT_PARTS = 20
DAMAGED = parsing.UNREADABLE.format(reason="the message is damaged")
WITHHELD = parsing.UNREADABLE.format(reason="the mail server did not hand it over")

logger = logging.getLogger(__name__)


class Head(NamedTuple):
    uid: int
    size: int
    header: bytes

    @property
    def fingerprint(self) -> str:
        return hashlib.blake2b(b"%d %b" % (self.size, self.header), digest_size=16).hexdigest()


def heads(client: Client, uids: Iterable[int]) -> list[Head]:
    found = protocol.fetch(client, uids, b"RFC822.SIZE BODY.PEEK[HEADER]")
    return [
        Head(uid, data.get(b"RFC822.SIZE") or 0, data[b"BODY[HEADER]"] or b"")
        for uid, data in found.items()
        if b"BODY[HEADER]" in data
    ]


def messages(client: Client, wanted: list[Head]) -> Iterator[dict[int, Parsed]]:
    """By UID, a few megabytes at a time."""
    small = [head for head in wanted if head.size <= WHOLE_UP_TO]
    for batch in _batches(small, lambda head: head.size):
        found = protocol.fetch(client, (head.uid for head in batch), b"BODY.PEEK[]")
        for uid in {head.uid for head in batch} - found.keys():  # one broken message may end the answer for all
            found |= protocol.fetch(client, [uid], b"BODY.PEEK[]")
        yield {head.uid: _parse(head, found.get(head.uid, {}).get(b"BODY[]")) for head in batch}
    large = [head for head in wanted if head.size > WHOLE_UP_TO]
    roots = outlines(client, large)
    for batch in _batches(large, lambda head: sum(map(_fetched_size, _text_parts(roots.get(head.uid))))):
        some = {head.uid: roots.pop(head.uid) for head in batch if head.uid in roots}
        fetch_texts(client, some)
        whole = {uid: root for uid, root in some.items() if all(p.content is not None for p in _text_parts(root))}
        yield {head.uid: _parse(head, whole.get(head.uid)) for head in batch}


def _batches(wanted: list[Head], size: Callable[[Head], int]) -> Iterator[list[Head]]:
    batch: list[Head] = []
    room = BYTES_AT_ONCE
    for head in wanted:
        batch.append(head)
        if (room := room - size(head)) <= 0:
            yield batch
            batch, room = [], BYTES_AT_ONCE
    if batch:
        yield batch


def outlines(client: Client, wanted: list[Head]) -> dict[int, Part]:
    found = protocol.fetch(client, (head.uid for head in wanted), b"BODYSTRUCTURE")
    roots = {}
    for head in wanted:
        try:
            roots[head.uid] = structure.read(head.header, found[head.uid][b"BODYSTRUCTURE"])
        except (LookupError, TypeError, ValueError, StopIteration, RecursionError):
            logger.warning("The server's description of a message could not be read.")
    return roots


def fetch_texts(client: Client, roots: dict[int, Part]) -> None:
    """Gives the body parts their content. Messages of the same shape share a command."""
    by_shape = defaultdict(list)
    for uid, root in roots.items():
        by_shape[tuple(part.section for part in _text_parts(root))].append(uid)
    for sections, uids in by_shape.items():
        items = " ".join(f"BODY.PEEK[{section}]<0.{parsing.MAX_TEXT_BYTES}>" for section in sections)
        for uid, data in protocol.fetch(client, uids, items.encode()).items() if sections else ():
            for part in _text_parts(roots[uid]):
                part.content = section_of(data, part.section)


def section_of(data: dict[bytes, Any], section: str) -> bytes | None:
    key = f"BODY[{section}]".encode()
    content: bytes | None = data.get(key + b"<0>", data.get(key))
    return content


def _text_parts(root: Part | None) -> list[Part]:
    parts, room = [], 2 * parsing.MAX_TEXT_BYTES
    for part in root.leaves() if root else ():
        if part.is_body and (room := room - _fetched_size(part)) >= 0:
            parts.append(part)
    return parts[:MAX_TEXT_PARTS]


def _fetched_size(part: Part) -> int:
    return min(part.encoded_size, parsing.MAX_TEXT_BYTES)


def _parse(head: Head, source: bytes | Part | None) -> Parsed:
    """Whatever is wrong with one message, it is listed, and the sync goes on."""
    if parsed := source is not None and _attempt(source):
        return parsed
    return replace(_attempt(head.header) or Parsed(), text=WITHHELD if source is None else DAMAGED, attachments=[])


def _attempt(source: bytes | Part) -> Parsed | None:
    try:
        return parsing.parse_parts(source if isinstance(source, Part) else mime.read(source))
    except OSError:  # the machine's trouble, so the message stays pending
        raise
    except Exception as error:
        logger.warning("A message could not be parsed: %s", type(error).__name__)
        return None
