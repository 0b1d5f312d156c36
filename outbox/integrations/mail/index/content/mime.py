"""The parts of a message, numbered as IMAP numbers them (RFC 9051, 6.4.5)."""

import binascii
import io
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from functools import lru_cache

from . import headers

MAX_DEPTH = 30
MAX_PARTS = 1000
MAX_HEADER = 500_000
MAX_PART_HEADER = 16_000
SLICE = 2**20
PART_FIELDS = ("content-type", "content-disposition", "content-transfer-encoding", "content-id")
BODY_TYPES = ("text/plain", "text/html")
MAX_PARAMETERS = 4000
FIELD = re.compile(rb"^([!-9;-~]+)[ \t]*:(.*(?:\n[ \t].*)*+)", re.MULTILINE)
NOT_A_FIELD = re.compile(rb"\n(?![ \t]|[!-9;-~]+[ \t]*:)")
EMPTY_LINE = re.compile(rb"\A\r?\n|\n\r?\n")
MEDIA_TYPE = re.compile(rb'\s*"?([\w.+-]{1,30}/[\w.+-]{1,100})')
SEVEN_BIT_CHARSET = re.compile(rb"=\?((?i:iso-2022-jp))\?")
NOT_BASE64 = bytes(set(range(256)) - set(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"))


@dataclass
class Part:
    """`content` is still transfer-encoded, and None while it is only on the server."""

    section: str
    fields: dict[str, bytes]
    charset: str
    type: str = "text/plain"
    content: bytes | None = None
    encoded_size: int = 0
    children: list["Part"] = field(default_factory=list)

    def line(self, name: str) -> str:
        return headers.unfolded(self.fields[name], self.charset) if name in self.fields else ""

    def parameter(self, name: str, of: str = "content-type") -> str:
        if name.encode() not in self.fields.get(of, b"").lower():
            return ""
        return headers.decoded(_parameter(self.line(of)[:MAX_PARAMETERS], name))

    @property
    def given_name(self) -> str:
        return self.parameter("filename", of="content-disposition") or self.parameter("name")

    @property
    def name(self) -> str:
        return self.given_name or f"part-{self.section}{mimetypes.guess_extension(self.type) or ''}"

    @property
    def is_attached(self) -> bool:
        return self.line("content-disposition").lower().startswith("attachment")

    @property
    def is_body(self) -> bool:
        readable = self.type in BODY_TYPES or self.type.startswith("multipart/")  # one whose boundary never came
        return readable and not self.children and not self.is_attached and not self.given_name

    @property
    def encoding(self) -> str:
        return self.line("content-transfer-encoding").lower()

    @property
    def size(self) -> int:
        if self.content is not None:
            return len(self.data())
        return self.encoded_size * 57 // 78 if self.encoding == "base64" else self.encoded_size

    def data(self) -> bytes:
        content = self.content or b""
        if self.encoding == "base64":
            return _from_base64(content)
        return binascii.a2b_qp(content) if self.encoding == "quoted-printable" else content

    def text(self) -> str:
        return headers.to_text(self.data(), self.charset)

    def leaves(self) -> Iterator["Part"]:
        """An attached message is one leaf."""
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


def _from_base64(content: bytes) -> bytes:
    """Forgives stray characters and missing padding. In slices, so that a large file is not copied thrice."""
    data, rest = io.BytesIO(), b""
    for start in range(0, len(content), SLICE):
        letters = rest + content[start : start + SLICE].translate(None, NOT_BASE64)
        whole = len(letters) // 4 * 4
        data.write(binascii.a2b_base64(letters[:whole]))
        rest = letters[whole:]
    data.write(binascii.a2b_base64(rest + b"==" if rest[1:] else b""))
    return data.getvalue()


@lru_cache(maxsize=100)
def _parameter(line: str, name: str) -> str:
    holder = Message()
    holder["Content-Type"] = line
    try:
        value = holder.get_param(name, "")
    except (TypeError, ValueError):  # RFC 2231 pieces that do not fit together
        return ""
    if isinstance(value, tuple):
        charset, _language, text = value
        return headers.one_line(headers.to_text(text.encode("latin-1", "replace"), charset or ""))
    return value


def read(raw: bytes) -> Part:
    """`email`'s parser goes line by line in Python, which takes ten times as long and loses a part's own bytes."""
    return _read(raw, 0, len(raw), section="", charset="", budget=iter(range(MAX_PARTS)))


def read_header(raw: bytes, section: str = "", charset: str = "") -> Part:
    if not charset and (word := SEVEN_BIT_CHARSET.search(raw)):
        charset = word[1].decode()  # its senders often see no need to label the body as well
    fields = {name.decode().lower(): value for name, value in reversed(FIELD.findall(raw, 0, MAX_HEADER))}
    if section:
        fields = {name: fields[name] for name in PART_FIELDS if name in fields}
    part = Part(section or "1", fields, charset)
    if media_type := MEDIA_TYPE.match(fields.get("content-type", b"")):
        part.type = media_type[1].decode().lower()
    if (own := part.parameter("charset").lower()) not in ("", "us-ascii"):
        part.charset = own
    return part


def _read(raw: bytes, start: int, end: int, section: str, charset: str, budget: Iterator[int]) -> Part:
    """Goes by offsets, as a copy for each level of nesting would multiply the memory."""
    head = raw[start : min(end, start + (MAX_PART_HEADER if section else MAX_HEADER))]
    length = _end_of_header(head)
    part, start = read_header(head[:length], section, charset), start + length
    if part.type.startswith("multipart/") and section.count(".") < MAX_DEPTH:
        prefix = f"{section}." if section else ""
        pieces = enumerate(zip(_pieces(raw, start, end, _boundary(part)), budget, strict=False), 1)
        part.children = [_read(raw, *span, f"{prefix}{number}", charset, budget) for number, (span, _) in pieces]
    if not part.children:
        part.content, part.encoded_size = raw[start:end], end - start
    return part


def _end_of_header(raw: bytes) -> int:
    """A broken line among the fields is passed over. Text that starts with no field has no header."""
    if not FIELD.match(raw) and not raw.startswith((b"From ", b"\r\n", b"\n")):
        return 0
    if empty_line := EMPTY_LINE.search(raw):
        return empty_line.end()
    return first_other.start() + 1 if (first_other := NOT_A_FIELD.search(raw)) else len(raw)


def _boundary(part: Part) -> bytes:
    line = headers.unfolded(part.fields["content-type"], "latin1")[:MAX_PARAMETERS]
    return _parameter(line, "boundary").rstrip().encode("cp1252", "replace")


def _pieces(raw: bytes, first: int, end: int, boundary: bytes) -> Iterator[tuple[int, int]]:
    """RFC 2046, 5.1.1. A missing last boundary ends the last part at the end."""
    delimiter, start, at = b"\n--" + boundary, None, first - 1  # at the line end that closes the header
    for _line in range(10 * MAX_PARTS):
        if not boundary or (found := raw.find(delimiter, at, end)) < 0:
            break
        at = raw.find(b"\n", found + len(delimiter), end)
        at = end if at < 0 else at
        rest = raw[found + len(delimiter) : at].strip()
        if rest not in (b"", b"--"):
            continue
        if start is not None:
            yield start, max(start, found - (raw[found - 1 : found] == b"\r"))
        if rest:
            return
        start = min(at + 1, end)
    if start is not None:
        yield start, end
