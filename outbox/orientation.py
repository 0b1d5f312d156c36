"""The two calls that an agent starts with."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from ironbrain.accounts.access import Caller, access_accounts
from ironbrain.accounts.models import Agent, ConnectedAccount
from ironbrain.catalog.calls import offered_tools
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import operation
from ironbrain.catalog.schemas import Arguments, Result, Schema
from outbox.kinds import KINDS, ActionKind
from outbox.models import Mode
from outbox.policy import Policy, Setting

READY = "ready"


class Named(Schema):
    id: UUID
    name: str


class User(Named):
    email: str
    role: str


class AgentSummary(Named):
    scopes: list[str]
    note: str | None = None


class CapabilitiesSummary(Schema):
    ready_tool_count: int
    available_write_action_count: int
    can_enqueue_send_email: bool
    allow_mcp_confirm: bool
    hint: str


class Identity(Result):
    authenticated: bool
    user: User
    organization: Named
    agent: AgentSummary | None = None
    time_zone: str
    now: datetime
    capabilities_summary: CapabilitiesSummary


class AccountSummary(Named):
    kind: str
    features: list[str]
    problem: str | None = None


class Availability(Result):
    kind: str
    tool: str | None = None
    available: bool
    reason_code: str
    hitl_mode: Mode
    confidence_threshold: float


class Capabilities(Result):
    accounts: list[AccountSummary]
    tools: list[str]
    actions: list[Availability]
    hint: str


@operation("GET whoami", in_person=True)
def whoami(caller: Caller, arguments: Arguments) -> Identity:
    """Start here: whom you act for, their time zone and the time, and what is ready."""
    person, organization = caller.person, caller.organization
    policy, tools = Policy(organization.id), offered_tools(caller)
    offered = {tool.name for tool in tools}
    kinds = (kind for kind in KINDS.values() if kind.tool_name in offered)
    writable = {kind.name for kind in kinds if _standing(caller, policy, kind)[0] == READY}
    return Identity(
        authenticated=True,
        user=User(id=person.id, name=str(person), email=person.email, role=caller.membership.role),
        organization=Named(id=organization.id, name=organization.name),
        agent=caller.agent and _describe_agent(caller.agent),
        time_zone=person.time_zone,
        now=timezone.now().astimezone(person.zone).replace(microsecond=0),
        capabilities_summary=CapabilitiesSummary(
            ready_tool_count=len(tools),
            available_write_action_count=len(writable),
            can_enqueue_send_email="send_email" in writable,
            allow_mcp_confirm=organization.allow_mcp_confirm,
            hint=_obstacle(caller) or "Call list_available_actions for the accounts, and for what needs approval.",
        ),
    )


@operation("GET capabilities", in_person=True)
def list_available_actions(caller: Caller, arguments: Arguments) -> Capabilities:
    """Your accounts and tools, and for each action whether it is available and waits for a person (hitlMode)."""
    return Capabilities(
        accounts=[
            AccountSummary(id=a.id, name=a.name, kind=a.kind, features=a.features, problem=a.problem or None)
            for a in caller.accounts
            if caller.has_scope(a.kind)
        ],
        tools=[tool.name for tool in offered_tools(caller)],
        actions=_availabilities(caller),
        hint=_obstacle(caller)
        or "Ask waits for a person. AllowAuto runs if your honest confidence reaches the threshold, and else waits.",
    )


def _describe_agent(agent: Agent) -> AgentSummary:
    note = "A personal token is in use." if agent.kind == Agent.Kind.TOKEN else None
    return AgentSummary(id=agent.id, name=agent.name, scopes=agent.scopes, note=note)


def _obstacle(caller: Caller) -> str:
    if not caller.accounts:
        return f"No account is connected. Your user can connect one at {settings.PUBLIC_URL}/connections."
    if broken := [account.name for account in caller.accounts if account.problem]:
        return f"The login of {', '.join(broken)} fails. Its owner can repair it at {settings.PUBLIC_URL}/connections."
    return ""


def _availabilities(caller: Caller) -> list[Availability]:
    policy = Policy(caller.organization.id)
    kinds = (kind for kind in KINDS.values() if kind.route or kind.is_read)
    # An area that the agent has no scope for at all would only fill its context.
    relevant = (kind for kind in kinds if kind.always_listed or caller.has_scope(kind.scope.partition(":")[0]))
    return [_availability(caller, policy, kind) for kind in relevant]


def _availability(caller: Caller, policy: Policy, kind: ActionKind[Any, Any]) -> Availability:
    reason, setting = _standing(caller, policy, kind)
    return Availability(
        kind=kind.name,
        tool=None if kind.is_read else kind.tool_name,
        available=reason == READY,
        reason_code=reason,
        hitl_mode=setting.mode,
        confidence_threshold=setting.threshold,
    )


def _standing(caller: Caller, policy: Policy, kind: ActionKind[Any, Any]) -> tuple[str, Setting]:
    """READY or the code that a call would be refused with, and the mode."""
    accounts: list[ConnectedAccount] = []
    try:
        caller.require(kind.permission)
        accounts = access_accounts(caller, kind.account_kind, feature=kind.feature) if kind.account_kind else []
        reason = "auth_failed" if accounts and all(account.problem for account in accounts) else READY
    except Refusal as refusal:
        reason = refusal.code
    # With accounts of several owners, this is the strictest mode among those that allow it at all.
    found = [policy.for_account(kind, caller, account) for account in accounts]
    allowing = [setting for setting in found if setting.mode != Mode.DENY]
    setting = max(allowing or found or [policy.setting(kind, caller.person.id)], key=lambda each: each.strictness)
    if not caller.has_scope(kind.scope):
        return "forbidden", setting
    return "denied_by_policy" if setting.mode == Mode.DENY else reason, setting
