"""The Outbox's lists. Their cost does not grow with the history behind them."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from outbox import warnings
from outbox.access import newest_visible, older_than, visible_actions
from outbox.kinds import KINDS, ActionKind
from outbox.models import Action, Decision, Status
from outbox.pages.queue import Queue, Stop, is_waiting
from outbox.pages.standing import Standing, standing, version

PAGE_SIZE = 25
RECENT = 10
OPEN_SECTIONS = ("unknown", "waiting", "failed", "under_way")
NOT_LISTED = ("rationale", "edits", "progress", "subject_ids", "result", "output", "search_text")


@dataclass(frozen=True)
class Row:
    action: Action
    kind: ActionKind[Any, Any]
    standing: Standing
    stop: Stop | None = None
    decider: str = ""
    """Who decided, unless it was the person who is looking."""

    @property
    def url(self) -> str:
        return self.stop.url if self.stop else reverse("outbox-action", args=[self.action.id])

    @property
    def burst(self) -> Stop | None:
        return self.stop if self.stop and self.stop.is_burst else None

    @property
    def version(self) -> str:
        return version(self.action) + (f".{len(self.stop.members)}.{self.stop.endorsed}" if self.stop else "")

    @property
    def warning_labels(self) -> list[str]:
        stored = self.burst.warnings if self.burst else self.action.warnings
        labels = [str(finding.warning.label) for finding in warnings.loaded(stored)]
        return list(dict.fromkeys(labels + ([_("Possible duplicate")] if self.action.duplicate_of_id else [])))


@dataclass(frozen=True)
class Section:
    name: str
    rows: list[Row]
    has_more: bool

    @property
    def last_id(self) -> UUID:
        return self.rows[-1].action.id


def count_needing(caller: Caller) -> int:
    """How many actions need a person: those that wait, and those with an unknown outcome."""
    open_ones = visible_actions(caller).filter(status__in=[Status.PENDING, Status.UNKNOWN])
    return open_ones.filter(is_waiting() | Q(status=Status.UNKNOWN)).count()


def open_section(caller: Caller, name: str, queue: Queue, after: Action | None = None) -> Section:
    if name == "waiting":
        return _waiting(queue, after)
    found = _listed(visible_actions(caller).filter(_conditions()[name], older_than(after)))
    # Sorted here, or the database would walk the whole history for the sake of its order.
    return _section(
        caller, name, sorted(found, key=lambda action: (action.created_at, action.id), reverse=True), PAGE_SIZE
    )


def recently_ended(caller: Caller) -> Section:
    return matching(caller, ~Q(*_conditions().values(), _connector=Q.OR), RECENT)


def matching(caller: Caller, condition: Q, size: int = PAGE_SIZE) -> Section:
    return _section(caller, "history", list(_listed(newest_visible(caller, condition, size + 1))), size)


def _conditions() -> dict[str, Q]:
    """Whoever confirms has moved on by the time it fails, so failures stand apart for a day."""
    return {
        "unknown": Q(status=Status.UNKNOWN),
        "waiting": is_waiting(),
        "failed": Q(status=Status.FAILED, changed_at__gt=timezone.now() - timedelta(days=1)),
        "under_way": Q(status__in=[Status.APPROVED, Status.RUNNING]),
    }


def _waiting(queue: Queue, after: Action | None) -> Section:
    stops = queue.older_than(after) if after else queue.stops
    found = _listed(Action.objects.all()).in_bulk([stop.id for stop in stops[:PAGE_SIZE]])
    rows = [_row(found[stop.id], stop=stop) for stop in stops if stop.id in found]
    return Section("waiting", rows, has_more=len(stops) > PAGE_SIZE)


def _listed(actions: QuerySet[Action]) -> QuerySet[Action]:
    return actions.select_related("agent", "account").defer(*NOT_LISTED)


def _section(caller: Caller, name: str, found: list[Action], size: int) -> Section:
    deciders = _deciders(caller, found[:size])
    rows = [_row(action, decider=deciders.get(action.id, "")) for action in found[:size]]
    return Section(name, rows, has_more=len(found) > size)


def _deciders(caller: Caller, actions: list[Action]) -> dict[UUID, str]:
    current = Decision.objects.filter(revision__action__in=actions, revision__number=F("revision__action__revision"))
    found = current.order_by("id").values_list("revision__action", "mode", "agent", "person__name", "person__email")
    deciders = {}
    for action_id, mode, agent_id, name, email in found:
        if mode or agent_id:
            deciders[action_id] = _("by a rule") if mode else _("by the agent")
        elif email and email != caller.person.email:
            deciders[action_id] = _("by %(name)s") % {"name": name or email}
    return deciders


def _row(action: Action, **more: Any) -> Row:
    return Row(action, KINDS[action.kind], standing(action), **more)
