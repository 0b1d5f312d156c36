"""What waits for a person, in the order in which they go through it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.urls import reverse

from ironbrain.accounts.access import Caller
from outbox.access import approved_by, is_waiting, prepared_for_people
from outbox.kinds import KINDS
from outbox.models import Action


class Waiting(NamedTuple):
    created_at: datetime
    id: UUID
    kind: str
    agent_id: UUID | None
    account_id: UUID | None
    warnings: list[dict[str, Any]]
    endorsed: bool
    """The person has confirmed it, and it waits for a second one."""


@dataclass(frozen=True)
class Stop:
    """One review: an action, or all the tidying that one agent has waiting on one account. Newest first."""

    members: list[Waiting]

    @property
    def id(self) -> UUID:
        return self.members[0].id

    @property
    def is_burst(self) -> bool:
        return len(self.members) > 1

    @property
    def endorsed(self) -> bool:
        return all(member.endorsed for member in self.members)

    @property
    def url(self) -> str:
        if self.is_burst:
            return reverse("outbox-together", query={"burst": self.id})
        return reverse("outbox-action", args=[self.id])

    @property
    def warnings(self) -> list[dict[str, Any]]:
        return [warning for member in self.members for warning in member.warnings]

    @property
    def kinds(self) -> list[tuple[str, int]]:
        return [(str(KINDS[kind].label), count) for kind, count in Counter(m.kind for m in self.members).most_common()]


@dataclass(frozen=True)
class Place:
    number: int
    total: int
    previous: Stop | None
    next: Stop | None


@prepared_for_people
def _waiting(visible: QuerySet[Action], person: Any, now: Any) -> QuerySet[Action, Any]:
    return visible.filter(is_waiting(now)).annotate(endorsed=approved_by(person)).values_list(*Waiting._fields)


class Queue:
    def __init__(self, caller: Caller) -> None:
        together = defaultdict(list)
        for each in sorted(map(Waiting._make, _waiting(caller)), reverse=True):
            together[(each.agent_id, each.account_id) if KINDS[each.kind].tidies else each.id].append(each)
        self.stops = [Stop(members) for members in together.values()]
        self._stop_of = {member.id: stop for stop in self.stops for member in stop.members}

    def stop_of(self, action_id: UUID) -> Stop | None:
        return self._stop_of.get(action_id)

    def older_than(self, action: Action) -> list[Stop]:
        return [stop for stop in self.stops if stop.members[0][:2] < (action.created_at, action.id)]

    def place_of(self, action_id: UUID) -> Place | None:
        if (stop := self.stop_of(action_id)) is None:
            return None
        at, padded = self.stops.index(stop), [None, *self.stops, None]
        return Place(at + 1, len(self.stops), padded[at], padded[at + 2])

    def next_after(self, action: Action | None = None) -> Stop | None:
        """The next one down the list that needs this person, or else the first."""
        candidates = [*(self.older_than(action) if action else ()), *self.stops]
        return next((stop for stop in candidates if not stop.endorsed), None)
