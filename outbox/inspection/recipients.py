"""Warnings about whom an action goes to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol
from uuid import UUID

from django.db.models import Count, Max, UUIDField
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from ironbrain.prepared import Prepared
from outbox import reads
from outbox.inspection import lookalikes
from outbox.inspection.lookalikes import Domains
from outbox.models import Action, Correspondent, Revision
from outbox.warnings import Finding, Outgoing, WarningType

FIRST_TIME = WarningType(
    code="first_time_recipient",
    label=_("First-time recipient"),
    text=_("There is no record that you have ever written to %(recipient)s."),
    mild=True,
)
PLANTED = WarningType(
    code="planted_recipient",
    label=_("Address from a message"),
    text=_(
        "You have never written to %(recipient)s. The agent has the address only from the text of a message"
        " that it read, which is how an agent is tricked into sending things away."
    ),
    grave=True,
)
LOOK_ALIKE = WarningType(
    code="look_alike_domain",
    label=_("Look-alike domain"),
    text=_("%(recipient)s is not at %(known)s, though it looks much like it."),
    grave=True,
)
MIXED_SCRIPTS = WarningType(
    code="mixed_scripts",
    label=_("Look-alike domain"),
    text=_("The domain of %(recipient)s mixes alphabets, as imitations do."),
    grave=True,
)

_tally = Prepared(
    lambda account: (
        Correspondent.objects.filter(account=account)
        .values("account")
        .annotate(Count("id"), Max("id"))
        .values_list("id__count", "id__max")
    ),
    account=UUIDField(),
)


class AddressBook(Protocol):
    """Whom a person knows, by an integration's records."""

    written_to: set[str]
    domains: Domains

    def has_heard_from(self, address: str) -> bool: ...


ADDRESS_BOOKS: list[Callable[[Action], Sequence[AddressBook]]] = []
"""Each gives only the books that everyone who sees the action may know of."""


@dataclass(frozen=True)
class Circle:
    """How an action's recipients stand to the people whom its account knows."""

    books: Sequence[AddressBook]
    domains: Sequence[Domains]
    strangers: list[str]

    @classmethod
    def of(cls, action: Action, outgoing: Outgoing) -> "Circle":
        books = [book for books_for in ADDRESS_BOOKS for book in books_for(action)] if outgoing.recipients else []
        addresses = dict.fromkeys(map(reads.in_ascii, outgoing.recipients))
        unlisted = [a for a in addresses if a not in outgoing.own and not any(a in book.written_to for book in books)]
        tally = _tally.first(account=action.account_id) if unlisted else None
        reached, their_domains = _reached(action.account_id, tally) if tally else (set(), Domains())
        strangers = [address for address in unlisted if address not in reached]
        at_hand = Domains(map(domain_of, {*outgoing.own, *addresses} - set(strangers)))
        return cls(books, [at_hand, their_domains, *(book.domains for book in books)], strangers)

    def knows_domain(self, domain: str) -> bool:
        return any(known.covers(domain) for known in self.domains)


def check(action: Action, outgoing: Outgoing, circle: Circle) -> Iterator[Finding]:
    for address in circle.strangers:
        yield from _imitation(address, circle)
        place = action.agent_id and address not in outgoing.involved and reads.where_read(action.agent_id, address)
        if place and not any(book.has_heard_from(address) for book in circle.books):
            yield PLANTED.found(recipient=address, link=evidence_path(*place))
        else:
            yield FIRST_TIME.found(recipient=address)


def remember(action: Action, revision: Revision) -> None:
    """Notes whom a finished action has reached: a copy in Sent comes later, and some accounts keep none."""
    refused = {outcome["item"].lower() for outcome in action.outcomes if outcome["status"] == "failed"}
    reached = {reads.in_ascii(address) for address in revision.facts.get("recipients", ())} - refused
    if action.account_id and reached:
        rows = [Correspondent(account_id=action.account_id, address=address[:254]) for address in sorted(reached)]
        Correspondent.objects.bulk_create(rows, ignore_conflicts=True)


def evidence_path(source: str, item: str) -> str:
    """The page that shows an item to those who may see it; none if its source cannot be shown."""
    return f"{reverse('outbox-source', args=[source])}?{urlencode({'item': item})}" if source in reads.SOURCES else ""


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


@lru_cache(maxsize=50)
def _reached(account_id: UUID, tally: object) -> tuple[set[str], Domains]:
    """Whom the account's actions have reached, and their domains. They are read again when the tally changes."""
    addresses = set(Correspondent.objects.filter(account=account_id).values_list("address", flat=True))
    return addresses, Domains(domain_of(address) for address in addresses if "@" in address)


def _imitation(address: str, circle: Circle) -> Iterator[Finding]:
    if circle.knows_domain(domain := domain_of(address)):
        return
    shapes = lookalikes.resemblances(domain)
    if lookalikes.mixes_scripts(domain):
        yield MIXED_SCRIPTS.found(recipient=address)
    elif twin := next(filter(None, (known.twin(shapes) for known in circle.domains)), None):
        yield LOOK_ALIKE.found(recipient=address, known=twin)
