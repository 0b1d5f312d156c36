"""The Outbox's lists. Their cost does not grow with the history behind them."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from ironbrain.accounts.access import Caller
from outbox.access import visible_actions
from outbox.kinds import KINDS, ActionKind
from outbox.models import Action, Status
from outbox.pages.standing import Standing, standing

PAGE_SIZE = 25
NEWEST_FIRST = ("-created_at", "-id")
SECTIONS = ("unknown", "waiting", "under_way", "history")


@dataclass(frozen=True)
class Row:
    action: Action
    kind: ActionKind[Any, Any]
    standing: Standing


@dataclass(frozen=True)
class Section:
    name: str
    rows: list[Row]
    has_more: bool


def _condition(section: str) -> Q:
    waiting = Q(status=Status.PENDING, expires_at__gt=timezone.now())
    unknown, under_way = Q(status=Status.UNKNOWN), Q(status__in=[Status.APPROVED, Status.RUNNING])
    history = ~(unknown | waiting | under_way)
    return {"unknown": unknown, "waiting": waiting, "under_way": under_way, "history": history}[section]


def waiting_for(caller: Caller) -> QuerySet[Action]:
    return visible_actions(caller).filter(_condition("waiting")).order_by(*NEWEST_FIRST)


def count_needing(caller: Caller) -> int:
    """How many actions need a person: those that wait, and those with an unknown outcome."""
    open_ones = visible_actions(caller).filter(status__in=[Status.PENDING, Status.UNKNOWN])
    return open_ones.filter(_condition("waiting") | _condition("unknown")).count()


def section(caller: Caller, name: str, after: Action | None = None) -> Section:
    actions = visible_actions(caller).filter(_condition(name)).order_by(*NEWEST_FIRST)
    if after:
        actions = actions.filter(created_at__lte=after.created_at).exclude(
            created_at=after.created_at, id__gte=after.id
        )
    actions = actions.select_related("agent", "account").defer(
        "rationale", "edits", "progress", "subject_ids", "result"
    )
    found = list(actions[: PAGE_SIZE + 1])
    rows = [Row(action, KINDS[action.kind], standing(action)) for action in found[:PAGE_SIZE]]
    return Section(name, rows, has_more=len(found) > PAGE_SIZE)
