"""What an agent has read, kept as ids and digests: whoever wrote that text may have told it what to do."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import idna
from django.db.models import CharField, UUIDField
from django.utils import timezone
from pydantic import BaseModel

from ironbrain.accounts.access import Caller
from ironbrain.catalog.schemas import Result
from ironbrain.events.log import record
from ironbrain.events.models import Event
from ironbrain.prepared import Prepared
from outbox import invisible
from outbox.models import Action, Mention

REMEMBERED_FOR = timedelta(days=30)
JUST_BEFORE = timedelta(hours=1)
EVENTS_SEARCHED = 2000
ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-][\w.+'-]{0,63}@(?:[^\W_]|-){1,63}(?:\.(?:[^\W_]|-){1,63}){1,8}")
JSON_BREAK = re.compile(r"\\[nrt]")
PROSE = ("text", "body", "snippet", "subject", "description", "summary", "location")

_mention = Prepared(
    lambda agent, digest: Mention.objects.filter(agent=agent, digest=digest).values_list("source", "item"),
    agent=UUIDField(),
    digest=CharField(),
)


@dataclass(frozen=True)
class Glimpse:
    """An email, an appointment or the like, as plain text for a reviewer."""

    title: str
    author: str = ""
    at: datetime | None = None
    text: str = ""


SOURCES: dict[str, Callable[[Caller, str], Glimpse | None]] = {}
"""By source, which for a gated read is the kind of account. Each gives None unless that person may see the item."""


def glimpse(caller: Caller, source: str, item: str) -> Glimpse | None:
    return SOURCES[source](caller, item) if source in SOURCES else None


def note_result(caller: Caller, source: str, result: Result) -> None:
    """Notes the addresses in the text of a result, or of its items, that are not also in their header fields."""
    found: dict[str, str] = {}
    for fields in map(_fields, vars(result).get("items") or [result]):
        texts = [text for name in PROSE if isinstance(text := fields.get(name), str) and "@" in text]
        if texts:
            item = str(fields.get("email_id") or fields.get("id") or "")
            found |= dict.fromkeys(addresses_in("\n".join(texts)) - _normalised(_parties(fields.values())), item)
    _keep(caller, source, found)


def note_handed(caller: Caller, *, source: str, item: str, text: str, parties: Collection[str] = ()) -> None:
    """The same for a message that an agent is given without asking. `parties` are its sender and recipients."""
    _keep(caller, source, dict.fromkeys(addresses_in(text) - _normalised(parties), item))
    record("account.read", by=caller, operation="handed_over", source=source, ids=[item])


def where_read(agent_id: UUID, address: str) -> tuple[str, str] | None:
    """The source and the id of the latest text in which the agent met this address."""
    return _mention.first(agent=agent_id, digest=_digest(agent_id, address))


def just_before(action: Action, since: datetime) -> list[Event]:
    """The agent's reads from an hour before `since` until it proposed this, the latest first."""
    proposed = Event.objects.filter(subject=action.id, type="action.proposed").values_list("sequence", flat=True)
    if action.agent_id is None or not (end := next(iter(proposed), None)):
        return []
    # The agent is picked out here, or the database would walk all that it ever did.
    window = Event.objects.filter(organization=action.organization_id, sequence__range=(end - EVENTS_SEARCHED, end))
    events = window.filter(type="account.read", created_at__gt=since - JUST_BEFORE).order_by("-sequence")
    ours = [pk for pk, agent_id in events.values_list("id", "agent") if agent_id == action.agent_id]
    return list(Event.objects.filter(id__in=ours[:50]).order_by("-sequence"))


def forget_old() -> None:
    Mention.objects.filter(read_at__lt=timezone.now() - REMEMBERED_FOR).delete()


def addresses_in(text: str) -> set[str]:
    words = " ".join(word for word in invisible.strip(JSON_BREAK.sub(" ", text)).split() if "@" in word)
    return _normalised(found.strip(".-") for found in ADDRESS.findall(words))


def in_ascii(address: str) -> str:
    """In lower case and with the domain in punycode, as recipients are stored."""
    local, at, domain = address.lower().rpartition("@")
    try:
        return local + at + (domain if domain.isascii() else idna.encode(domain, uts46=True).decode())
    except UnicodeError:
        return address.lower()


def _normalised(addresses: Iterable[str]) -> set[str]:
    return set(map(in_ascii, addresses))


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return vars(value) | (value.model_extra or {})
    return value if isinstance(value, dict) else {}


def _parties(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        for person in value if isinstance(value, list) else [value]:
            if isinstance(address := _fields(person).get("address"), str):
                yield address


def _keep(caller: Caller, source: str, items_by_address: dict[str, str]) -> None:
    if (agent := caller.agent) and items_by_address:
        Mention.objects.bulk_create(
            [
                Mention(agent_id=agent.id, digest=digest, source=source, item=item[:200])
                # In one order, so that two reads at once cannot deadlock.
                for digest, item in sorted((_digest(agent.id, key), item) for key, item in items_by_address.items())
            ],
            update_conflicts=True,
            unique_fields=["agent", "digest"],
            update_fields=["source", "item", "read_at"],
        )


def _digest(agent_id: UUID, address: str) -> str:
    return hashlib.sha256(agent_id.bytes + address.encode(errors="replace")).hexdigest()
