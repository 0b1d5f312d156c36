"""What an email says, from wherever it is kept."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models.functions import Left
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.index import lookup, originals
from outbox.integrations.mail.index import models as index
from outbox.integrations.mail.index.content import mime
from outbox.integrations.mail.index.content.parsing import Parsed
from outbox.integrations.mail.index.operations import email_of
from outbox.integrations.mail.models import MailAccount

from ..models import Email, Submission

OF_MESSAGE = [field.name for field in fields(Parsed) if field.name not in ("bulk", "text")]
LONGEST_INVITATION = 8000


def relocate(emails: Sequence[Email]) -> None:
    """An index that was built anew, as after a restore, has the same messages under other ids."""
    watched = [email for email in emails if email.mail_id]
    rows = index.Email.objects.filter(fingerprint__in=[email.digest for email in watched]).exclude(message=None)
    copies = list(rows.only("account", "fingerprint").order_by("duplicate")) if watched else []
    for email in watched:
        ids = [c.public_id for c in copies if (c.fingerprint, c.account_id) == (email.digest, email.inbox.account_id)]
        if ids and email.mail_id not in ids:
            email.mail_id = ids[0]
            Email.objects.filter(id=email.id).update(mail_id=email.mail_id)
            email.runs.update(mail_id=email.mail_id)


def contents(caller: Caller, emails: Sequence[Email], *, with_text: bool = False) -> dict[UUID, Parsed]:
    """By id. An email that has left the mailbox, or is now in a hidden folder, has none."""
    found = indexed(caller, [email.mail_id for email in emails if email.mail_id], with_text=with_text)
    watched = {email.id: found[email.mail_id] for email in emails if email.mail_id in found}
    submissions = Submission.objects.filter(email__in=[email.id for email in emails if not email.mail_id])
    rows = submissions.values_list("email", "heading", "text" if with_text else Left("text", 1))
    return watched | {key: _from_json(heading, text if with_text else "") for key, heading, text in rows}


def indexed(caller: Caller, mail_ids: Iterable[str], *, with_text: bool = False) -> dict[str, Parsed]:
    wanted = list(mail_ids)
    found: dict[str, index.Email] = {}
    for account in MailAccount.objects.filter(id__in=[a.id for a in caller.accounts_of("mail", "imap") if wanted]):
        try:
            found |= lookup.known([account], wanted, with_text=with_text)
        except Refusal:  # Looking for mail that has moved needs the server, and the rest does not.
            with suppress(Refusal):
                found |= lookup.known([account], _in_place(wanted), with_text=with_text)
    return {key: _from_index(email.message, with_text) for key, email in found.items() if email.message}


def _in_place(mail_ids: list[str]) -> list[str]:
    keys = [int(match[1], 16) for match in map(lookup.PUBLIC_ID.fullmatch, mail_ids) if match]
    return [row.public_id for row in index.Email.objects.filter(id__in=keys, pending=False, gone_at=None)]


def _from_index(message: index.Message, with_text: bool) -> Parsed:
    return Parsed(**{name: getattr(message, name) for name in OF_MESSAGE}, text=message.text if with_text else "")


def _from_json(heading: dict[str, Any], text: str) -> Parsed:
    return replace(Parsed(**heading), date=heading["date"] and datetime.fromisoformat(heading["date"]), text=text)


def original(caller: Caller, email: Email) -> bytes:
    if email.mail_id:
        return originals.fetch_original(*email_of(caller, email.mail_id))
    if (raw := Submission.objects.filter(email=email).values_list("raw", flat=True).first()) is None:
        raise Refusal("not_found", _("There is nothing with this id."))
    return bytes(raw)


def invitations(caller: Caller, email: Email) -> str:
    """The calendar parts of a submitted message, which get_attachment cannot reach."""
    parts = mime.read(original(caller, email)).leaves()
    return "\n".join(part.text() for part in parts if part.type == "text/calendar")[:LONGEST_INVITATION]
