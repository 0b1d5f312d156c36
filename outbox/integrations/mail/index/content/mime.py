"""The parts of a message, numbered as IMAP numbers them (RFC 9051, 6.4.5)."""

import binascii
import io
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from email.parser import BytesHeaderParser

from . import headers

MAX_DEPTH = 30
MAX_PARTS = 1000
SLICE = 2**20
BODY_TYPES = ("text/plain", "text/html")
END_OF_HEADER = re.compile(rb"(?:\A|\n)\r?\n")
FIRST_CHARSET = re.compile(rb"=\?([\w.:-]+)\?[bq]\?", re.IGNORECASE)
NOT_BASE64 = bytes(set(range(256)) - set(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"))


@dataclass
class Part:
    """`content` is still transfer-encoded, and None while it is only on the server."""

    section: str
    header: Message
    charset: str
    content: bytes | None = None
    encoded_size: int = 0
    children: list["Part"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.type = self.header.get_content_type()
        self.fields = {name.lower(): value for name, value in reversed(list(self.header.raw_items()))}

    def line(self, name: str) -> str:
        return headers.unfolded(self.fields.get(name, ""), self.charset)

    def parameter(self, name: str, of: str = "content-type") -> str:
        if name not in (line := self.line(of)).lower():
            return ""
        holder = Message()  # `header` would give U+FFFD for bytes outside ASCII
        holder[of] = line[:4000]
        try:
            value = holder.get_param(name, "", header=of)
        except (TypeError, ValueError):  # RFC 2231 pieces that do not fit together
            return ""
        if isinstance(value, tuple):
            charset, _language, text = value
            return headers.unfolded(headers.to_text(text.encode("latin-1", "replace"), charset or ""), "")
        return headers.decoded(value)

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


def read(raw: bytes) -> Part:
    return _read(raw, section="", charset="", budget=iter(range(MAX_PARTS)))


def read_header(raw: bytes, section: str = "", charset: str = "") -> Part:
    """A part without a charset of its own takes the one that the message names elsewhere."""
    if not charset and (word := FIRST_CHARSET.search(raw)) and word[1].lower().startswith(b"iso-2022"):
        charset = word[1].decode()  # seven-bit, so its senders often see no need to label the body
    part = Part(section or "1", BytesHeaderParser().parsebytes(raw), charset)
    if (own := part.parameter("charset").lower()) not in ("", "us-ascii"):
        part.charset = own
    return part


def _read(raw: bytes, section: str, charset: str, budget: Iterator[int]) -> Part:
    # Cutting at the boundaries takes a tenth of the time of `email`'s line-by-line parser, and keeps each part's bytes.
    end = match.end() if (match := END_OF_HEADER.search(raw)) else len(raw)
    part = read_header(raw[:end], section, charset)
    if stray := part.header.get_payload():  # the header ended without an empty line
        end -= len(stray)
    body = raw[end:]
    if part.type.startswith("multipart/") and section.count(".") < MAX_DEPTH:
        prefix = f"{section}." if section else ""
        pieces = enumerate(zip(_pieces(body, part.header.get_boundary("")), budget, strict=False), 1)
        part.children = [_read(piece, f"{prefix}{number}", charset, budget) for number, (piece, _) in pieces]
    if not part.children:
        part.content, part.encoded_size = body, len(body)
    return part


def _pieces(body: bytes, boundary: str) -> Iterator[bytes]:
    """RFC 2046, 5.1.1. A missing last boundary ends the last part at the end."""
    delimiter = b"\n--" + boundary.encode("utf-8", "surrogateescape")
    body, start, at = b"\n" + body, None, 0
    while boundary and (found := body.find(delimiter, at)) >= 0:
        at = body.find(b"\n", found + len(delimiter))
        at = len(body) if at < 0 else at
        rest = body[found + len(delimiter) : at].strip()
        if rest not in (b"", b"--"):
            continue
        if start is not None:
            yield body[start:found].removesuffix(b"\r")
        if rest:
            return
        start = at + 1
    if start is not None:
        yield body[start:]
