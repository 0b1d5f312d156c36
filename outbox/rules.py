"""Changing policy, which no agent does."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from outbox import policy, warnings
from outbox.access import newest_visible
from outbox.kinds import KINDS
from outbox.models import DEFAULT_THRESHOLD, OPEN_STATUSES, Action, Mode, Revision, Rule, Status

PROPOSED_CAP, TIDYING_CAP = 20, 100
TARGETS_OFFERED_FOR, TARGETS_SEARCHED = timedelta(days=30), 500


@dataclass(frozen=True)
class Change:
    """Rules to save and to remove. A rule takes the place of one with the same conditions."""

    saved: Sequence[Rule] = ()
    removed: Sequence[Rule] = ()

    def displaced(self, rules: Sequence[Rule]) -> list[Rule]:
        places = [_place(rule) for rule in self.saved]
        return [rule for rule in rules if rule in self.removed or (rule not in self.saved and _place(rule) in places)]

    def applied_to(self, rules: Sequence[Rule]) -> list[Rule]:
        gone = [*self.displaced(rules), *self.saved]
        return [*(rule for rule in rules if rule not in gone), *self.saved]


def changeable_rules(caller: Caller) -> QuerySet[Rule]:
    floor = Q(owner=None) if caller.may(Permission.MANAGE) else Q(pk__in=[])
    return Rule.objects.filter(Q(owner=caller.person) | floor, organization=caller.organization)


def access_rule(caller: Caller, rule_id: UUID) -> Rule:
    rule = changeable_rules(caller).filter(id=rule_id).first()
    if rule is None:
        raise Refusal("not_found", _("There is no such rule."))
    return rule


def require_author(caller: Caller, rule: Rule) -> None:
    caller.require_person()
    caller.require(Permission.DECIDE if rule.owner_id else Permission.MANAGE)
    if rule.organization_id != caller.organization.id or rule.owner_id not in (None, caller.person.id):
        raise Refusal("not_found", _("There is no such rule."))


@transaction.atomic
def apply(caller: Caller, change: Change) -> None:
    for rule in (*change.saved, *change.removed):
        require_author(caller, rule)
    # The events come first here: their lock keeps two saves at once from making two rules for one place.
    for rule in change.saved:
        record("policy.changed", by=caller, subject=rule.id, kind=rule.kind, mode=rule.mode, threshold=rule.threshold)
    for rule in change.displaced(policy.Policy(caller.organization.id).rules):
        record("policy.changed", by=caller, subject=rule.id, kind=rule.kind, removed=True)
        rule.delete()
    for rule in change.saved:
        rule.save()


def set_mode(caller: Caller, kind: str, mode: str, threshold: float = DEFAULT_THRESHOLD, **place: Any) -> None:
    apply(caller, Change([with_mode(caller, kind, mode, threshold, **place)]))


def with_mode(
    caller: Caller,
    kind: str,
    mode: str,
    threshold: float,
    *,
    account: ConnectedAccount | None = None,
    tool: str = "",
) -> Rule:
    """The unsaved rule for one kind on the caller's own accounts, or on one of them and one upstream tool."""
    if kind not in KINDS or mode not in Mode.values or not 0 <= threshold <= 1:
        raise Refusal("invalid_arguments", _("Choose one of the modes, and a threshold between 0 and 1."))
    rule = own_rule(caller, kind=kind, account_id=account and account.id, tool=tool)
    rule.mode, rule.threshold = mode, threshold
    rule.approvers = rule.approvers if mode == Mode.ASK else 1
    return rule


def own_rule(caller: Caller, **conditions: Any) -> Rule:
    """The caller's rule with just these conditions, or else a new one that is not saved yet."""
    new = Rule(organization=caller.organization, owner=caller.person, **conditions)
    return next((rule for rule in policy.Policy(caller.organization.id).rules if _place(rule) == _place(new)), new)


def may_generalize(caller: Caller, action: Action) -> bool:
    """Whether to offer a rule for actions like this one. Naming a recipient would silence what warns of them."""
    kind, ruling = KINDS[action.kind], action.ruling
    return (
        action.owner_id == caller.person.id
        and caller.may(Permission.DECIDE)
        and action.agent_id is not None
        and (action.account_id is not None or kind.is_read)
        and action.status in (*OPEN_STATUSES, Status.SUCCEEDED)
        and not (kind.always_asks or ruling.get("must_ask") or ruling.get("level") == "organization")
        and not (kind.asks_with_them and set(ruling.get("amounts_to", {}).values()) - {Mode.ALLOW_ALWAYS})
        and (ruling.get("mode") != Mode.ALLOW_ALWAYS or bool(action.asked_because))
        and all(finding.warning.mild for finding in warnings.loaded(action.warnings))
    )


def narrowest_rule(caller: Caller, action: Action) -> Rule:
    """The rule that would have let this action run, and as little else as a rule can."""
    kind, facts = KINDS[action.kind], action.current_revision().facts
    facts = facts | {"no_recipients": not facts.get("recipients")}
    named = {name: facts[name] for name in (*policy.conditions_of(kind), "target_name") if facts.get(name)}
    if "recipients" in named:
        named["recipients"] = sorted({address.lower() for address in named["recipients"]})
    place = {"kind": kind.name, "agent_id": action.agent_id, "account_id": action.account_id, **named}
    cap = None if kind.is_read else PROPOSED_CAP
    return Rule(organization=caller.organization, owner=caller.person, mode=Mode.ALLOW_ALWAYS, daily_cap=cap, **place)


def recent_targets(caller: Caller, rule: Rule) -> dict[str, str]:
    """The names, by id, of the places that this rule could name: its own, and those of recent actions."""
    kinds = [name for name, kind in KINDS.items() if kind.target_type]
    recent = Q(kind__in=kinds, created_at__gt=timezone.now() - TARGETS_OFFERED_FOR)
    actions = newest_visible(caller, recent & (Q(owner=rule.owner_id) if rule.owner_id else Q()), TARGETS_SEARCHED)
    revisions = Revision.objects.filter(action__in=list(actions.values_list("id", flat=True))).order_by("id")
    facts = [{"target": rule.target, "target_name": rule.target_name}, *revisions.values_list("facts", flat=True)]
    return {each["target"]: each["target_name"] for each in facts if each.get("target")}


def tidying_rules(caller: Caller) -> list[Rule]:
    """Allows each kind of tidying on the caller's own accounts for which they have set no mode yet."""
    owned = {account.kind for account in caller.accounts if account.owner_id == caller.person.id}
    current = policy.Policy(caller.organization.id)
    kinds = [kind for kind in KINDS.values() if kind.tidies and kind.route and kind.account_kind in owned]
    allowed: dict[str, Any] = {"mode": Mode.ALLOW_ALWAYS, "daily_cap": TIDYING_CAP}
    return [
        Rule(organization=caller.organization, owner=caller.person, kind=kind.name, **allowed)
        for kind in kinds
        if caller.may(Permission.DECIDE) and not kind.destroys and not current.setting(kind, caller.person.id).matched
    ]


@transaction.atomic
def set_allow_mcp_confirm(caller: Caller, allowed: bool) -> None:
    caller.require(Permission.MANAGE)
    caller.organization.allow_mcp_confirm = allowed
    caller.organization.save(update_fields=["allow_mcp_confirm"])
    record("policy.changed", by=caller, allowMcpConfirm=allowed)


def _place(rule: Rule) -> tuple[UUID | None, dict[str, Any]]:
    return rule.owner_id, rule.conditions | {"recipients": sorted(rule.recipients)}
