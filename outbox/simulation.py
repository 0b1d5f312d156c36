"""What a change of rules would have done to the last 30 days."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.events.models import Event
from outbox import policy
from outbox.access import visible_actions
from outbox.kinds import KINDS
from outbox.models import Action, Mode, Rule, Status
from outbox.rules import Change

PERIOD = timedelta(days=30)
MOST_REPLAYED, MOST_EXAMPLES = 10_000, 6
TURNED_DOWN = (Status.REJECTED, Status.CHANGES_REQUESTED, Status.CANCELLED)
COLUMNS = "id created_at kind owner agent account status confidence warnings ruling edits duplicate_of facts"


class Fate(StrEnum):
    RUNS = "runs"
    WARNED = "warned"
    CAPPED = "capped"
    ASKS = "asks"
    ASKS_TWO = "asks_two"
    DENIED = "denied"


@dataclass(frozen=True)
class Past:
    """A proposal or a read, as policy met it."""

    at: datetime
    case: policy.Case
    action_id: UUID | None = None
    confidence: float | None = None
    warnings: Sequence[dict[str, Any]] = ()
    must_ask: bool = False
    is_repeat: bool = False
    is_regretted: bool = False
    """It was turned down or edited."""


@dataclass
class Simulation:
    """Of all that the changed rules apply to: the fates under today's rules, and under the new ones."""

    before: Counter[Fate] = field(default_factory=Counter)
    after: Counter[Fate] = field(default_factory=Counter)
    changed: int = 0
    regretted: int = 0
    """Those that would now run unseen, although they were turned down or edited."""
    examples: list[tuple[Action, Fate, bool]] = field(default_factory=list)
    is_partial: bool = False
    leaves_out_others: bool = False


class Replay:
    """Decides as `proposals` does, with the caps counted over the replayed days."""

    def __init__(self, current: policy.Policy) -> None:
        self.policy = current
        self.automatic: dict[object, deque[datetime]] = defaultdict(deque)

    def fate(self, past: Past) -> Fate:
        case, setting = past.case, self.policy.weigh(past.case)
        if setting.mode == Mode.DENY:
            return Fate.DENIED
        if past.must_ask or not setting.allows(past.confidence) or setting.objection(case.kind, past.confidence):
            return Fate.ASKS_TWO if setting.approvers > 1 else Fate.ASKS
        if policy.is_held_by(past.warnings, case, setting) or (past.is_repeat and case.reaches_recipients):
            return Fate.WARNED
        return Fate.RUNS if case.kind.is_read or self._counted(past, setting) else Fate.CAPPED

    def _counted(self, past: Past, setting: policy.Setting) -> bool:
        kind, account = past.case.kind.name, past.case.account_id
        caps: dict[object, int] = {rule.id: rule.daily_cap or 0 for rule in setting.capped_rules}
        caps |= {(name, account): policy.AUTOMATIC_PER_DAY for name in setting.capped_kinds(kind)}
        for times in (self.automatic[key] for key in caps):
            while times and times[0] <= past.at - timedelta(days=1):
                times.popleft()
        if any(len(self.automatic[key]) >= cap for key, cap in caps.items()):
            return False
        for key in {*caps, *((name, account) for name in (kind, *setting.others))}:
            self.automatic[key].append(past.at)
        return True


def simulate(caller: Caller, change: Change) -> Simulation:
    current = policy.Policy(caller.organization.id)
    touched = [*change.saved, *change.removed, *(rule for rule in current.rules if rule in change.saved)]
    old, new = Replay(current), Replay(policy.Policy(caller.organization.id, change.applied_to(current.rules)))
    # Counts by recipient would tell an admin whom the members write to, also by way of a rule that is already saved.
    floor = [rule for rule in (*touched, *current.rules) if rule.owner_id is None]
    is_floor = any(rule in floor for rule in touched)
    is_telling = any(rule.recipients or rule.folder or rule.tool or rule.target for rule in floor)
    history = _history(caller, _actions(caller, is_floor, is_telling), touched, current.rules)
    result = Simulation(is_partial=len(history) > MOST_REPLAYED, leaves_out_others=is_floor and is_telling)
    changed: list[tuple[Past, Fate]] = []
    for past in history[-MOST_REPLAYED:]:
        before, after = old.fate(past), new.fate(past)
        if any(_applies(rule, past.case) for rule in touched):
            result.before[before] += 1
            result.after[after] += 1
            changed += [(past, after)] if before != after else []
    result.changed, result.regretted = len(changed), sum(map(_is_mistake, changed))
    result.examples = _examples(caller, changed)
    return result


def _applies(rule: Rule, case: policy.Case) -> bool:
    is_theirs = rule.owner_id in (None, case.owner_id)
    return is_theirs and any(policy.matches(rule, each) for each in (case, *case.equivalents))


def _is_mistake(outcome: tuple[Past, Fate]) -> bool:
    return outcome[0].is_regretted and outcome[1] == Fate.RUNS


def _examples(caller: Caller, changed: list[tuple[Past, Fate]]) -> list[tuple[Action, Fate, bool]]:
    """The mistakes first, then the latest; and only what the caller may see."""
    ranked = sorted(changed, key=lambda outcome: (_is_mistake(outcome), outcome[0].at), reverse=True)[:200]
    visible = visible_actions(caller).only("title", "summary", "created_at")
    shown = visible.in_bulk([past.action_id for past, _ in ranked if past.action_id])
    examples = [(shown[p.action_id], fate, _is_mistake((p, fate))) for p, fate in ranked if p.action_id in shown]
    return examples[:MOST_EXAMPLES]


def _actions(caller: Caller, is_floor: bool, is_telling: bool) -> QuerySet[Action]:
    everyones = Action.objects.filter(organization=caller.organization)
    if not is_floor:
        return everyones.filter(owner=caller.person)
    return visible_actions(caller) if is_telling else everyones


def _history(caller: Caller, actions: QuerySet[Action], touched: list[Rule], others: list[Rule]) -> list[Past]:
    """Oldest first. Other kinds matter only where they amount to those that are touched, or share a cap with them."""
    since, names = timezone.now() - PERIOD, {rule.kind for rule in touched}
    is_wide = "" in names or any(rule.daily_cap and not rule.kind for rule in others)
    names |= {other for name, kind in KINDS.items() if name in names for other in kind.amounts_to}
    kinds = [name for name, kind in KINDS.items() if names & {name, *kind.amounts_to} or (is_wide and not kind.is_read)]
    read_kinds = {name for name in kinds if KINDS[name].is_read}
    proposed = actions.filter(created_at__gt=since, kind__in=kinds, agent__isnull=False)
    # A held read that was allowed is in the log as a read.
    proposed = proposed.exclude(kind__in=read_kinds, status=Status.SUCCEEDED)
    rows = proposed.filter(revisions__number=F("revision")).annotate(facts=F("revisions__facts"))
    latest = rows.order_by("-created_at").values_list(*COLUMNS.split(), named=True)[: MOST_REPLAYED + 1]
    reads = _reads(caller, read_kinds, since) if read_kinds else ()
    return sorted([*map(_proposal, latest), *reads], key=lambda past: past.at)


def _proposal(row: Any) -> Past:
    return Past(
        at=row.created_at,
        case=policy.Case(KINDS[row.kind], row.owner, row.agent, row.account, row.facts),
        action_id=row.id,
        confidence=row.confidence,
        warnings=row.warnings,
        must_ask=bool(row.ruling.get("must_ask")),
        is_repeat=row.duplicate_of is not None,
        is_regretted=row.status in TURNED_DOWN or bool(row.edits),
    )


def _reads(caller: Caller, kinds: set[str], since: datetime) -> Iterator[Past]:
    """The log keeps no confidence, so a read counts as one that claimed none."""
    owners = dict(ConnectedAccount.objects.filter(organization=caller.organization).values_list("id", "owner"))
    names = {name: kind for name, op in OPERATIONS.items() if (kind := f"read_{op.account_kind}") in kinds}
    events = Event.objects.filter(organization=caller.organization, type="account.read", created_at__gt=since)
    latest = events.filter(data__operation__in=list(names), agent__isnull=False).order_by("-sequence")
    for event in latest[: MOST_REPLAYED + 1]:
        if owner_id := owners.get(event.subject) if event.subject else event.person_id:
            reading = KINDS[names[event.data["operation"]]]
            yield Past(event.created_at, policy.Case(reading, owner_id, event.agent_id, event.subject))
