"""What the index keeps of a message."""

import re
import time
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypedDict

from outbox import invisible

from . import headers, mime, sandbox
from .documents import CUT
from .headers import Person
from .markup import Readable
from .mime import Part

MAX_SUBJECT = 1000
MAX_NAME = 255
MAX_REFERENCES = 30
MAX_TEXT_BYTES = 5_000_000
SECONDS_PER_MESSAGE = 15.0  # after which no further part is begun
SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
# Unicode tag characters and runs of variation selectors spell text that only a model sees. Flags use a few tags.
SMUGGLED = re.compile(r"(?<![\U0001f3f4\U000e0020-\U000e007f])[\U000e0020-\U000e007f]|[\U000e0020-\U000e01ef]{8}")
UNUSUAL_ASCII = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
BLANK_LINES = re.compile(r"\n{3,}")
UNREADABLE = "[This text could not be read: {reason}.]"


class Attachment(TypedDict):
    id: str
    name: str
    type: str
    size: int
    charset: str
    contentId: str
    inline: bool


@dataclass
class Parsed:
    subject: str = ""
    sender: Person = field(default_factory=lambda: Person(name="", address=""))
    to: list[Person] = field(default_factory=list)
    cc: list[Person] = field(default_factory=list)
    bcc: list[Person] = field(default_factory=list)
    reply_to: list[Person] = field(default_factory=list)
    message_id: str = ""
    references: list[str] = field(default_factory=list)
    date: datetime | None = None
    bulk: bool = False
    text: str = ""
    hidden_text: bool = False
    attachments: list[Attachment] = field(default_factory=list)


def parse(raw: bytes) -> Parsed:
    return parse_parts(mime.read(raw))


def parse_parts(root: Part) -> Parsed:
    subject = visible(headers.decoded(root.line("subject"))[:MAX_SUBJECT])
    body = _body(root, deadline=time.monotonic() + SECONDS_PER_MESSAGE)
    return Parsed(
        subject=subject.text,
        sender=next(iter(_people(root, "from") or _people(root, "sender")), Person(name="", address="")),
        to=_people(root, "to"),
        cc=_people(root, "cc"),
        bcc=_people(root, "bcc"),
        reply_to=_people(root, "reply-to"),
        message_id=next(iter(headers.message_ids(root.line("message-id"))), ""),
        references=_references(root),
        date=headers.date(root.line("date")),
        bulk=_is_bulk(root),
        text=body.text,
        hidden_text=body.hidden or subject.hidden,
        attachments=[_attachment(part) for part in root.leaves() if not part.is_body],
    )


def visible(text: str, hidden: bool = False) -> Readable:
    """Without the characters that a person cannot see."""
    if text.isascii() and not UNUSUAL_ASCII.search(text):
        return Readable(text, hidden)
    return Readable(invisible.strip(text), hidden or bool(SMUGGLED.search(text)))


def tidy(readable: Readable) -> Readable:
    text, hidden = visible("\n".join(readable.text.splitlines()), readable.hidden)
    return Readable(BLANK_LINES.sub("\n\n", "\n".join(map(str.rstrip, text.split("\n")))).strip("\n"), hidden)


def is_complete(text: str) -> bool:
    """False if a note stands in for some of the message's text."""
    return CUT not in text and UNREADABLE.partition("{")[0] not in text


def written(people: list[Person]) -> str:
    """For searching: a line each, with the address in brackets."""
    return "\n".join(f"{person['name']} <{person['address']}>".lstrip() for person in people)


def listed(people: list[Person]) -> str:
    """For reading."""
    return ", ".join(written([each]) if all(each.values()) else each["name"] or each["address"] for each in people)


def is_file(attachment: Attachment) -> bool:
    """What a person would call an attachment: neither a picture inside the text nor a signature."""
    return not attachment["inline"] and attachment["type"] not in SIGNATURES


def _people(root: Part, name: str) -> list[Person]:
    return [
        Person(name=visible(person["name"][:MAX_NAME]).text, address=visible(person["address"][:320]).text)
        for person in headers.people(root.line(name))
    ]


def _references(root: Part) -> list[str]:
    parent = headers.message_ids(root.line("in-reply-to"))[:1]
    chain = [link for link in dict.fromkeys(headers.message_ids(root.line("references"))) if link not in parent]
    chain += parent
    return chain[:1] + chain[1:][1 - MAX_REFERENCES :]


def _is_bulk(root: Part) -> bool:
    listed = "list-id" in root.fields or "list-unsubscribe" in root.fields
    return listed or root.line("precedence").lower() in ("bulk", "list", "junk")


def _attachment(part: Part) -> Attachment:
    content_id = part.line("content-id").strip("<>")[:MAX_NAME]
    return Attachment(
        id=part.section,
        name=visible(part.name[-MAX_NAME:]).text,
        type=part.type,
        size=part.size,
        charset=part.parameter("charset")[:40],
        contentId=content_id,
        inline=bool(content_id) and part.type.startswith("image/") and not part.is_attached,
    )


def _body(part: Part, deadline: float) -> Readable:
    if part.type == "multipart/alternative" and part.children:
        return _best_alternative(part.children, deadline)
    if part.children:
        pieces = [_body(child, deadline) for child in part.children]
        return Readable("\n\n".join(text for text, _ in pieces if text), any(hidden for _, hidden in pieces))
    if part.is_body and time.monotonic() > deadline:
        return Readable(UNREADABLE.format(reason="reading it takes too long"))
    return _text(part) if part.is_body else Readable("")


def _best_alternative(alternatives: list[Part], deadline: float) -> Readable:
    """The plain text, unless it is empty or a stub such as "view this mail in your browser"."""
    first, *others = sorted(alternatives, key=lambda part: part.type != "text/plain")
    best = _body(first, deadline)
    for other in others:
        clearly_more = 2 * len(best.text) + 200 if best.text else 0
        if len(best.text) < 200 and len((body := _body(other, deadline)).text) > clearly_more:
            best = body
    return best


def _text(part: Part) -> Readable:
    if cut := CUT if part.encoded_size > MAX_TEXT_BYTES else "":
        part = replace(part, content=(part.content or b"")[:MAX_TEXT_BYTES])
    try:
        text, hidden = sandbox.html_text(part.text()) if part.type == "text/html" else Readable(unwrapped(part))
    except sandbox.Unreadable as reason:
        return Readable(UNREADABLE.format(reason=reason))
    return tidy(Readable(text + cut, hidden))


def unwrapped(part: Part) -> str:
    """Joins the lines of format=flowed text (RFC 3676), except in quotes and at the signature line."""
    if part.parameter("format").lower() != "flowed":
        return part.text()
    soft_end = -1 if part.parameter("delsp").lower() == "yes" else None
    lines = part.text().splitlines()
    return "".join(
        line.removeprefix(" ")[:soft_end]
        if line.endswith(" ") and line != "-- " and following and ">" not in (line[0], following[0])
        else line.removeprefix(" ") + "\n"
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
    )
