"""The Outbox's lists. Their cost does not grow with the history behind them."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from outbox import warnings
from outbox.access import newest_visible, visible_actions
from outbox.kinds import KINDS, ActionKind
from outbox.models import Action, Decision, Status
from outbox.pages.queue import Queue, Stop, is_waiting
from outbox.pages.standing import Standing, standing, version

PAGE_SIZE = 25
RECENT = 10
OPEN_SECTIONS = ("unknown", "waiting", "failed", "under_way")
SECTION_OF: dict[str, str] = {
    Status.UNKNOWN: "unknown",
    Status.FAILED: "failed",
    Status.APPROVED: "under_way",
    Status.RUNNING: "under_way",
}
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


def overview(caller: Caller, queue: Queue) -> list[Section]:
    ended = newest_visible(caller, ~Q(*_conditions().values(), _connector=Q.OR), RECENT + 1)
    ids = _open_ids(caller, queue) | {"history": list(ended.values_list("id", flat=True))}
    return _sections(caller, ids, queue, history_size=RECENT)


def continued(caller: Caller, name: str, after: Action) -> Section:
    queue = Queue(caller)
    return _sections(caller, {name: _open_ids(caller, queue, after)[name]}, queue)[0]


def matching(caller: Caller, condition: Q) -> Section:
    ids = newest_visible(caller, condition, PAGE_SIZE + 1).values_list("id", flat=True)
    return _sections(caller, {"history": list(ids)})[0]


def _conditions() -> dict[str, Q]:
    """Whoever confirms has moved on by the time it fails, so failures stand apart for a day."""
    return {
        "waiting": is_waiting(),
        "failed": Q(status=Status.FAILED, changed_at__gt=timezone.now() - timedelta(days=1)),
        "unfinished": Q(status__in=[Status.UNKNOWN, Status.APPROVED, Status.RUNNING]),
    }


def _open_ids(caller: Caller, queue: Queue, after: Action | None = None) -> dict[str, list[UUID]]:
    ids: dict[str, list[UUID]] = {name: [] for name in OPEN_SECTIONS}
    ids["waiting"] = [stop.id for stop in (queue.older_than(after) if after else queue.stops)]
    conditions = _conditions()
    found = visible_actions(caller).filter(conditions["failed"] | conditions["unfinished"], status__in=SECTION_OF)
    # Sorted and cut here, or the database would walk the whole history for the sake of its order.
    for created_at, id, status in sorted(found.values_list("created_at", "id", "status"), reverse=True):
        if after is None or (created_at, id) < (after.created_at, after.id):
            ids[SECTION_OF[status]].append(id)
    return ids


def _sections(
    caller: Caller, ids: dict[str, list[UUID]], queue: Queue | None = None, history_size: int = PAGE_SIZE
) -> list[Section]:
    shown = {name: found[: history_size if name == "history" else PAGE_SIZE] for name, found in ids.items()}
    wanted = [id for found in shown.values() for id in found]
    actions = Action.objects.select_related("agent", "account").defer(*NOT_LISTED).in_bulk(wanted)
    deciders = _deciders(caller, wanted)
    rows = {
        id: Row(
            action, KINDS[action.kind], standing(action), queue.stop_of(id) if queue else None, deciders.get(id, "")
        )
        for id, action in actions.items()
    }
    return [Section(name, [rows[id] for id in shown[name] if id in rows], ids[name] != shown[name]) for name in ids]


def _deciders(caller: Caller, ids: list[UUID]) -> dict[UUID, str]:
    current = Decision.objects.filter(revision__action__in=ids, revision__number=F("revision__action__revision"))
    found = current.order_by("id").values_list("revision__action", "mode", "agent", "person__name", "person__email")
    deciders = {}
    for action_id, mode, agent_id, name, email in found:
        if mode or agent_id:
            deciders[action_id] = _("by a rule") if mode else _("by the agent")
        elif email and email != caller.person.email:
            deciders[action_id] = _("by %(name)s") % {"name": name or email}
    return deciders
