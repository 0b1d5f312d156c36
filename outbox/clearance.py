"""The last checks before a worker acts: time has passed since the approval."""

from datetime import timedelta

from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, ConnectedAccount, Membership, Permission
from ironbrain.catalog.errors import Refusal
from outbox import content, policy
from outbox.access import may_decide
from outbox.kinds import KINDS
from outbox.models import Action, Decision, Mode, Revision

OVERDUE_AFTER = timedelta(hours=2)


def reason_to_ask_again(action: Action, revision: Revision) -> str:
    if action.progress or action.not_before is None:
        return ""
    if action.due_at and timezone.now() - action.not_before > OVERDUE_AFTER:
        return "Its time passed hours ago, so it may no longer fit."
    approval = _approval(revision)
    if approval and approval.mode:
        setting = _setting(action)
        if setting.mode != Mode.DENY and not setting.allows(action.confidence):
            return "The rule that allowed it has changed."
    return ""


def check_clearance(action: Action, revision: Revision) -> ConnectedAccount:
    """The account to act on, if content, agent, approver and account are all still as approved."""
    if action.account is None:
        raise Refusal("missing_config", "The account was removed.")
    approval = _approval(revision)
    if approval is None or approval.digest != content.digest(action, revision.content):
        raise Refusal("conflict", "The stored content is not what was approved.")
    if action.expires_at <= timezone.now():
        raise Refusal("expired", "The approval ran out before it could be carried out.", action.account.problem)
    if not approval.mode and not _approver_is_valid(action, approval):
        raise Refusal("forbidden", "Whoever approved this may no longer do so.")
    if action.agent:
        if not _agent_is_valid(action, action.agent):
            raise Refusal("forbidden", "The agent that proposed this has lost its access.")
        if _setting(action).mode == Mode.DENY:
            raise policy.denial(KINDS[action.kind])
    return action.account


def _approval(revision: Revision) -> Decision | None:
    return revision.decisions.filter(verdict=Decision.Verdict.APPROVED).order_by("-id").first()


def _setting(action: Action) -> policy.Setting:
    return policy.Policy(action.organization_id).setting(KINDS[action.kind], action.owner_id)


def _approver_is_valid(action: Action, approval: Decision) -> bool:
    if approval.agent_id and not action.organization.allow_mcp_confirm:
        return False
    members = Membership.objects.filter(organization=action.organization_id, person__is_active=True)
    membership = members.filter(person=approval.person_id).first() if approval.person_id else None
    return membership is not None and may_decide(membership, action)


def _agent_is_valid(action: Action, agent: Agent) -> bool:
    if not agent.is_live:
        return False
    agent.organization = action.organization
    caller = Caller.of(agent)
    allowed = caller.may(Permission.PROPOSE) and caller.has_scope(KINDS[action.kind].scope)
    return allowed and action.account in caller.accounts
