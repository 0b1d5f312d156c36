"""How an agent's call becomes an action."""

from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from django.conf import settings
from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import Effect, Operation, declare
from ironbrain.catalog.schemas import Claims
from outbox import content, decisions, policy, reports, states
from outbox.access import access_action
from outbox.kinds import KINDS, ActionArguments, ActionKind, Proposal
from outbox.models import LIFETIME, Action, Mode, Revision, Status

KindT = TypeVar("KindT", bound=type[ActionKind[Any, Any]])
RECENT = timedelta(days=7)
Prepared = tuple[ActionArguments, Proposal[Any], policy.Setting]


def action_kind(kind_class: KindT) -> KindT:
    """Registers a kind, and declares the operation that proposes it."""
    kind = KINDS[kind_class.name] = kind_class()
    if kind.route:
        declare(
            Operation(
                name=f"enqueue_{kind.name}",
                description=kind.description,
                input=kind.arguments,
                output=reports.ActionReport,
                route=kind.route,
                effect=Effect.DESTROYS if kind.destroys else Effect.WRITES,
                scope=kind.scope,
                permission=Permission.PROPOSE,
                account_kind=kind.account_kind,
                feature=kind.feature,
                always_listed=kind.always_listed,
                takes_attachments=kind.takes_attachments,
                prepare=partial(_prepare, kind),
                run=partial(_propose, kind),
                finish=reports.await_quick_result,
                recall=reports.recall,
            )
        )
    return kind_class


def new_action(caller: Caller, kind: ActionKind[Any, Any], claims: Claims, **fields: Any) -> Action:
    return Action(
        organization=caller.organization,
        agent=caller.agent,
        kind=kind.name,
        rationale=claims.rationale.strip(),
        confidence=claims.confidence,
        expires_at=timezone.now() + LIFETIME,
        **fields,
    )


def check_room(caller: Caller) -> None:
    if Action.objects.filter(agent=caller.agent, status=Status.PENDING).count() >= settings.MAX_PENDING:
        raise Refusal(
            "rate_limited",
            f"The limit of {settings.MAX_PENDING} pending actions per agent is reached.",
            "Ask your user to review them, or withdraw some with reject_action.",
        )


def _prepare(kind: ActionKind[Any, Any], caller: Caller, arguments: ActionArguments) -> Prepared:
    proposal = kind.prepare(caller, arguments)
    setting = policy.Policy(caller.organization.id).setting(kind, proposal.account.owner_id)
    if setting.mode == Mode.DENY:
        raise policy.denial(kind)
    return arguments, proposal, setting


def _propose(kind: ActionKind[Any, Any], caller: Caller, prepared: Prepared) -> reports.ActionReport:
    arguments, proposal, setting = prepared
    account = proposal.account
    fields = content.listing_fields(proposal)
    action = new_action(caller, kind, arguments, owner_id=account.owner_id, account_id=account.id, **fields)
    revision = content.freeze(action, proposal.content, number=1)
    if arguments.replaces_action_id:
        action.replaces = _retire(caller, access_action(caller, arguments.replaces_action_id), action)

    # The event comes first here: its lock makes the counts below exact under parallel calls.
    states.log(action, "proposed", by=caller)
    action.duplicate_of = _equal_action(action, revision)
    allowed = setting.allows(arguments.confidence)
    if allowed:
        action.asked_because = proposal.must_ask or _reason_to_ask(kind, action, setting)
    if not allowed or action.asked_because:
        check_room(caller)
    action.save(force_insert=True)
    revision.save()
    content.keep_blobs(action, proposal)
    if allowed and not action.asked_because:
        decisions.approve(action, revision, mode=setting.mode)
    return reports.report(caller, action)


def _retire(caller: Caller, replaced: Action, replacement: Action) -> Action:
    if replaced.status in (Status.RUNNING, Status.UNKNOWN, Status.SUCCEEDED):
        raise Refusal(
            "conflict",
            f"The action to be replaced is {replaced.status}, so this would be a second one.",
            "Leave out replacesActionId only if your user wants it done again.",
        )
    if replaced.status in (Status.PENDING, Status.APPROVED) and not replaced.is_overtime:
        decisions.withdraw(caller, replaced, f"Replaced by {replacement.id}.")
    return replaced


def _equal_action(action: Action, revision: Revision) -> Action | None:
    equal = Revision.objects.filter(fingerprint=revision.fingerprint, created_at__gt=timezone.now() - RECENT)
    latest = equal.order_by("-id").values_list("action", flat=True)[:2]
    earlier = next((action_id for action_id in latest if action_id != action.replaces_id), None)
    return Action.objects.get(id=earlier) if earlier else None


def _reason_to_ask(kind: ActionKind[Any, Any], action: Action, setting: policy.Setting) -> str:
    if action.duplicate_of and kind.reaches_others:
        return "It equals a recent action."
    if setting.mode == Mode.ALLOW_AUTO and policy.daily_cap_reached(action):
        return f"{policy.AUTOMATIC_PER_DAY} such actions have run by themselves in the last 24 hours."
    return ""
