"""Whether an action runs, waits or is refused. An account's rules are its owner's, whoever proposes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from outbox.kinds import KINDS, ActionKind
from outbox.models import Action, Decision, Mode, Rule

DEFAULT_THRESHOLD = 0.8
AUTOMATIC_PER_DAY = 100


@dataclass(frozen=True)
class Setting:
    mode: Mode
    threshold: float = DEFAULT_THRESHOLD

    def allows(self, confidence: float | None) -> bool:
        confident = confidence is not None and confidence >= self.threshold
        return self.mode == Mode.ALLOW_ALWAYS or (self.mode == Mode.ALLOW_AUTO and confident)

    @property
    def strictness(self) -> tuple[int, float]:
        return Mode.values.index(self.mode), self.threshold


class Policy:
    """The rules of one organization, read with one query."""

    def __init__(self, organization_id: UUID) -> None:
        rules = Rule.objects.filter(organization_id=organization_id).values_list("owner", "kind", "mode", "threshold")
        self._chosen = {(owner, kind): Setting(Mode(mode), threshold) for owner, kind, mode, threshold in rules}

    def setting(self, kind: ActionKind[Any, Any], owner_id: UUID) -> Setting:
        return self._chosen.get((owner_id, kind.name)) or Setting(kind.default_mode)

    def strictest(self, kind: ActionKind[Any, Any], accounts: Iterable[ConnectedAccount]) -> Setting:
        settings = (self.setting(kind, account.owner_id) for account in accounts)
        return max(settings, key=lambda setting: setting.strictness, default=Setting(kind.default_mode))

    def lets_read(self, caller: Caller, account: ConnectedAccount) -> bool:
        reading = self.setting(read_kind(account.kind), account.owner_id)
        reachable = caller.has_scope(account.kind) and account in caller.accounts
        return reachable and (caller.agent is None or reading.mode == Mode.ALLOW_ALWAYS)


def read_kind(account_kind: str) -> ActionKind[Any, Any]:
    """All reads of one kind of account share a mode, or each would be a side door to the others."""
    return KINDS[f"read_{account_kind}"]


def may_read(caller: Caller, account: ConnectedAccount) -> bool:
    """Whether the account's content may appear in what this caller is told, errors included."""
    return Policy(caller.organization.id).lets_read(caller, account)


def denial(kind: ActionKind[Any, Any]) -> Refusal:
    return Refusal(
        "denied_by_policy",
        f"The account's owner does not allow {kind.name}.",
        "Do not retry, and do not look for another way. Tell your user.",
    )


def daily_cap_reached(action: Action) -> bool:
    automatic = Decision.objects.filter(
        mode=Mode.ALLOW_AUTO,
        created_at__gt=timezone.now() - timedelta(days=1),
        revision__action__kind=action.kind,
        revision__action__account=action.account_id,
    )
    return automatic.count() >= AUTOMATIC_PER_DAY


@transaction.atomic
def set_mode(caller: Caller, kind: str, mode: str, threshold: float = DEFAULT_THRESHOLD) -> None:
    """Sets the mode of one kind for the caller's own accounts."""
    if caller.agent:
        raise Refusal("forbidden", "An agent cannot change policy.")
    caller.require(Permission.DECIDE)
    if kind not in KINDS or mode not in Mode.values or not 0 <= threshold <= 1:
        raise Refusal("invalid_arguments", _("Choose one of the modes, and a threshold between 0 and 1."))
    Rule.objects.update_or_create(
        organization=caller.organization,
        owner=caller.person,
        kind=kind,
        defaults={"mode": mode, "threshold": threshold},
    )
    record("policy.changed", by=caller, kind=kind, mode=mode, threshold=threshold)


@transaction.atomic
def set_allow_mcp_confirm(caller: Caller, allowed: bool) -> None:
    caller.require(Permission.MANAGE)
    caller.organization.allow_mcp_confirm = allowed
    caller.organization.save(update_fields=["allow_mcp_confirm"])
    record("policy.changed", by=caller, allowMcpConfirm=allowed)
