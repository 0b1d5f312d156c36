"""Gives pending rows their messages."""

import json
from typing import Any, NamedTuple

from ironbrain.folding import fold
from outbox.integrations.mail.imap import Client
from outbox.integrations.mail.index import database, fulltext, store, threads
from outbox.integrations.mail.index.content import parsing, quotes, words
from outbox.integrations.mail.index.content.parsing import Parsed
from outbox.integrations.mail.index.models import Email, Folder, Message
from outbox.integrations.mail.index.sync import download, listing, protocol
from outbox.integrations.mail.index.sync.download import Head
from outbox.integrations.mail.models import MailAccount

SNIPPET = 160
FOLDED = ("subject_folded", "from_folded", "to_folded")
SHARED = ("message_id", "thread", "position", "from_me", "bulk", "has_attachment", *FOLDED)


class Row(NamedTuple):
    id: int
    arrived: int
    head: Head


def newest_pending(folder: Folder, count: int) -> list[int]:
    return list(folder.emails.filter(pending=True).order_by("-arrived", "-uid").values_list("uid", flat=True)[:count])


def fill(client: Client, account: MailAccount, folders: list[Folder], folder: Folder, uids: list[int]) -> None:
    """Before a view is filled, the secret folders among `folders` must be up to date."""
    _open(client, folder)
    heads = download.heads(client, uids)
    heads += _stragglers(client, folder, set(uids) - {head.uid for head in heads})
    if folder.hidden:
        _keep_fingerprints(folder, heads)
        return
    if store.has_views(folders):
        heads = _without_known(folder, heads, store.secret_folders(folders) if folder.is_view else [])
    own = {fold(identity.address) for identity in account.senders()} | {fold(account.address)}
    by_uid = {head.uid: head for head in heads}
    for parsed in download.messages(client, heads):
        _add_messages(folder, [by_uid[uid] for uid in parsed], parsed, own)


def _open(client: Client, folder: Folder, fresh: bool = False) -> None:
    if client.select(folder.name, fresh=fresh).uidvalidity != folder.uid_validity:
        if fresh:
            raise listing.Overtaken
        _open(client, folder, fresh=True)


def _stragglers(client: Client, folder: Folder, uids: set[int]) -> list[Head]:
    """Of the messages that the server did not hand over, drops those that are gone, and asks for the others singly."""
    if not uids:
        return []
    _open(client, folder, fresh=True)
    present = uids & protocol.search(client, b"UID %d:%d" % (min(uids), max(uids)))
    with listing.changing(folder):
        store.remove(folder.account_id, folder.emails.filter(uid__in=uids - present))
        store.doubt(folder)
    return [head for uid in present for head in download.heads(client, [uid]) or [_stand_in(folder, uid)]]


def _stand_in(folder: Folder, uid: int) -> Head:
    return Head(uid, 0, b"X-Withheld: %d %d\r\n" % (folder.id, uid))


def _still_pending(folder: Folder, heads: list[Head]) -> list[Row]:
    by_uid = {head.uid: head for head in heads}
    rows = folder.emails.filter(uid__in=by_uid).values_list("id", "arrived", "uid", "pending", "fingerprint")
    pending = [(Row(pk, arrived, by_uid[uid]), named) for pk, arrived, uid, waits, named in rows if waits]
    revived = {} if folder.hidden else _revive(folder, [row for row, named in pending if not named])
    return [row._replace(id=revived.get(row.id, row.id)) for row, _ in pending]


def _revive(folder: Folder, rows: list[Row]) -> dict[int, int]:
    """A message that was moved, or whose folder was renamed or renumbered, gets its old id back."""
    by_print = {row.head.fingerprint: row.id for row in rows}
    gone = Email.objects.filter(fingerprint__in=by_print).values_list("fingerprint", "id", "account_id", "folder_id")
    old_ids = {by_print[mark]: pk for mark, pk, account, place in gone if account == folder.account_id and not place}
    Email.objects.filter(id__in=old_ids.values()).delete()
    database.update(Email, {pk: {"id": old} for pk, old in old_ids.items()})
    return old_ids


def _identity(row: Row, veiled: bool = False) -> dict[str, Any]:
    return {"pending": False, "veiled": veiled, "size": row.head.size, "fingerprint": row.head.fingerprint}


def _keep_fingerprints(folder: Folder, heads: list[Head]) -> None:
    with listing.changing(folder):
        database.update(Email, {row.id: _identity(row) for row in _still_pending(folder, heads)})
        store.recount(folder)
        if not folder.pending:
            store.draw_veils(folder.account_id)


def _without_known(folder: Folder, heads: list[Head], secret: list[Folder]) -> list[Head]:
    """Settles the rows whose message is hidden, or indexed under another label, and returns the others' heads."""
    with listing.changing(folder):
        copies = Email.objects.filter(fingerprint__in=[head.fingerprint for head in heads])
        ours = [c for c in copies.values("account_id", "folder_id", "fingerprint", *SHARED) if _is_ours(c, folder)]
        hidden = {copy["fingerprint"] for copy in ours if any(copy["folder_id"] == each.id for each in secret)}
        twins = {copy["fingerprint"]: {name: copy[name] for name in SHARED} for copy in ours if copy["message_id"]}
        known = [head for head in heads if head.fingerprint in hidden or head.fingerprint in twins]
        rows = _still_pending(folder, known)
        database.update(Email, {row.id: _identity(row, veiled=True) for row in rows if row.head.fingerprint in hidden})
        shown = [row for row in rows if row.head.fingerprint not in hidden]
        _link(folder, {row.id: _identity(row) | twins[row.head.fingerprint] for row in shown})
    return sorted(set(heads) - set(known))


def _is_ours(copy: dict[str, Any], folder: Folder) -> bool:
    return bool(copy["account_id"] == folder.account_id)


def _add_messages(folder: Folder, heads: list[Head], parsed: dict[int, Parsed], own: set[str]) -> None:
    prepared = {uid: (_columns(each), _document(each), _filters(each, own)) for uid, each in parsed.items()}
    with listing.changing(folder):
        rows = _still_pending(folder, heads)
        thread_of = threads.assign(folder.account_id, {row.id: _identifiers(parsed[row.head.uid], row) for row in rows})
        database.insert(Message, folder.account_id, [{"id": row.id, **prepared[row.head.uid][0]} for row in rows])
        fulltext.add({row.id: prepared[row.head.uid][1] for row in rows})
        links = {
            row.id: {
                "message_id": row.id,
                "thread": thread_of[row.id],
                "position": _position(parsed[row.head.uid], row.arrived),
                **_identity(row),
                "withheld": parsed[row.head.uid].text == download.WITHHELD or not row.head.size,
                **prepared[row.head.uid][2],
            }
            for row in rows
        }
        _link(folder, links)


def _link(folder: Folder, links: dict[int, dict[str, Any]]) -> None:
    database.update(Email, links)
    threads.settle(folder.account_id, (link["thread"] for link in links.values()))
    if folder.is_view:  # whose rows count only once they are known not to be hidden
        store.recount(folder)
    else:
        store.note_filled(folder, len(links))


def _identifiers(parsed: Parsed, row: Row) -> list[str]:
    return [*parsed.references, parsed.message_id or row.head.fingerprint]


def _position(parsed: Parsed, arrived: int) -> int:
    """When it was written, which imported mail keeps better than its arrival. In one second, replies come last."""
    written = min(int(parsed.date.timestamp()), arrived) if parsed.date else arrived
    return written * (parsing.MAX_REFERENCES + 1) + len(parsed.references)


def _columns(parsed: Parsed) -> dict[str, Any]:
    as_json = ("sender", "to", "cc", "bcc", "reply_to", "references", "attachments")
    return {
        **{name: json.dumps(getattr(parsed, name)) for name in as_json},
        "subject": parsed.subject,
        "message_id": parsed.message_id,
        "date": parsed.date and parsed.date.replace(tzinfo=None).isoformat(" "),  # connections are in UTC
        "hidden_text": parsed.hidden_text,
        "snippet": quotes.opening(parsed.text, SNIPPET),
        "text": parsed.text,
    }


def _document(parsed: Parsed) -> str:
    people = [parsing.written([person]) for person in (parsed.sender, *parsed.to, *parsed.cc, *parsed.bcc)]
    return words.document(parsed.subject, *people, *(file["name"] for file in parsed.attachments), parsed.text)


def _filters(parsed: Parsed, own: set[str]) -> dict[str, Any]:
    return {
        "from_me": fold(parsed.sender["address"]) in own,
        "bulk": parsed.bulk,
        "has_attachment": any(map(parsing.is_file, parsed.attachments)),
        "subject_folded": fold(parsed.subject),
        "from_folded": fold(parsing.written([parsed.sender])),
        "to_folded": fold(parsing.written([*parsed.to, *parsed.cc, *parsed.bcc])),
    }
