"""The last checks before a worker acts: time has passed since the approval."""

from datetime import timedelta
from functools import cached_property

from django.db.models import IntegerField, UUIDField
from django.utils import timezone
from django.utils.translation import gettext_noop

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent
from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared
from outbox import content, policy
from outbox.access import approvers_of
from outbox.kinds import KINDS
from outbox.models import Action, Decision, Mode, Revision

OVERDUE_AFTER = timedelta(hours=2)

_revision = Prepared(
    lambda action, number: Revision.objects.filter(action=action, number=number),
    action=UUIDField(),
    number=IntegerField(),
)
_approvals = Prepared(
    lambda revision: Decision.objects.filter(revision=revision, verdict=Decision.Verdict.APPROVED).order_by("-id"),
    revision=IntegerField(),
)


class Clearance:
    def __init__(self, action: Action) -> None:
        self.action, self.kind = action, KINDS[action.kind]
        (self.revision,) = _revision(action=action.id, number=action.revision)
        self.approval = _approvals.first(revision=self.revision.id)

    @cached_property
    def setting(self) -> policy.Setting:
        return policy.setting_of(self.action, self.revision)

    def reason_to_ask_again(self) -> str:
        action = self.action
        # What is half done is finished.
        if action.progress or self.approval is None or self.setting.mode == Mode.DENY:
            return ""
        if action.due_at and action.not_before and timezone.now() - action.not_before > OVERDUE_AFTER:
            return gettext_noop("Its time passed hours ago, so it may no longer fit.")
        is_allowed = self.setting.allows(action.confidence) and not self.setting.objection(self.kind, action.confidence)
        if self.setting.approvers > action.approvers or (self.approval.mode and not is_allowed):
            return gettext_noop("The rules have changed since it was approved.")
        return ""

    def check(self) -> None:
        """Refuses unless content, agent, approvers and account are all still as approved."""
        action = self.action
        if self.kind.account_kind and action.account is None:
            raise Refusal("missing_config", "The account was removed.")
        if self.approval is None or self.approval.digest != content.digest(action, self.revision.content):
            raise Refusal("conflict", gettext_noop("The stored content is not what was approved."))
        if action.expires_at <= timezone.now():
            raise Refusal("expired", gettext_noop("The approval ran out before it could be carried out."))
        if not self.approval.mode and len(approvers_of(action, self.revision)) < action.approvers:
            raise Refusal("forbidden", gettext_noop("Whoever approved this may no longer do so."))
        if action.agent and not self._agent_is_valid(action.agent):
            raise Refusal("forbidden", gettext_noop("The agent that proposed this has lost its access."))
        if self.setting.mode == Mode.DENY:
            raise policy.denial(self.kind)

    def _agent_is_valid(self, agent: Agent) -> bool:
        if not agent.is_live:
            return False
        agent.organization = self.action.organization
        caller = Caller.of(agent)
        allowed = caller.may(self.kind.permission) and caller.has_scope(self.kind.scope)
        return allowed and (self.action.account is None or self.action.account in caller.accounts)
