"""The event log, as one caller may see it. Tools, the page and webhooks all read it through here."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Result
from ironbrain.events.models import Counter, Event
from outbox.access import newest_visible, visible_actions
from outbox.models import Action

GROUPS = (
    *("action", "email", "run", "inbox", "agent", "webhook", "account"),
    *("connector", "call", "policy", "member", "invitation", "organization"),
)
FOR_ADMINS = ("member", "invitation", "organization")
TYPE = re.compile(r"([a-z_]+)(?:\.([a-z_]{1,30}|\*))?")
CODE = re.compile(r"[\w.:/-]{0,64}", re.ASCII)
CHARTED = ("proposed", "approved", "edited", "rejected")
CHARTED_FOR = timedelta(days=30)
MOST_CHARTED = 1000


class EventShown(Result):
    id: int
    type: str
    timestamp: datetime
    organization_id: UUID
    person_id: UUID | None = None
    agent_id: UUID | None = None
    subject_id: UUID | None = None
    details: dict[str, Any]


def visible_events(caller: Caller) -> QuerySet[Event]:
    """What concerns the person. An agent that was given only some accounts sees those, and what it did itself."""
    events = Event.objects.filter(organization=caller.organization)
    if caller.agent and caller.agent.account_ids is not None:
        own_actions = visible_actions(caller).filter(id=OuterRef("subject"))
        return events.filter(Q(agent=caller.agent) | Q(Exists(own_actions)) | _about_own_accounts(caller))
    person = Caller(caller.membership)
    seen = Q(person=caller.person) | Q(subject=caller.person.id) | Q(concerns=caller.person.id)
    seen |= _about_own_accounts(caller) | Q(Exists(visible_actions(person).filter(id=OuterRef("subject"))))
    seen |= Q(Exists(caller.person.agents.filter(id=OuterRef("subject"))))
    return events.filter(
        seen | of_types(f"{group}.*" for group in FOR_ADMINS) if caller.may(Permission.MANAGE) else seen
    )


def _about_own_accounts(caller: Caller) -> Q:
    return Q(subject__in=[account.id for account in caller.accounts if account.owner_id == caller.person.id])


def latest_position(organization_id: UUID) -> int:
    """Every event up to here is committed, since writers hold the counter until they commit."""
    return Counter.objects.filter(organization=organization_id).values_list("last", flat=True).first() or 0


def read_types(typed: Iterable[str]) -> list[str]:
    """Types and groups in their one spelling. Empty stands for all."""
    words = set(re.split(r"[\s,;]+", " ".join(typed).lower())) - {""}
    if words & {"*", "all"}:
        return []
    matches = {word: TYPE.fullmatch(word) for word in words}
    if unknown := sorted(word for word, match in matches.items() if not match or match[1] not in GROUPS):
        groups = ", ".join(f"{group}.*" for group in GROUPS)
        hint = _("Use a type such as action.proposed, or one of these groups: %(groups)s.") % {"groups": groups}
        raise Refusal("invalid_arguments", _("%(type)s is not a type of event.") % {"type": unknown[0][:60]}, hint)
    return sorted({f"{match[1]}.{match[2] or '*'}" for match in matches.values() if match})


def of_types(types: Iterable[str]) -> Q:
    each = (Q(type__startswith=name[:-1]) if name.endswith("*") else Q(type=name) for name in types)
    return Q(*each, _connector=Q.OR)


def describe(event: Event) -> EventShown:
    # The ids that a read asked for are an agent's own text, in which it could carry mail out.
    details = {name: value for name, value in event.data.items() if name != "ids" and _is_code(value)}
    return EventShown(
        id=event.id,
        type=event.type,
        timestamp=event.created_at,
        organization_id=event.organization_id,
        person_id=event.person_id,
        agent_id=event.agent_id,
        subject_id=event.subject,
        details=details,
    )


def _is_code(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_code, value))
    return bool(CODE.fullmatch(value)) if isinstance(value, str) else not isinstance(value, dict)


def decisions_by_agent(caller: Caller) -> list[tuple[Agent, dict[str, int]]]:
    """How many of the latest actions each agent proposed, and how many were approved, edited and rejected."""

    def logged(*names: str, **conditions: Any) -> Q:
        return Q(Exists(Event.objects.filter(subject=OuterRef("id"), type__in=names, **conditions)))

    recent = newest_visible(caller, Q(created_at__gt=timezone.now() - CHARTED_FOR, agent__isnull=False), MOST_CHARTED)
    rows = (
        Action.objects.filter(id__in=recent.values("id"))
        .values("agent")
        .annotate(
            proposed=Count("id"),
            approved=Count("id", filter=logged("action.approved", "action.allowed")),
            edited=Count("id", filter=Q(revision__gt=1)),
            rejected=Count("id", filter=logged("action.rejected", agent=None)),
        )
    )
    busiest = list(rows.order_by("-proposed")[:8])
    agents = Agent.objects.in_bulk([row["agent"] for row in busiest])
    return [(agents[row["agent"]], {name: row[name] for name in CHARTED}) for row in busiest]  # type: ignore[literal-required]
