"""An attachment in the form that a model can use: text, a picture, or else a link."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from django.conf import settings
from django.urls import reverse

from ironbrain.catalog.fitting import room_beside, text_window
from outbox.integrations.mail.index import lookup, originals
from outbox.integrations.mail.index.content import documents, headers, parsing, sandbox
from outbox.integrations.mail.index.content.markup import Readable
from outbox.integrations.mail.index.content.mime import Part
from outbox.integrations.mail.index.models import Email
from outbox.integrations.mail.index.reading import results
from outbox.integrations.mail.models import MailAccount
from outbox.text import plain_breaks

MAX_IMAGE = 3_750_000  # 5 MB as base64, the most that model providers take
IMAGE_STARTS = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
}
# Media types, and the endings that count where a sender says only application/octet-stream.
KINDS = {
    "pdf": "application/pdf application/x-pdf .pdf",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document .docx",
    "html": "text/html application/xhtml+xml .html .htm",
    "calendar": "text/calendar application/ics text/vcard text/x-vcard .ics .vcs .vcf",
    "email": "message/rfc822 message/global .eml",
    "image": "image/png image/jpeg image/jpg image/gif image/webp .png .jpg .jpeg .gif .webp",
    "text": "application/json application/xml message/delivery-status .txt .csv .tsv .md .json .xml .log .yaml .yml",
}
KIND_OF = {label: kind for kind, labels in KINDS.items() for label in labels.split()}
DOWNLOAD = "GET downloadUrl with your bearer token for the file itself."


def content(account: MailAccount, email: Email, attachment_id: str, offset: int) -> results.AttachmentContent:
    stored = lookup.attachment(email, attachment_id)
    attachment_id = stored["id"]
    url = settings.PUBLIC_URL + reverse("mail-attachment", args=[email.public_id, attachment_id])
    fields = results.attachment_fields(stored) | {"email_id": email.public_id, "download_url": url}
    kind = _kind(stored)
    try:
        if kind == "image":
            return _picture(account, email, results.AttachmentContent(**fields, next_offset=None))
        if kind not in READERS:
            raise sandbox.Unreadable("it is not a kind of file that has text")
        text, hidden = _text(account, email, email.fingerprint, attachment_id, kind)
    except sandbox.Unreadable as reason:
        return results.AttachmentContent(**fields, next_offset=None, hint=f"Not shown, as {reason}. {DOWNLOAD}")
    hint = None if text else f"It has no text; it may be a scan. {DOWNLOAD}"
    window = text_window(text, offset, room_beside(fields))
    return results.AttachmentContent(**fields, **window, hidden_text_removed=hidden or None, hint=hint)


def _kind(stored: dict[str, Any]) -> str:
    by_name = KIND_OF.get(PurePosixPath(stored["name"]).suffix.lower(), "")
    return KIND_OF.get(stored["type"]) or by_name or ("text" if stored["type"].startswith("text/") else "")


def _picture(account: MailAccount, email: Email, result: results.AttachmentContent) -> results.AttachmentContent:
    if result.size > MAX_IMAGE:
        raise sandbox.Unreadable(f"the picture is over {MAX_IMAGE:,} bytes")
    data = originals.fetch_attachment(account, email, result.id)
    media_type = next((name for name, start in IMAGE_STARTS.items() if re.match(start, data)), None)
    if not media_type or len(data) > MAX_IMAGE:
        raise sandbox.Unreadable("it is not the picture that it claims to be")
    result.size = len(data)
    result.images().append((media_type, data))
    return result


@lru_cache(maxsize=4)
def _text(account: MailAccount, email: Email, fingerprint: str, attachment_id: str, kind: str) -> Readable:
    """Remembered, so that the next window costs no second download."""
    text, hidden = READERS[kind](originals.fetch_part(account, email, attachment_id))
    if len(text) > documents.MAX_CHARACTERS:
        text = text[: documents.MAX_CHARACTERS] + documents.CUT
    return parsing.visible(plain_breaks(text), hidden)


def _attached_email(part: Part) -> Readable:
    parsed = parsing.parse(part.data())
    lines = {
        "From": parsing.listed([parsed.sender]),
        "To": parsing.listed(parsed.to),
        "Cc": parsing.listed(parsed.cc),
        "Date": parsed.date.isoformat() if parsed.date else "",
        "Subject": parsed.subject,
        "Attachments": ", ".join(attachment["name"] for attachment in parsed.attachments),
    }
    header = "".join(f"{name}: {value}\n" for name, value in lines.items() if value)
    return Readable(f"{header}\n{parsed.text}", parsed.hidden_text)


def _calendar(part: Part) -> Readable:
    # Lines are folded by the byte, even in the middle of a character (RFC 5545, 3.1).
    return Readable(headers.to_text(re.sub(rb"\r?\n[ \t]", b"", part.data()), part.charset))


READERS: dict[str, Callable[[Part], Readable]] = {
    "pdf": lambda part: parsing.tidy(sandbox.document_text("pdf", part.data())),
    "docx": lambda part: parsing.tidy(sandbox.document_text("docx", part.data())),
    "html": lambda part: parsing.tidy(sandbox.html_text(part.text())),
    "text": lambda part: Readable(part.text()),
    "calendar": _calendar,
    "email": _attached_email,
}
