"""How an agent's call becomes an action."""

from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from django.conf import settings
from django.db.models import CharField, DateTimeField, Func, IntegerField, UUIDField
from django.utils import timezone
from django.utils.translation import gettext_noop

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import Effect, Operation, declare
from ironbrain.catalog.schemas import Claims
from ironbrain.prepared import Prepared, insert
from outbox import content, decisions, policy, reports, states, warnings
from outbox.access import access_action
from outbox.inspection.copies import RECENT
from outbox.kinds import KINDS, ActionArguments, ActionKind, Proposal
from outbox.models import LIFETIME, Action, Mode, Revision, Status

KindT = TypeVar("KindT", bound=type[ActionKind[Any, Any]])

_pending_count = Prepared(
    lambda agent: Action.objects.filter(agent=agent, status=Status.PENDING).values_list(
        Func("status", function="COUNT", output_field=IntegerField()), flat=True
    ),
    agent=UUIDField(),
)
_equal_actions = Prepared(
    lambda fingerprint, since: (
        Revision.objects.filter(fingerprint=fingerprint, created_at__gt=since)
        .order_by("-created_at")
        .values_list("action", flat=True)[:3]
    ),
    fingerprint=CharField(),
    since=DateTimeField(),
)


def action_kind(kind_class: KindT) -> KindT:
    """Registers a kind, and declares the operation that proposes it."""
    kind = KINDS[kind_class.name] = kind_class()
    if kind.route:
        declare(
            Operation(
                name=kind.tool_name,
                description=kind.description,
                input=kind.arguments,
                output=reports.ActionReport,
                route=kind.route,
                effect=Effect.DESTROYS if kind.destroys else Effect.WRITES,
                scope=kind.scope,
                permission=kind.permission,
                account_kind=kind.account_kind,
                feature=kind.feature,
                always_listed=kind.always_listed,
                takes_attachments=kind.takes_attachments,
                prepare=partial(_prepare, kind),
                run=_propose,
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
    """Call it in the transaction that has saved the new action and logged its event."""
    if caller.agent and _pending_count(agent=caller.agent.id)[0] > settings.MAX_PENDING:
        raise Refusal(
            "rate_limited",
            f"The limit of {settings.MAX_PENDING} pending actions per agent is reached.",
            "Ask your user to review them, or withdraw some with reject_action.",
        )


@dataclass(frozen=True)
class Draft:
    action: Action
    revision: Revision
    proposal: Proposal[Any]
    setting: policy.Setting


def _prepare(kind: ActionKind[Any, Any], caller: Caller, arguments: ActionArguments) -> Draft:
    proposal = kind.prepare(caller, arguments)
    account = proposal.account
    place = {"owner_id": account.owner_id, "account": account} if account else {"owner_id": caller.person.id}
    action = new_action(caller, kind, arguments, **place, **content.listing_fields(proposal))
    revision = content.freeze(action, proposal.content, number=1)
    setting = policy.setting_of(action, revision)
    if setting.mode == Mode.DENY:
        raise policy.denial(kind)
    action.ruling, action.approvers = setting.as_ruling(), setting.approvers
    if proposal.must_ask:
        action.ruling["must_ask"] = True
    action.replaces_id = arguments.replaces_action_id
    action.warnings = warnings.stored(kind.warnings(action, proposal.content))
    return Draft(action, revision, proposal, setting)


def _propose(caller: Caller, draft: Draft) -> reports.ActionReport:
    action, revision, setting = draft.action, draft.revision, draft.setting
    if action.replaces_id:
        _retire(caller, access_action(caller, action.replaces_id), action)
    insert(action)
    insert(revision)
    # The event's lock makes the counts below exact under parallel calls. Others wait from here on.
    states.log(action, "proposed", by=caller)
    content.keep_blobs(action, draft.proposal.blobs)
    action.duplicate_of = _equal_action(action, revision)
    allowed = setting.allows(action.confidence)
    if allowed:
        action.asked_because = draft.proposal.must_ask or _reason_to_ask(action, revision, setting)
    if action.duplicate_of or action.asked_because:
        action.save(update_fields=["duplicate_of", "asked_because"])
    if allowed and not action.asked_because:
        decisions.approve(action, revision, setting=setting)
    else:
        check_room(caller)
    return reports.report(caller, action)


def _retire(caller: Caller, replaced: Action, replacement: Action) -> None:
    begun = replaced.status in (Status.RUNNING, Status.UNKNOWN, Status.SUCCEEDED)
    if begun or any(outcome["status"] == "succeeded" for outcome in replaced.outcomes):
        raise Refusal(
            "conflict",
            f"The action to be replaced is {replaced.status if begun else 'partly done'}, so this would repeat it.",
            "Leave out replacesActionId only if your user wants it done again.",
        )
    if replaced.status in (Status.PENDING, Status.APPROVED) and not replaced.is_overtime:
        decisions.withdraw(caller, replaced, gettext_noop("Replaced by %(id)s.") % {"id": replacement.id})


def _equal_action(action: Action, revision: Revision) -> Action | None:
    latest = _equal_actions(fingerprint=revision.fingerprint, since=timezone.now() - RECENT)
    earlier = next((action_id for action_id in latest if action_id not in (action.id, action.replaces_id)), None)
    return Action.objects.get(id=earlier) if earlier else None


def _reason_to_ask(action: Action, revision: Revision, setting: policy.Setting) -> str:
    case = policy.Case.of(action, revision.facts)
    if objection := setting.objection(case.kind, action.confidence):
        return objection
    if action.duplicate_of and case.reaches_recipients:
        return gettext_noop("It equals a recent action.")
    if policy.is_held_by(action.warnings, case, setting):
        return gettext_noop("A rule would allow it, but it has a warning.")
    if policy.cap_reached(action, setting):
        return gettext_noop("The daily cap for such actions is reached.")
    return ""
