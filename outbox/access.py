"""Who sees an action and who decides on it."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import DateTimeField, Exists, OuterRef, Q, QuerySet, UUIDField
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Membership, Permission, Share
from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared
from outbox.models import Action, Decision, Revision, Status

T = TypeVar("T")
NEWEST_FIRST = ("-created_at", "-id")
AGE = ("created_at", "id")
MOST_UNITED = 499  # SQLite unites at most 500 selects.

_approved_for = Prepared(
    lambda membership: _approver_shares(membership).values_list("account_id", flat=True), membership=UUIDField()
)
_agents_action = Prepared(
    lambda agent, id: Action.objects.filter(agent=agent, id=id), agent=UUIDField(), id=UUIDField()
)
_waiting_subjects = Prepared(
    lambda agent: Action.objects.filter(agent=agent, status__in=[Status.PENDING, Status.APPROVED]).values_list(
        "id", "subject_ids"
    ),
    agent=UUIDField(),
)


def visible_actions(caller: Caller) -> QuerySet[Action]:
    """An agent's own actions; for a person, those on accounts that they own or approve for."""
    if caller.agent:
        return Action.objects.filter(agent=caller.agent)
    return _visible_to(**_ids_of(caller.membership))


def prepared_for_people(build: Callable[[QuerySet[Action], Any, Any], QuerySet[Any, T]]) -> Callable[[Caller], list[T]]:
    """A query that every page or poll pays. `build` is given the visible actions, the person and the time."""
    query = Prepared(
        lambda now, **ids: build(_visible_to(**ids), ids["person"], now),
        now=DateTimeField(),
        **{name: UUIDField() for name in ("membership", "person", "organization")},
    )
    return lambda caller: query(now=timezone.now(), **_ids_of(caller.membership))


def newest_visible(caller: Caller, condition: Q, limit: int) -> QuerySet[Action]:
    """The newest of a person's actions that meet a condition.

    Each source is read from an index of its own: a single OR would walk through the whole organization's history.
    """
    shared = _approved_for(membership=caller.membership.id)
    sources = [Q(owner=caller.person, organization=caller.organization), *(Q(account=account) for account in shared)]
    newest = (Action.objects.filter(source, condition).order_by(*NEWEST_FIRST).values("id") for source in sources)
    return Action.objects.filter(Q(*(Q(id__in=ids[:limit]) for ids in newest), _connector=Q.OR)).order_by(
        *NEWEST_FIRST
    )[:limit]


def prepared_newest(condition: Callable[[Any], Q], limit: int) -> Callable[[Caller], list[UUID]]:
    """The ids that `newest_visible` would give, for a fixed condition that is a function of the time."""

    def newest(now: Any, **source: Any) -> QuerySet[Action, Any]:
        ids = Action.objects.filter(condition(now), **source).order_by(*NEWEST_FIRST).values("id")[:limit]
        return Action.objects.filter(id__in=ids).values_list(*AGE)

    def of_each_source(now: Any, owner: Any, organization: Any, **accounts: Any) -> QuerySet[Action, Any]:
        own = newest(now, owner=owner, organization=organization)
        return own.union(*(newest(now, account=account) for account in accounts.values()), all=True)

    @lru_cache(maxsize=32)
    def query(*names: str) -> Prepared[Any]:
        return Prepared(of_each_source, now=DateTimeField(), **{name: UUIDField() for name in names})

    def ids(caller: Caller) -> list[UUID]:
        shared, found = _approved_for(membership=caller.membership.id), set()
        for start in range(0, len(shared) or 1, MOST_UNITED):
            sources = {"owner": caller.person.id, "organization": caller.organization.id}
            sources |= {f"account_{at}": id for at, id in enumerate(shared[start : start + MOST_UNITED])}
            found.update(query(*sources)(now=timezone.now(), **sources))
        return [id for _created_at, id in sorted(found, reverse=True)[:limit]]

    return ids


def is_waiting(now: Any = None) -> Q:
    return Q(status=Status.PENDING, expires_at__gt=now or timezone.now())


def approved_by(person: Any) -> Exists:
    """Whether that person has approved an action's current revision."""
    theirs = Decision.objects.filter(person=person, verdict=Decision.Verdict.APPROVED)
    return Exists(theirs.filter(revision__action=OuterRef("id"), revision__number=OuterRef("revision")))


def older_than(action: Action | None) -> Q:
    if action is None:
        return Q()
    return Q(created_at__lte=action.created_at) & ~Q(created_at=action.created_at, id__gte=action.id)


def access_action(caller: Caller, action_id: UUID) -> Action:
    if caller.agent:
        action = _agents_action.first(agent=caller.agent.id, id=action_id)
    else:
        action = visible_actions(caller).filter(id=action_id).first()
    if action is None:
        raise Refusal("not_found", _("There is no such action."), "list_actions shows yours.")
    return action


def may_decide(membership: Membership, action: Action) -> bool:
    if membership.organization_id != action.organization_id or not membership.may(Permission.DECIDE):
        return False
    if action.owner_id == membership.person_id:
        return True
    return action.account_id is not None and _approver_shares(membership).filter(account=action.account_id).exists()


def require_decider(caller: Caller, action: Action) -> None:
    if not may_decide(caller.membership, action):
        raise Refusal("forbidden", _("Only the account's owner and its approvers can decide on this action."))


def approvers_of(action: Action, revision: Revision) -> set[UUID]:
    """The people who approved this very content, and who still may."""
    approvals = revision.decisions.filter(verdict=Decision.Verdict.APPROVED, digest=revision.digest)
    if not action.organization.allow_mcp_confirm:
        approvals = approvals.filter(agent=None)
    members = Membership.objects.filter(
        organization=action.organization_id, person__is_active=True, person__in=approvals.values("person")
    )
    return {member.person_id for member in members if may_decide(member, action)}


def pending_action_ids(caller: Caller) -> dict[str, list[UUID]]:
    """The agent's waiting actions, by the id of each email or appointment that they are about."""
    by_subject = defaultdict(list)
    for action_id, subject_ids in _waiting_subjects(agent=caller.agent and caller.agent.id):
        for subject_id in subject_ids:
            by_subject[subject_id].append(action_id)
    return dict(by_subject)


def _ids_of(member: Membership) -> dict[str, UUID]:
    return {"membership": member.id, "person": member.person_id, "organization": member.organization_id}


def _visible_to(membership: Any, person: Any, organization: Any) -> QuerySet[Action]:
    approved_for = _approver_shares(membership).values("account_id")
    return Action.objects.filter(Q(owner=person) | Q(account__in=approved_for), organization=organization)


def _approver_shares(membership: Any) -> QuerySet[Share]:
    return Share.objects.filter(membership=membership, level=Share.Level.APPROVER)
