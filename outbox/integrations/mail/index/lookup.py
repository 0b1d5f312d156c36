"""From an email's id to its row. Another account's mail, hidden mail and no mail at all look the same."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db.models import BigIntegerField, Q, QuerySet
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared
from outbox.integrations.mail import imap
from outbox.integrations.mail.index import store, threads
from outbox.integrations.mail.index.models import Email, Folder, message_of
from outbox.integrations.mail.index.sync import folders
from outbox.integrations.mail.index.sync.mirror import Mirror, everything
from outbox.integrations.mail.models import MailAccount

PUBLIC_ID = re.compile(r"m([0-9a-f]{1,15})-[0-9a-f]{6}")
THREAD_ID = re.compile(r"t([0-7]?[0-9a-f]{1,15})")
SECONDS_TO_FIND = 5.0


def readable(known: list[Folder]) -> list[Folder]:
    """The folders that agents may read. The views are closed until we know all the mail they must leave out."""
    closed = any(folder.pending or not folder.listed for folder in store.secret_folders(known))
    return [folder for folder in everything(known) if not (closed and folder.is_view)]


def resolve(accounts: Sequence[MailAccount], email_ids: Sequence[str], *, with_text: bool = True) -> list[Email]:
    found = known(accounts, email_ids, with_text=with_text)
    if missing := [email_id for email_id in email_ids if email_id not in found]:
        raise not_found(missing)
    return [found[email_id] for email_id in email_ids]


def not_found(email_ids: Sequence[str]) -> Refusal:
    named = ", ".join(email_id[:40] for email_id in email_ids[:5]) + (" and others" if email_ids[5:] else "")
    hint = "It may be deleted. list_emails gives current ids."
    if THREAD_ID.fullmatch(email_ids[0]):
        hint = "Only get_thread takes a threadId, and a thread can join another. Pass the id of one of its emails."
    return Refusal("not_found", _("There is no email %(named)s.") % {"named": named}, hint)


def known(accounts: Sequence[MailAccount], email_ids: Iterable[str], *, with_text: bool = True) -> dict[str, Email]:
    """The emails that exist, each with its folder and message."""
    asked = {email_id: match for email_id in email_ids if (match := _parsed(email_id))}
    unneeded, named = () if with_text else ("message__text",), {match[0] for match in asked.values()}
    found = [row for row in rows([int(match[1], 16) for match in asked.values()], unneeded) if row.public_id in named]
    by_id = {email.public_id: email for account in accounts for email in _of_account(account, found, unneeded)}
    return {email_id: by_id[match[0]] for email_id, match in asked.items() if match[0] in by_id}


def rows(ids: Sequence[int], unneeded: tuple[str, ...]) -> list[Email]:
    """With their messages, in no order, and whether or not agents may see them."""
    return _rows_query(len(ids), unneeded)(**{f"id{at}": pk for at, pk in enumerate(ids)}) if ids else []


@lru_cache(maxsize=50)
def _rows_query(count: int, unneeded: tuple[str, ...]) -> Prepared[Email]:
    def query(**ids: int) -> QuerySet[Email]:
        return Email.objects.filter(id__in=list(ids.values())).select_related("message").defer(*unneeded)

    return Prepared(query, **dict.fromkeys((f"id{at}" for at in range(count)), BigIntegerField()))


def _of_account(account: MailAccount, found: list[Email], unneeded: tuple[str, ...]) -> list[Email]:
    emails = [email for email in found if email.account_id == account.id]
    if missing := [email for email in emails if email.pending or email.gone_at]:
        _find_again(account, missing)
        emails = rows([email.id for email in emails], unneeded)
    return shown(emails, readable(folders.stored(account))) if emails else []


def shown(emails: list[Email], places: list[Folder]) -> list[Email]:
    """Those that agents may see in these folders, each given its folder."""
    by_id: dict[int | None, Folder] = {folder.id: folder for folder in places}
    visible = [e for e in emails if e.folder_id in by_id and e.message_id and not e.veiled and not e.deleted]
    for email in visible:
        email.folder = by_id[email.folder_id]
    return visible


def attachment(email: Email, id_or_name: str) -> dict[str, Any]:
    stored: list[dict[str, Any]] = message_of(email).attachments
    for field in ("id", "name"):
        if len(found := [each for each in stored if each[field] == id_or_name]) == 1:
            return found[0]
    ids = ", ".join(each["id"] for each in stored[:100]) or "none"
    raise Refusal("not_found", _("That email has no such attachment."), f"Its attachments' ids: {ids}.")


def by_message_id(account: MailAccount, message_id: str) -> Email | None:
    copies = Email.objects.filter(thread__in=threads.of_message_id(account.id, message_id), duplicate=False)
    alike = copies.filter(message__message_id=message_id).select_related("message").order_by("id")
    return next(iter(shown(list(alike), readable(folders.stored(account)))), None)


def email_id_in_thread(accounts: Sequence[MailAccount], given: str) -> str:
    """For a thread's id, that of its latest email that agents may see. Any other id stays as it is."""
    if match := THREAD_ID.fullmatch(given.lower()):
        members = list(Email.objects.filter(thread=int(match[1], 16), duplicate=False).order_by("-position"))
        for account in accounts:
            if visible := shown(members, readable(folders.stored(account))):
                return visible[0].public_id
    return given


def account_ids(ids: Sequence[str]) -> set[UUID]:
    """Of emails or threads."""
    keys = [int(match[1], 16) for match in map(_parsed, ids) if match]
    thread_keys = [int(match[1], 16) for each in ids if (match := THREAD_ID.fullmatch(each.lower()))]
    return set(Email.objects.filter(Q(id__in=keys) | Q(thread__in=thread_keys)).values_list("account_id", flat=True))


def _parsed(email_id: str) -> re.Match[str] | None:
    return PUBLIC_ID.fullmatch(email_id.strip().lower())


def _find_again(account: MailAccount, emails: list[Email]) -> None:
    """A message that was moved a moment ago is among the pending rows of its new folder."""

    def look(client: imap.Client) -> None:
        mirror = Mirror(client, account, folders.stored(account), SECONDS_TO_FIND)
        mirror.refresh(everything)
        arrivals = [email.arrived for email in emails]
        for folder in everything(mirror.folders):
            if folder.pending and mirror.has_time:
                alike = folder.emails.filter(pending=True, arrived__in=arrivals).values_list("uid", flat=True)
                mirror.fill(folder, alike[:1000])

    imap.read(account, look)
