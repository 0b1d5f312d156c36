"""The Outbox's lists. Their cost does not grow with the history behind them."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import F, Func, IntegerField, Q, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from outbox.access import is_waiting, newest_visible, prepared_for_people, prepared_newest
from outbox.kinds import KINDS, ActionKind
from outbox.models import Action, Decision, Status
from outbox.pages.queue import Queue, Stop
from outbox.pages.standing import Standing, standing, version
from outbox.warnings import WARNING_TYPES

PAGE_SIZE = 25
RECENT = 10
OPEN_SECTIONS = ("unknown", "waiting", "failed", "under_way")
SECTION_OF: dict[str, str] = {
    Status.UNKNOWN: "unknown",
    Status.FAILED: "failed",
    Status.APPROVED: "under_way",
    Status.RUNNING: "under_way",
}
LISTED = (
    *("kind", "status", "revision", "attempts", "title", "summary", "outcomes", "error"),
    *("duplicate_of", "replaces", "account", "created_at", "expires_at", "due_at", "not_before"),
)


@dataclass(frozen=True)
class Row:
    action: Action
    kind: ActionKind[Any, Any]
    standing: Standing
    stop: Stop | None = None
    decider: str = ""
    """Who decided, unless it was the person who is looking."""

    @cached_property
    def id(self) -> str:
        return str(self.action.id)

    @property
    def label(self) -> str:
        """A template would look a lazy text up again at each step of escaping it."""
        return str(self.kind.label)

    @property
    def url(self) -> str:
        return self.burst.url if self.burst else self.action.path

    @property
    def burst(self) -> Stop | None:
        return self.stop if self.stop and self.stop.is_burst else None

    @property
    def version(self) -> str:
        stop = f".{len(self.stop.members)}.{self.stop.endorsed}" if self.stop else ""
        return version(self.action, self.standing) + stop

    @property
    def warning_labels(self) -> list[str]:
        codes = dict.fromkeys(warning["code"] for warning in (self.stop.warnings if self.stop else ()))
        types = sorted((WARNING_TYPES[code] for code in codes), key=lambda warning: warning.rank)
        labels = [str(warning.label) for warning in types]
        return list(dict.fromkeys(labels + ([_("Possible duplicate")] if self.action.duplicate_of_id else [])))

    @property
    def has_grave_warning(self) -> bool:
        return any(WARNING_TYPES[warning["code"]].grave for warning in (self.stop.warnings if self.stop else ()))


@dataclass(frozen=True)
class Section:
    name: str
    rows: list[Row]
    has_more: bool

    @property
    def last_id(self) -> UUID:
        return self.rows[-1].action.id


@prepared_for_people
def _needing(visible: QuerySet[Action], _person: Any, now: Any) -> QuerySet[Action, int]:
    needing = visible.filter(is_waiting(now) | Q(status=Status.UNKNOWN), status__in=[Status.PENDING, Status.UNKNOWN])
    return needing.values_list(Func("status", function="COUNT", output_field=IntegerField()), flat=True)


@prepared_for_people
def _decided_and_open(visible: QuerySet[Action], _person: Any, now: Any) -> QuerySet[Action, Any]:
    return visible.filter(_is_decided_and_open(now), status__in=SECTION_OF).values_list("created_at", "id", "status")


_latest_ended = prepared_newest(lambda now: ~(is_waiting(now) | _is_decided_and_open(now)), RECENT + 1)


def count_needing(caller: Caller) -> int:
    """How many actions need a person: those that wait, and those with an unknown outcome."""
    return _needing(caller)[0]


def overview(caller: Caller, queue: Queue) -> list[Section]:
    ids = _open_ids(caller, queue) | {"history": _latest_ended(caller)}
    return _sections(caller, ids, queue, history_size=RECENT)


def continued(caller: Caller, name: str, after: Action) -> Section:
    queue = Queue(caller)
    return _sections(caller, {name: _open_ids(caller, queue, after)[name]}, queue)[0]


def matching(caller: Caller, condition: Q) -> Section:
    ids = newest_visible(caller, condition, PAGE_SIZE + 1).values_list("id", flat=True)
    return _sections(caller, {"history": list(ids)})[0]


def _is_decided_and_open(now: Any) -> Q:
    """Whoever confirms has moved on by the time it fails, so failures stand apart for a day."""
    failed = Q(status=Status.FAILED, changed_at__gt=now - timedelta(days=1))
    return failed | Q(status__in=[Status.UNKNOWN, Status.APPROVED, Status.RUNNING])


def _open_ids(caller: Caller, queue: Queue, after: Action | None = None) -> dict[str, list[UUID]]:
    ids: dict[str, list[UUID]] = {name: [] for name in OPEN_SECTIONS}
    ids["waiting"] = [stop.id for stop in (queue.older_than(after) if after else queue.stops)]
    # Sorted and cut here, or the database would walk the whole history for the sake of its order.
    for created_at, id, status in sorted(_decided_and_open(caller), reverse=True):
        if after is None or (created_at, id) < (after.created_at, after.id):
            ids[SECTION_OF[status]].append(id)
    return ids


def _sections(
    caller: Caller, ids: dict[str, list[UUID]], queue: Queue | None = None, history_size: int = PAGE_SIZE
) -> list[Section]:
    shown = {name: found[: history_size if name == "history" else PAGE_SIZE] for name, found in ids.items()}
    wanted = [id for found in shown.values() for id in found]
    listed = Action.objects.only(*LISTED).annotate(agent_name=F("agent__name"))
    actions = listed.in_bulk(wanted)
    prefetch_related_objects([action for action in actions.values() if action.status == Status.APPROVED], "account")
    deciders = _deciders(caller, [id for name, found in shown.items() if name != "waiting" for id in found])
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
