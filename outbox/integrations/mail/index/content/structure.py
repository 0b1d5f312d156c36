"""The parts of a message from the server's BODYSTRUCTURE (RFC 9051, 7.5.2), so that large ones need no download."""

from typing import Any

from . import mime
from .mime import Part


def read(header: bytes, structure: Any) -> Part:
    root = mime.read_header(header)
    described = _part(structure, "")
    root.children, root.encoded_size = described.children, described.encoded_size
    return root


def _part(structure: Any, section: str) -> Part:
    nested = _nested(structure)
    if not nested:
        part = mime.read_header(_leaf_header(structure), section)
        part.encoded_size = int(structure[6] or 0)
        return part
    subtype = next(item for item in structure if isinstance(item, bytes))
    part = mime.read_header(b"Content-Type: multipart/%b\r\n" % subtype, section)
    prefix = f"{section}." if section else ""
    part.children = [_part(child, f"{prefix}{number}") for number, child in enumerate(nested[: mime.MAX_PARTS], 1)]
    return part


def _nested(structure: Any) -> list[Any]:
    """IMAPClient gathers the children of a multipart into a list."""
    return structure[0] if isinstance(structure[0], list) else []


def _leaf_header(structure: Any) -> bytes:
    kind, subtype, parameters, content_id, _description, encoding = structure[:6]
    content_type = b"%b/%b" % (_bytes(kind).lower(), _bytes(subtype).lower())
    # Before the disposition, text has its number of lines, and a message its envelope and structure too.
    at = 11 if content_type == b"message/rfc822" else 9 if content_type.startswith(b"text/") else 8
    disposition = structure[at] if len(structure) > at else None
    if not isinstance(disposition, tuple):
        disposition = (disposition, None)  # pymap gives the header as it stands
    fields = {
        b"Content-Type": content_type + _parameters(parameters),
        b"Content-Disposition": _bytes(disposition[0]) + _parameters(disposition[1]),
        b"Content-Transfer-Encoding": _bytes(encoding),
        b"Content-ID": _bytes(content_id),
    }
    return b"".join(b"%b: %b\r\n" % (name, b" ".join(value.splitlines())) for name, value in fields.items())


def _parameters(flat: Any) -> bytes:
    items = [_bytes(item).replace(b"\\", b"\\\\").replace(b'"', b'\\"') for item in flat or ()]
    return b"".join(b'; %b="%b"' % pair for pair in zip(items[::2], items[1::2], strict=False))


def _bytes(atom: bytes | int | None) -> bytes:
    return atom if isinstance(atom, bytes) else str(atom or "").encode()
