"""The people in the mail. Only what lies in Sent counts as written to: anyone can forge a From."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Count, Max, QuerySet

from ironbrain.folding import fold
from outbox.integrations.mail.index import store
from outbox.integrations.mail.index.content import parsing
from outbox.integrations.mail.index.content.headers import Person
from outbox.integrations.mail.index.models import Email, Folder, Message
from outbox.integrations.mail.index.reading.search import contains


@dataclass
class Contact:
    name: str
    address: str
    sent: int = 0
    received: int = 0
    last: int = 0


def find(places: Sequence[Folder], query: str) -> list[Contact]:
    """Those whose name or address has every word of the query, the most written to first."""
    wanted = fold(query).replace(",", " ").split()
    emails = Email.objects.filter(store.SHOWN, duplicate=False, message__isnull=False)
    sent = emails.filter(folder__in=[folder for folder in places if folder.role == "sent"])
    received = emails.filter(folder__in=[f for f in places if f.role not in ("sent", "drafts", "junk")], from_me=False)
    contacts: dict[str, Contact] = {}
    for column, rows in (("to_folded", sent), ("from_folded", received)):
        for person, count, last in _tally(rows, column, wanted):
            contact = contacts.setdefault(person["address"].lower(), Contact(**person))
            contact.name, contact.last = contact.name or person["name"], max(contact.last, last)
            contact.received += count if rows is received else 0
    _count_sent(contacts, sent)
    return sorted(contacts.values(), key=lambda each: (-each.sent, -each.received, -each.last, each.address))


def _tally(emails: QuerySet[Email], column: str, wanted: list[str]) -> Iterable[tuple[Person, int, int]]:
    # By folder too, as that is the order of the index, which spares SQLite a sort of all the mail.
    alike = emails.filter(*(contains(column, word) for word in wanted)).values("folder", column)
    tallies = alike.annotate(count=Count("*"), last=Max("arrived"), example=Max("message_id"))
    groups = list(tallies.order_by("-last").values_list("example", "count", "last"))
    examples = Message.objects.only("sender", "to", "cc", "bcc").in_bulk([example for example, _, _ in groups])
    for example, count, last in (group for group in groups if group[0] in examples):
        message = examples[example]
        for person in [message.sender] if column == "from_folded" else [*message.to, *message.cc, *message.bcc]:
            written = fold(parsing.written([person]))
            if person["address"] and all(word in written for word in wanted):
                yield person, count, last


def _count_sent(contacts: dict[str, Contact], sent: QuerySet[Email]) -> None:
    """By address, as someone found by name may have been written to without it."""
    by_address = {fold(contact.address): contact for contact in contacts.values()}
    for recipients, count, last in sent.values_list("to_folded").annotate(Count("id"), Max("arrived")):
        for address in _addresses(recipients) & by_address.keys():
            by_address[address].sent += count
            by_address[address].last = max(by_address[address].last, last)


def _addresses(folded: str) -> set[str]:
    return {person.rpartition("<")[2].removesuffix(">") for person in folded.split("\n")}
