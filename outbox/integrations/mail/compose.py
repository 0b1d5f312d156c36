"""The one MIME builder, for sends and drafts: seven-bit, CRLF, and no header but those named here.

Headers are not left to `email.policy`: it decodes text that looks like an encoded word, and its folding can drop the
quotes around a name. Either would make the message differ from what was approved.
"""

import base64
import io
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from email import quoprimime
from email.header import Header
from email.utils import format_datetime
from urllib.parse import quote

from more_itertools import sliced

from outbox.integrations.mail.addresses import Address, quoted
from outbox.text import plain_breaks

FOLD = "\r\n "
OCTET_STREAM = "application/octet-stream"
MEDIA_TYPE = re.compile(r"[a-z0-9][a-z0-9.+_-]{0,126}/[a-z0-9][a-z0-9.+_-]{0,126}")
MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")
NOT_SEVEN_BIT_LINES = re.compile(rb"[^\x01-\x7f]|\r(?!\n)|(?<!\r)\n|^[^\n]{1000}", re.MULTILINE)
BASE64_CHUNK = 57 * 4096  # 57 bytes fill one line

Entity = Iterator[bytes]


@dataclass(frozen=True)
class File:
    name: str
    type: str
    read: Callable[[], bytes]  # called when its turn comes, so only one file is in memory
    content_id: str = ""
    charset: str = ""


@dataclass(frozen=True)
class Message:
    sender: Address
    to: Sequence[Address]
    subject: str
    text: str
    message_id: str
    date: datetime
    html: str = ""
    calendar: str = ""  # the reply to an invitation
    cc: Sequence[Address] = ()
    reply_to: Sequence[Address] = ()
    in_reply_to: str = ""
    references: Sequence[str] = ()
    files: Sequence[File] = ()


def build(message: Message) -> bytes:
    output = io.BytesIO()
    output.write(_headers(message))
    output.writelines(_content(message))
    return output.getvalue()


def with_bcc(message: bytes, bcc: Sequence[Address]) -> bytes:
    """For the copy that stays in the sender's own mailbox. `build` cannot write this header, so it never leaves."""
    return _lines({"Bcc": _addresses(bcc)}) + message


def carried_type(media_type: str, data: bytes) -> str:
    """The type a file can travel under. RFC 2046, 5.2.1 forbids base64 for messages and multiparts."""
    media_type = media_type.partition(";")[0].strip().lower()
    if media_type == "message/rfc822" and not NOT_SEVEN_BIT_LINES.search(data):
        return media_type
    composite = media_type.startswith(("message/", "multipart/"))
    return media_type if MEDIA_TYPE.fullmatch(media_type) and not composite else OCTET_STREAM


def _headers(message: Message) -> bytes:
    return _lines(
        {
            "From": _addresses([message.sender]),
            "To": _addresses(message.to),
            "Cc": _addresses(message.cc),
            "Reply-To": _addresses(message.reply_to),
            "Subject": _unstructured(message.subject),
            "Date": format_datetime(message.date),
            "Message-ID": message.message_id,
            "In-Reply-To": message.in_reply_to,
            "References": FOLD.join(message.references),
            "MIME-Version": "1.0",
        }
    )


def _lines(headers: dict[str, str]) -> bytes:
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value).encode("ascii")


def _is_plain(text: str) -> bool:
    return bool(re.fullmatch(r"[!-~]{1,66}( [!-~]{1,66})*", text)) and "=?" not in text


def _encoded_words(text: str) -> str:
    return Header(text, "utf-8", header_name="Reply-To").encode(maxlinelen=76, linesep="\r\n")


def _unstructured(text: str) -> str:
    if _is_plain(text):
        return Header(text, header_name="Subject").encode(linesep="\r\n")
    return _encoded_words(text) if text else ""


def _addresses(addresses: Iterable[Address]) -> str:
    return f",{FOLD}".join(map(_address, addresses))


def _address(address: Address) -> str:
    if not address.name:
        return address.address
    if _is_plain(address.name):
        return f"{quoted(address.name)} <{address.address}>"
    return f"{_encoded_words(address.name)}{FOLD}<{address.address}>"


def _content(message: Message) -> Entity:
    embedded = [file for file in message.files if file.content_id and message.html]
    attached = [file for file in message.files if not (file.content_id and message.html)]
    bodies = [_text("plain", message.text)]
    if message.html:
        bodies.append(_multipart('related; type="text/html"', [_text("html", message.html), *map(_file, embedded)]))
    if message.calendar:  # RFC 6047. Outlook ignores it as an attachment.
        bodies.append(_text("calendar; method=REPLY", message.calendar))
    return _multipart("mixed", [_multipart("alternative", bodies), *map(_file, attached)])


def _multipart(subtype: str, parts: list[Entity]) -> Entity:
    if len(parts) == 1:
        yield from parts[0]
        return
    boundary = f"=_{secrets.token_hex(16)}"
    yield f'Content-Type: multipart/{subtype};{FOLD}boundary="{boundary}"\r\n'.encode()
    for part in parts:
        yield f"\r\n--{boundary}\r\n".encode()
        yield from part
    yield f"\r\n--{boundary}--\r\n".encode()


def _text(subtype: str, text: str) -> Entity:
    text = plain_breaks(text).removesuffix("\n") + "\n"  # no bare CR or LF may reach the SMTP dialogue
    yield _lines({"Content-Type": f"text/{subtype}; charset=utf-8", "Content-Transfer-Encoding": "quoted-printable"})
    yield (b"\r\n" + quoprimime.body_encode(text.encode().decode("latin-1"), eol="\r\n").encode())


def _file(file: File) -> Entity:
    is_message = file.type == "message/rfc822"
    charset = f"; charset={file.charset}" if file.charset else ""
    yield _lines(
        {
            "Content-Type": file.type + charset,
            "Content-Disposition": f"{'inline' if file.content_id else 'attachment'};{FOLD}{_filename(file.name)}",
            "Content-ID": file.content_id and f"<{file.content_id}>",
            "Content-Transfer-Encoding": "7bit" if is_message else "base64",
        }
    )
    yield b"\r\n"
    data = file.read()
    if is_message:
        yield data
        return
    for chunk in sliced(data, BASE64_CHUNK):
        yield base64.encodebytes(chunk).replace(b"\n", b"\r\n")


def _filename(name: str) -> str:
    """RFC 2231, cut between characters because some readers decode each section by itself."""
    if re.fullmatch(r"[\w .,()+-]{1,64}", name, re.ASCII):
        return f'filename="{name}"'
    sections = ["utf-8''"]
    for character in name:
        encoded = quote(character, safe="")
        if len(sections[-1] + encoded) > 60:
            sections.append("")
        sections[-1] += encoded
    if len(sections) == 1:
        return f"filename*={sections[0]}"
    return f";{FOLD}".join(f"filename*{number}*={section}" for number, section in enumerate(sections))
