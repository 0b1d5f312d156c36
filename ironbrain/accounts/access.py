"""Who is calling, and which connected accounts they may reach. A refusal never reveals that something exists."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet, UUIDField
from django.http import HttpRequest
from django.utils.translation import gettext as _

from ironbrain.accounts.models import (
    Agent,
    ConnectedAccount,
    Membership,
    Organization,
    Permission,
    Person,
    Share,
)
from ironbrain.accounts.scopes import expand
from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared

AccountT = TypeVar("AccountT", bound=ConnectedAccount)
ORGANIZATION_SESSION_KEY = "organization"


@dataclass
class Caller:
    """A member of an organization: in person, or through one of their agents. Lives for one request."""

    membership: Membership
    agent: Agent | None = None
    calls_this_minute: int = 0

    @classmethod
    def of(cls, agent: Agent) -> "Caller":
        membership = agent.membership
        if membership is None or not agent.is_live:
            raise Refusal("unauthenticated", _("This agent's access has expired or was revoked."))
        membership.person, membership.organization = agent.person, agent.organization
        return cls(membership, agent)

    @property
    def person(self) -> Person:
        return self.membership.person

    @property
    def organization(self) -> Organization:
        return self.membership.organization

    @property
    def is_paused(self) -> bool:
        everyone = self.organization.agents_paused or self.membership.agents_paused
        return self.agent is not None and (self.agent.paused or everyone)

    @cached_property
    def _scopes(self) -> frozenset[str]:
        return expand(self.agent.scopes if self.agent else ())

    def has_scope(self, scope: str) -> bool:
        return self.agent is None or scope in self._scopes

    def may(self, permission: Permission) -> bool:
        return self.membership.may(permission)

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            raise Refusal(
                "forbidden",
                _("The role %(role)s lacks the permission to %(permission)s.")
                % {"role": self.membership.role, "permission": permission},
                _("An admin of the organization can change the role."),
            )

    def require_person(self) -> None:
        if self.agent:
            raise Refusal("forbidden", "Only a signed-in person can do that.")

    @cached_property
    def accounts(self) -> list[ConnectedAccount]:
        """The accounts that this caller may use, oldest first."""
        allowed = self.agent.account_ids if self.agent else None
        membership = self.membership
        usable = _reachable(id=membership.id, person=membership.person_id, organization=membership.organization_id)
        return [account for account in usable if allowed is None or str(account.id) in allowed]

    def limited_to(self, account_ids: Collection[UUID]) -> "Caller":
        limited = Caller(self.membership, self.agent)
        limited.accounts = [account for account in self.accounts if account.id in account_ids]
        return limited

    def accounts_of(self, kind: str, feature: str = "") -> list[ConnectedAccount]:
        return [a for a in self.accounts if a.kind == kind and (not feature or feature in a.features)]


def _owned_or_shared(id: Any, person: Any, organization: Any) -> QuerySet[ConnectedAccount]:
    shared = Share.objects.filter(membership=id).values("account_id")
    accounts = ConnectedAccount.objects.filter(Q(owner=person) | Q(id__in=shared), organization=organization)
    return accounts.order_by("created_at")


_reachable = Prepared(_owned_or_shared, id=UUIDField(), person=UUIDField(), organization=UUIDField())


def reachable_accounts(membership: Membership) -> QuerySet[ConnectedAccount]:
    return _owned_or_shared(membership.id, membership.person_id, membership.organization_id)


def specific(account: ConnectedAccount, model: type[AccountT]) -> AccountT:
    """The same account as its integration's subclass."""
    found = account if isinstance(account, model) else _by_key(model).first(key=account.id)
    if found is None:
        raise Refusal("not_found", "There is no such account.")
    return found


@cache
def _by_key(model: type[ConnectedAccount]) -> Prepared[Any]:
    return Prepared(lambda key: model._default_manager.filter(pk=key), key=UUIDField())


def signed_in_caller(request: HttpRequest) -> Caller | None:
    return next(map(Caller, memberships_of(request)), None)


def memberships_of(request: HttpRequest) -> list[Membership]:
    """The signed-in person's, read once a request. The one that their session names comes first, or else the oldest."""
    if not request.user.is_authenticated:
        return []
    known: dict[UUID, list[Membership]] = vars(request).setdefault("_memberships", {})
    if request.user.pk not in known:
        known[request.user.pk] = list(request.user.memberships.select_related("organization").order_by("created_at"))
    chosen = request.session.get(ORGANIZATION_SESSION_KEY)
    return sorted(known[request.user.pk], key=lambda membership: str(membership.organization_id) != chosen)


def access_accounts(
    caller: Caller, kind: str, account_id: UUID | None = None, *, feature: str = ""
) -> list[ConnectedAccount]:
    """The named account, or else all of that kind: never none, and each with `feature` set up."""
    accounts = caller.accounts_of(kind)
    if not accounts:
        raise Refusal("missing_config", _("No %(kind)s account is connected.") % {"kind": kind}, _connect_hint())
    if account_id and not (accounts := [account for account in accounts if account.id == account_id]):
        raise Refusal(
            "not_found",
            _("There is no such %(kind)s account.") % {"kind": kind},
            _choice_hint(caller.accounts_of(kind)),
        )
    if feature and not (accounts := [account for account in accounts if feature in account.features]):
        raise Refusal(
            f"missing_{feature}",
            _("The %(kind)s account has no %(feature)s set up.") % {"kind": kind, "feature": feature.upper()},
            _connect_hint(),
        )
    return accounts


def access_account(caller: Caller, kind: str, account_id: UUID | None = None, *, feature: str = "") -> ConnectedAccount:
    """The named account, or the only one that fits."""
    accounts = access_accounts(caller, kind, account_id, feature=feature)
    if len(accounts) > 1:
        raise Refusal(
            "invalid_arguments",
            f"Several {kind} accounts fit, so accountId is needed.",
            _choice_hint(accounts),
        )
    return accounts[0]


def access_own_account(caller: Caller, model: type[AccountT], account_id: UUID) -> AccountT:
    """An account whose settings the caller may change: only its owner does, and only in person."""
    account = model._default_manager.filter(
        id=account_id, organization=caller.organization, owner=caller.person
    ).first()
    if account is None or caller.agent:
        raise Refusal("not_found", "There is no such account.")
    return specific(account, model)


def _connect_hint() -> str:
    return f"Ask your user to set it up at {settings.PUBLIC_URL}/connections."


def _choice_hint(accounts: list[ConnectedAccount]) -> str:
    return "Pass one of these as accountId: " + ", ".join(f"{account.id} ({account.name})" for account in accounts)
