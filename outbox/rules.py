"""Changing policy, which no agent does."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from outbox.kinds import KINDS
from outbox.models import DEFAULT_THRESHOLD, Mode, Rule


@transaction.atomic
def set_mode(
    caller: Caller,
    kind: str,
    mode: str,
    threshold: float = DEFAULT_THRESHOLD,
    *,
    account: ConnectedAccount | None = None,
    tool: str = "",
) -> None:
    """Sets the mode of one kind for the caller's own accounts, or for one of them and one upstream tool."""
    if caller.agent:
        raise Refusal("forbidden", "An agent cannot change policy.")
    caller.require(Permission.DECIDE)
    if kind not in KINDS or mode not in Mode.values or not 0 <= threshold <= 1:
        raise Refusal("invalid_arguments", _("Choose one of the modes, and a threshold between 0 and 1."))
    place: dict[str, Any] = {"organization": caller.organization, "owner": caller.person, "kind": kind}
    place |= {"account_id": account and account.id, "tool": tool, "agent": None, "folder": "", "recipients": []}
    rule = Rule.objects.filter(**place).first() or Rule(**place)
    rule.mode, rule.threshold = mode, threshold
    rule.save()
    record("policy.changed", by=caller, subject=rule.id, kind=kind, mode=mode, threshold=threshold)


@transaction.atomic
def set_allow_mcp_confirm(caller: Caller, allowed: bool) -> None:
    caller.require(Permission.MANAGE)
    caller.organization.allow_mcp_confirm = allowed
    caller.organization.save(update_fields=["allow_mcp_confirm"])
    record("policy.changed", by=caller, allowMcpConfirm=allowed)
