"""The files of a message. Each is hashed when proposed, and checked against that hash whenever it is read."""

import base64
import binascii
import mimetypes
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _
from pydantic import BaseModel

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from outbox import invisible, policy
from outbox.content import read_blob, sha256
from outbox.integrations.mail.actions.arguments import MAX_ATTACHMENTS, AttachmentArguments
from outbox.integrations.mail.actions.references import access_emails, account_of, discreet
from outbox.integrations.mail.compose import carried_type
from outbox.integrations.mail.index import lookup, originals
from outbox.integrations.mail.index.content import parsing
from outbox.integrations.mail.index.models import Email, message_of
from outbox.integrations.mail.models import MailAccount
from outbox.models import Action

MAX_BYTES = 25 * 2**20
MAX_NAME_LENGTH = 255
NOT_IN_A_NAME = re.compile(r"[/\\\t\n]")
CHARSET = re.compile(r"[\w.:-]{1,40}", re.ASCII)
CONTENT_ID = re.compile(r"[!-;=?-~]{1,250}")


class Attachment(BaseModel):
    name: str
    type: str
    size: int
    sha256: str
    charset: str = ""
    content_id: str = ""  # of an image that the HTML shows
    # A file from one of the account's own emails stays on the mail server; any other is a blob.
    email_id: str = ""
    part: str = ""

    @property
    def key(self) -> str:
        return sha256(self.model_dump_json().encode())

    def read(self, action: Action) -> bytes:
        if not self.email_id:
            return read_blob(action, self.sha256)
        account = account_of(action)
        try:
            data = originals.fetch_attachment(
                account, lookup.resolve([account], [self.email_id], with_text=False)[0], self.part
            )
        except Refusal as refusal:
            if refusal.code != "not_found":
                raise
            data = None
        if data is None or sha256(data) != self.sha256:
            message = _("The attachment “%(name)s” is gone from the mail server, or has changed.") % {"name": self.name}
            raise Refusal("conflict", message, _("Nothing was done. Propose it again."))
        return data


@dataclass
class Attachments:
    """Gathers the files of one message, within the limits."""

    account: MailAccount
    files: list[Attachment] = field(default_factory=list)
    blobs: list[bytes] = field(default_factory=list)
    quoted: list[MailAccount] = field(default_factory=list)

    @property
    def content_ids(self) -> set[str]:
        return {file.content_id for file in self.files if file.content_id}

    def add_requested(self, caller: Caller, requested: Iterable[AttachmentArguments] | None) -> None:
        for each in requested or ():
            if each.content_base64 is not None:
                self.add_bytes(each.name, each.type, _decode(each.name, each.content_base64))
                continue
            source, [email] = access_emails(caller, None, [each.email_id])
            # That account's owner has no say in this action, so it may take only what the agent could read anyway.
            if source != self.account and not policy.may_read(caller, source):
                raise policy.denial(policy.read_kind("mail"))
            name = each.name and _checked_name(each.name)
            with discreet(caller, source):
                self._add_part(source, email, lookup.attachment(email, each.attachment_id), name, each.type)

    def add_all_of(self, email: Email) -> None:
        """Except a cryptographic signature, which no longer fits what it signed."""
        parts = [part for part in message_of(email).attachments if part["type"] not in parsing.SIGNATURES]
        self._check_room(len(parts), sum(part["size"] for part in parts) * 9 // 10)  # the sizes are estimates
        for part in parts:
            content_id = part["contentId"].strip("<>")
            self._add_part(self.account, email, part, content_id=content_id if CONTENT_ID.fullmatch(content_id) else "")

    def add_bytes(self, name: str, media_type: str, data: bytes) -> None:
        name = _checked_name(name)
        label = re.search(r'(?i);\s*charset="?([^";\s]+)', media_type)
        self._add(name, media_type or mimetypes.guess_type(name)[0] or "", label[1] if label else "utf-8", data)
        self.blobs.append(data)

    def add_upload(self, upload: "UploadedFile[bytes]") -> None:
        self._check_room(1, upload.size or 0)
        self.add_bytes(upload.name or "", upload.content_type or "", upload.read())

    def _add_part(
        self, source: MailAccount, email: Email, part: Any, name: str = "", media_type: str = "", content_id: str = ""
    ) -> None:
        if any((file.email_id, file.part) == (email.public_id, part["id"]) for file in self.files):
            return
        self._check_room(1, part["size"] * 9 // 10)
        data = originals.fetch_attachment(source, email, part["id"])
        name = name or NOT_IN_A_NAME.sub("_", invisible.strip(part["name"])).strip()[-MAX_NAME_LENGTH:] or "attachment"
        file = self._add(name, media_type or part["type"], part["charset"], data)
        file.content_id = content_id if file.type.startswith("image/") else ""
        if source == self.account:
            file.email_id, file.part = email.public_id, part["id"]
        else:
            self.blobs.append(data)
        if source not in self.quoted:
            self.quoted.append(source)

    def _add(self, name: str, media_type: str, charset: str, data: bytes) -> Attachment:
        self._check_room(1, len(data))
        file = Attachment(name=name, type=carried_type(media_type, data), size=len(data), sha256=sha256(data))
        if file.type.startswith("text/") and CHARSET.fullmatch(charset):
            file.charset = charset.lower()
        self.files.append(file)
        return file

    def _check_room(self, count: int, size: int) -> None:
        if len(self.files) + count > MAX_ATTACHMENTS:
            raise Refusal("too_large", _("A message can carry at most %(most)d files.") % {"most": MAX_ATTACHMENTS})
        if sum(file.size for file in self.files) + size > MAX_BYTES:
            message = _("A message can carry at most 25 MB of attachments.")
            raise Refusal("too_large", message, _("Send several messages, or a link."))


def _checked_name(typed: str) -> str:
    name = typed.strip()
    if character := invisible.first(name):
        message = _("The file name %(name)r contains the invisible character %(character)s.")
        raise Refusal("invalid_arguments", message % {"name": name[:80], "character": character})
    if not name or len(name) > MAX_NAME_LENGTH or NOT_IN_A_NAME.search(name):
        message = _("%(name)r is not a file name: it takes 1 to %(most)d characters, and no slash or line break.")
        raise Refusal("invalid_arguments", message % {"name": name[:80], "most": MAX_NAME_LENGTH})
    return name


def _decode(name: str, typed: str) -> bytes:
    """Takes line breaks, the URL alphabet, a data: prefix and missing padding, but nothing that would lose bytes."""
    try:
        letters = re.sub(rb"\Adata:[^,]{0,200};base64,", b"", typed.encode("ascii"))
        letters = letters.translate(bytes.maketrans(b"-_", b"+/"), b" \t\r\n")
        return base64.b64decode(letters + b"=" * (-len(letters) % 4), validate=True)
    except (binascii.Error, UnicodeError):
        message = f"The contentBase64 of {name[:80]!r} is not valid base64."
        raise Refusal("invalid_arguments", message, "To attach a file from an email, pass its two ids.") from None
