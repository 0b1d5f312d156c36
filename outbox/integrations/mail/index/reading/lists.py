"""Lists of folders, emails and contacts."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, tzinfo
from functools import partial
from typing import Any

from ironbrain.catalog.cursors import cut_page
from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import folders as server_folders
from outbox.integrations.mail.index import contacts, lookup
from outbox.integrations.mail.index.models import Email, Folder
from outbox.integrations.mail.index.reading import ahead, freshness, results, search
from outbox.integrations.mail.index.reading.results import Reader
from outbox.integrations.mail.index.reading.search import Filters
from outbox.integrations.mail.index.sync.mirror import everything
from outbox.integrations.mail.models import MailAccount

ROLES = ("inbox", "drafts", "sent", "archive", "junk", "trash", "all", "")
NOT_LISTED = tuple(f"message__{name}" for name in ("text", "attachments", "references", "cc", "bcc", "reply_to"))
OPERATOR = re.compile(r"-?(?:from|to|cc|subject|is|has|in|label|before|after|newer_than):|(?:OR|AND|NOT)$|.*\*$")
NO_OPERATORS = "query has no operators or wildcards: every word must occur. The other arguments filter."


def mailboxes(accounts: Sequence[MailAccount], limit: int, after: list[Any] | None) -> results.Mailboxes:
    survey = freshness.survey(accounts, everything)
    survey.partial |= any(folder.is_view and folder.pending for folder in survey.folders)
    order = [account.id for account in accounts]

    def position(folder: Folder) -> list[Any]:
        return [order.index(folder.account_id), ROLES.index(folder.role), folder.name]

    places = [folder for folder in sorted(survey.folders, key=position) if not after or position(folder) > after]
    items = [
        results.Mailbox(account_id=f.account_id, name=f.name, role=f.role or None, total=f.total, unread=f.unread)
        for f in places[: limit + 1]
    ]
    page, cursor = cut_page(items, limit, "mailboxes", lambda at: position(places[at]))
    return results.Mailboxes(items=page, next_cursor=cursor, **survey.caveats())


def emails(reader: Reader, accounts: Sequence[MailAccount], mailbox: str, filters: Filters) -> results.Emails:
    named = everything if filters.everywhere else partial(_named, mailbox)
    # Who owes a reply depends on the other folders too.
    choose = everything if filters.awaiting else named
    survey = freshness.survey(accounts, choose, partial(ahead.for_list, filters), all_flags=filters.flagged is not None)
    if not (chosen := named(survey.known)) and not survey.partial:
        raise _no_such_mailbox(mailbox, survey.known)
    places = [folder for folder in survey.folders if folder in chosen]
    found, total = search.find(places, filters)
    survey.partial |= search.may_have_missed(survey.folders, filters, found)
    rows = _rows([pk for _, _, pk in found], places)
    page, cursor = cut_page(
        list(map(reader.summary, rows)),
        filters.limit,
        "emails",
        lambda at: (rows[at].arrived, rows[at].uid, rows[at].id),
    )
    listed = results.Emails(items=page, next_cursor=cursor, total_count=total, **survey.caveats())
    if not total and any(map(OPERATOR.match, filters.terms or ())):
        listed.hint = f"{NO_OPERATORS} {listed.hint or ''}".strip()
    return listed


def _named(mailbox: str, known: list[Folder]) -> list[Folder]:
    """In each account, the folder of that name or role."""
    by_account: dict[object, dict[server_folders.Folder, Folder]] = defaultdict(dict)
    for row in everything(known):
        by_account[row.account_id][server_folders.Folder(row.name, row.separator, frozenset(), row.role or None)] = row
    return [rows[found] for rows in by_account.values() if (found := server_folders.find_folder(list(rows), mailbox))]


def _no_such_mailbox(mailbox: str, known: list[Folder]) -> Refusal:
    names = ", ".join(list(dict.fromkeys(folder.name for folder in lookup.readable(known)))[:40])
    return Refusal("not_found", f"There is no mailbox {mailbox}.", f"Pass all, a role, or one of these: {names}")


def _rows(ids: list[int], places: list[Folder]) -> list[Email]:
    rows = {row.id: row for row in lookup.rows(ids, NOT_LISTED)}
    return lookup.shown([rows[pk] for pk in ids if pk in rows], places)


def people(accounts: Sequence[MailAccount], query: str, limit: int, skipped: int, zone: tzinfo) -> results.Contacts:
    survey = freshness.survey(accounts, everything, partial(ahead.for_contact, query))
    survey.partial |= any(folder.pending for folder in survey.folders)
    items = [
        results.Contact(
            name=contact.name,
            address=contact.address,
            sent_count=contact.sent,
            received_count=contact.received,
            last_contact=datetime.fromtimestamp(contact.last, zone),
        )
        for contact in contacts.find(survey.folders, query)[skipped : skipped + limit + 1]
    ]
    page, cursor = cut_page(items, limit, "contacts", lambda at: skipped + at + 1)
    return results.Contacts(items=page, next_cursor=cursor, **survey.caveats())
