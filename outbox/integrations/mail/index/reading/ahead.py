"""During a first sync, fetches ahead of the worker what a read is after. The server's SEARCH says what that is."""

from collections.abc import Iterable
from itertools import islice

from imapclient.exceptions import IMAPClientError

from outbox.integrations.mail.imap import Client
from outbox.integrations.mail.imap_login import is_drop
from outbox.integrations.mail.index.content.headers import one_line
from outbox.integrations.mail.index.models import Folder, Message
from outbox.integrations.mail.index.reading import search
from outbox.integrations.mail.index.reading.search import Filters
from outbox.integrations.mail.index.sync import protocol
from outbox.integrations.mail.index.sync.mirror import Mirror, priority

CANDIDATES = 250
Criterion = list[tuple[str, str]]  # search keys with their values, of which one has to match


def for_list(filters: Filters, mirror: Mirror, places: list[Folder]) -> None:
    wanted = CANDIDATES if filters.need_content else filters.limit + 1
    for folder in sorted(places, key=priority):
        uids = search.unfilled_next([folder], filters).values_list("uid", flat=True)
        hits = _search(mirror, folder, _criteria(filters))
        mirror.fill(folder, uids[:wanted] if hits is None else islice(filter(hits.__contains__, uids), wanted))
        if not mirror.has_time:
            return


def for_thread(message: Message, mirror: Mirror, places: list[Folder]) -> None:
    relatives = [name for name in (*message.references, message.message_id) if name]
    criterion = [("HEADER Message-ID", name) for name in relatives]
    criterion += [("HEADER References", name) for name in relatives[:1]]
    criterion += [("HEADER In-Reply-To", name) for name in relatives]
    for folder in sorted(places, key=priority):
        if criterion and mirror.has_time and (hits := _search(mirror, folder, [criterion])):
            pending = folder.emails.filter(pending=True, uid__in=sorted(hits)[-CANDIDATES:])
            mirror.fill(folder, pending.values_list("uid", flat=True))


def for_contact(query: str, mirror: Mirror, places: list[Folder]) -> None:
    for folder in sorted(places, key=lambda folder: (folder.role != "sent", priority(folder))):
        if mirror.has_time:
            filters = Filters(recipient=query) if folder.role == "sent" else Filters(sender=query)
            for_list(filters, mirror, [folder])


def _criteria(filters: Filters) -> list[Criterion]:
    criteria = [[("TEXT", term)] for term in filters.terms or ()]
    criteria += [[("FROM", filters.sender)], [("SUBJECT", filters.subject)]]
    criteria += [[(key, filters.recipient) for key in ("TO", "CC", "BCC")]]
    return [criterion for criterion in criteria if criterion[0][1]]


def _search(mirror: Mirror, folder: Folder, criteria: list[Criterion]) -> set[int] | None:
    """None where the server cannot narrow it down, as when it answers BADCHARSET."""
    plain = [criterion for criterion in criteria if all(value.isascii() for _, value in criterion)]
    others = [criterion for criterion in criteria if criterion not in plain]
    hits = None
    try:
        for group, ask in ((plain, _search_ascii), (others, _search_utf8)):
            if group:
                mirror.client.select(folder.name)
                found = ask(mirror.client, _keys(group))
                hits = found if hits is None else hits & found
    except IMAPClientError as error:
        if is_drop(error):
            raise
    return hits


def _keys(criteria: list[Criterion]) -> Iterable[tuple[list[str], str]]:
    for criterion in criteria:
        for remaining, (key, value) in zip(range(len(criterion) - 1, -1, -1), criterion, strict=True):
            yield [*(["OR"] if remaining else []), *key.split()], one_line(value)


def _search_ascii(client: Client, keys: Iterable[tuple[list[str], str]]) -> set[int]:
    """Without CHARSET, which Exchange refuses."""
    quoted = ((" ".join(key), value.replace("\\", "\\\\").replace('"', '\\"')) for key, value in keys)
    return protocol.search(client, " ".join(f'{key} "{value}"' for key, value in quoted).encode())


def _search_utf8(client: Client, keys: Iterable[tuple[list[str], str]]) -> set[int]:
    """With CHARSET, or Coremail finds nothing. IMAPClient sends these values as literals."""
    return set(client.search([word for key, value in keys for word in (*key, value)], charset="UTF-8"))
