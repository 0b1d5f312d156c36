"""Whether an action runs, waits or is refused.

An account's rules are its owner's, whoever proposes. A narrower rule overrides a wider one, else the stricter wins,
and `Deny` always does. The organization's rules, weighed alike, are a floor beneath the owner's.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Q, UUIDField
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared
from outbox import warnings
from outbox.kinds import KINDS, ActionKind
from outbox.models import DEFAULT_THRESHOLD, Action, Decision, Mode, Revision, Rule

AUTOMATIC_PER_DAY = 100
SUBADDRESS = re.compile(r"\+[^@]*(?=@)")  # RFC 5233: kim+x@ reaches kim@
STRICTNESS = {mode: rank for rank, mode in enumerate(Mode.values)}
_rules_of = Prepared(lambda organization: Rule.objects.filter(organization=organization), organization=UUIDField())


@dataclass(frozen=True)
class Case:
    """What rules are matched against."""

    kind: ActionKind[Any, Any]
    owner_id: UUID
    agent_id: UUID | None = None
    account_id: UUID | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, action: Action, facts: Mapping[str, Any]) -> "Case":
        return cls(KINDS[action.kind], action.owner_id, action.agent_id, action.account_id, facts)

    @cached_property
    def recipients(self) -> list[str]:
        return [address.lower() for address in self.facts.get("recipients", ())]

    @cached_property
    def folders(self) -> set[str]:
        """Archiving by month can fill several."""
        return {name.casefold() for name in self.facts.get("folders") or [self.facts.get("folder", "")]}

    @cached_property
    def equivalents(self) -> list["Case"]:
        """The same action as each other kind that it amounts to."""
        others = ((KINDS[name], self.kind.facts_as(name, self.facts)) for name in self.kind.amounts_to)
        return [replace(self, kind=kind, facts=facts) for kind, facts in others if facts is not None]

    @property
    def reaches_others(self) -> bool:
        """An appointment without attendees is of a kind that can reach others, and does not."""
        return self.kind.reaches_others and bool(self.facts.get("recipients", True))

    @property
    def reaches_recipients(self) -> bool:
        return self.reaches_others and bool(self.recipients)


@dataclass(frozen=True)
class Setting:
    mode: Mode
    threshold: float = DEFAULT_THRESHOLD
    rule: Rule | None = None
    """The rule that decides; None if the kind's default does."""
    matched: Sequence[Rule] = ()
    """Every rule that applies and is not overridden. The caps of all of them count."""
    others: Mapping[str, "Setting"] = field(default_factory=dict)
    """By kind, what holds for all that the action amounts to."""

    @property
    def approvers(self) -> int:
        return max((rule.approvers for rule in self.matched), default=1)

    @property
    def strictness(self) -> tuple[int, float]:
        return _strictness(self)

    @property
    def has_default_cap(self) -> bool:
        """The agent's own confidence never lets it act without bound."""
        return self.mode == Mode.ALLOW_AUTO and not (self.rule and self.rule.daily_cap)

    @property
    def capped_rules(self) -> set[Rule]:
        return {rule for each in (self, *self.others.values()) for rule in each.matched if rule.daily_cap}

    def capped_kinds(self, own: str) -> list[str]:
        """Those whose default cap holds."""
        return [kind for kind, each in {own: self, **self.others}.items() if each.has_default_cap]

    def objection(self, kind: ActionKind[Any, Any], confidence: float | None) -> str:
        """Why the rules for another kind make it ask, if they do."""
        return "" if all(each.allows(confidence) for each in self.others.values()) else kind.asks_with_them

    def allows(self, confidence: float | None) -> bool:
        confident = confidence is not None and confidence >= self.threshold
        return self.mode == Mode.ALLOW_ALWAYS or (self.mode == Mode.ALLOW_AUTO and confident)

    def as_ruling(self) -> dict[str, Any]:
        """What an action keeps of it, which outlasts the rule."""
        ruling = {"mode": self.mode.value, "threshold": self.threshold, "level": "default"}
        if rule := self.rule:
            ruling |= {"level": "owner" if rule.owner_id else "organization", "id": str(rule.id), **rule.conditions}
            ruling |= {"daily_cap": rule.daily_cap, "approvers": rule.approvers}
            ruling |= {"target_name": rule.target_name} if rule.target else {}
        if self.others:
            ruling["amounts_to"] = {kind: each.mode.value for kind, each in self.others.items()}
        return ruling


class Policy:
    """The rules of one organization, read with one query; or, to try rules out, those given."""

    def __init__(self, organization_id: UUID, rules: Iterable[Rule] | None = None) -> None:
        self.rules = _rules_of(organization=organization_id) if rules is None else list(rules)

    def decide(self, case: Case) -> Setting:
        matching = [rule for rule in self.rules if rule.owner_id in (None, case.owner_id) and matches(rule, case)]
        if not matching:
            return Setting(case.kind.default_mode)
        own = _prevailing([rule for rule in matching if rule.owner_id], case)
        matched = own + _prevailing([rule for rule in matching if rule.owner_id is None], case)
        candidates = [Setting(Mode(rule.mode), rule.threshold, rule, matched) for rule in matched]
        is_replaced = any(not _loosens(rule) or _covers_all(rule, case) for rule in own)
        default = [] if is_replaced else [Setting(case.kind.default_mode, matched=matched)]
        return max(default + candidates, key=_precedence)

    def weigh(self, case: Case, own: Setting | None = None) -> Setting:
        """Decides on a whole action: `Deny` and two approvers also hold for what it amounts to."""
        own = own or self.decide(case)
        others = {each.kind.name: self.decide(each) for each in case.equivalents}
        binding = [each for each in others.values() if each.mode == Mode.DENY or each.approvers > 1]
        return replace(max([own, *binding], key=_precedence), others=others) if others else own

    def setting(self, kind: ActionKind[Any, Any], owner_id: UUID) -> Setting:
        """The mode of a kind where no rule with further conditions applies."""
        return self.decide(Case(kind, owner_id))

    def for_account(self, kind: ActionKind[Any, Any], caller: Caller, account: ConnectedAccount) -> Setting:
        return self.decide(Case(kind, account.owner_id, caller.agent.id if caller.agent else None, account.id))

    def strictest(self, kind: ActionKind[Any, Any], caller: Caller, accounts: Iterable[ConnectedAccount]) -> Setting:
        settings = [self.for_account(kind, caller, account) for account in accounts]
        return max(settings, key=_strictness) if settings else self.setting(kind, caller.person.id)

    def lets_read(self, caller: Caller, account: ConnectedAccount) -> bool:
        if not caller.has_scope(account.kind) or all(account.id != usable.id for usable in caller.accounts):
            return False
        kind = KINDS.get(f"read_{account.kind}")
        return caller.agent is None or kind is None or self.for_account(kind, caller, account).mode == Mode.ALLOW_ALWAYS


def conditions_of(kind: ActionKind[Any, Any]) -> tuple[str, ...]:
    """What a rule for this kind can name besides an agent and an account."""
    usual = ("tool",) if kind.loosened_per_tool else ("recipients",) if kind.reaches_others else ()
    named = usual if kind.rule_conditions is None else kind.rule_conditions
    return (*named, "target") if kind.target_type else named


def setting_of(action: Action, revision: Revision) -> Setting:
    """What today's rules say of a stored action."""
    case, rules = Case.of(action, revision.facts), _rules_of(organization=action.organization_id)
    if action.agent_id is None and revision.editor_id == action.owner_id:
        # An owner's `Deny` is meant for agents and colleagues, and not for the owner's own undo.
        rules = [rule for rule in rules if not (rule.owner_id and rule.mode == Mode.DENY)]
    own = None if case.kind.route or action.agent_id else Setting(Mode.ASK)
    return Policy(action.organization_id, rules).weigh(case, own)


def read_kind(account_kind: str) -> ActionKind[Any, Any]:
    """All reads of one kind of account share a mode, or each would be a side door to the others."""
    return KINDS[f"read_{account_kind}"]


def may_read(caller: Caller, account: ConnectedAccount) -> bool:
    """Whether the account's content may appear in what this caller is told, errors included."""
    return Policy(caller.organization.id).lets_read(caller, account)


def denial(kind: ActionKind[Any, Any]) -> Refusal:
    return Refusal(
        "denied_by_policy",
        _("A rule does not allow this %(name)s.") % {"name": kind.name},
        "Do not retry, and do not look for another way. Tell your user.",
    )


def is_held_by(stored_warnings: Iterable[dict[str, Any]], case: Case, setting: Setting) -> bool:
    """Whether a warning turns what the rules allow into a question. One about a recipient whom they name does not."""
    own = [rule for rule in setting.matched if rule.owner_id]
    named = {name.lower() for rule in own for name in (*rule.recipients, rule.target) if name}
    findings = [finding for finding in warnings.loaded(stored_warnings) if finding.recipient not in named]
    return any(case.reaches_others or (case.recipients and not finding.warning.mild) for finding in findings)


def cap_reached(action: Action, setting: Setting) -> bool:
    automatic = Decision.objects.filter(created_at__gt=timezone.now() - timedelta(days=1)).exclude(mode="")
    if any(automatic.filter(rules=rule).count() >= (rule.daily_cap or 0) for rule in setting.capped_rules):
        return True
    for kind in setting.capped_kinds(action.kind):
        alike = Q(revision__action__kind=kind) | Q(revision__action__ruling__amounts_to__has_key=kind)
        if automatic.filter(alike, revision__action__account=action.account_id).count() >= AUTOMATIC_PER_DAY:
            return True
    return False


def _strictness(setting: Setting) -> tuple[int, float]:
    return STRICTNESS[setting.mode], setting.threshold if setting.mode == Mode.ALLOW_AUTO else 0


def _precedence(setting: Setting) -> tuple[tuple[int, float], int, bool]:
    """Of rules that all ask, the one that decides is that which an owner could least get round."""
    asking = setting.rule if setting.mode == Mode.ASK else None
    return _strictness(setting), asking.approvers if asking else 1, bool(asking and asking.owner_id is None)


def matches(rule: Rule, case: Case) -> bool:
    """One recipient is enough for a rule to restrict, or an agent would shake it off by adding another."""
    is_too_wide = case.kind.loosened_per_tool and not (rule.tool and rule.account_id)
    if _loosens(rule) and (case.kind.always_asks or is_too_wide):
        return False
    spellings = (spelling for address in case.recipients for spelling in (address, SUBADDRESS.sub("", address)))
    return (
        (rule.kind == case.kind.name if rule.kind else not case.kind.is_read)
        and rule.agent_id in (None, case.agent_id)
        and rule.account_id in (None, case.account_id)
        and rule.tool in ("", case.facts.get("tool"))
        and rule.target in ("", case.facts.get("target"))
        and not (rule.no_recipients and case.recipients)
        and (not rule.folder or rule.folder.casefold() in case.folders)
        and (not rule.recipients or any(_covers(rule.recipients, address) for address in spellings))
    )


def _loosens(rule: Rule) -> bool:
    return rule.mode in (Mode.ALLOW_ALWAYS, Mode.ALLOW_AUTO)


def _covers_all(rule: Rule, case: Case) -> bool:
    """Only then can a rule allow, or override another."""
    if rule.folder and len(case.folders) > 1:
        return False
    return not rule.recipients or all(_covers(rule.recipients, address) for address in case.recipients)


def _covers(patterns: Sequence[str], address: str) -> bool:
    """Whether an address, or a whole "@domain", is among the patterns."""
    return address in patterns or "@" + address.rpartition("@")[2] in patterns


def _prevailing(rules: list[Rule], case: Case) -> list[Rule]:
    """Those that cover every recipient come first, so that of equals one of them is named as deciding."""
    whole = [rule for rule in rules if _covers_all(rule, case)]
    ordered = whole + [rule for rule in rules if rule not in whole]
    return [rule for rule in ordered if rule.mode == Mode.DENY or not any(_narrows(other, rule) for other in whole)]


def _narrows(narrow: Rule, wide: Rule) -> bool:
    """Of two rules that both match: whether the first applies to only some of what the second applies to."""
    return _implies(narrow, wide) and not _implies(wide, narrow)


def _implies(one: Rule, other: Rule) -> bool:
    covered = all(_covers(other.recipients, pattern) for pattern in one.recipients)
    return other.conditions.keys() <= one.conditions.keys() and (covered or not other.recipients)
