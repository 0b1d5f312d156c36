from functools import partial
from typing import Annotated
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BeforeValidator, Field

import outbox.orientation  # noqa: F401  (first, so that its tools lead the list)
from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.accounts.scopes import ADMIN, CONFIRM
from ironbrain.catalog.calls import peek
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import Effect, Resource, declare, operation
from ironbrain.catalog.schemas import AnyCase, Arguments, Page, Paged, Result, WriteArguments
from outbox import decisions, reports, rules
from outbox.access import access_action, visible_actions
from outbox.bounds import SINCE, Bound
from outbox.listing import narrowed, paged
from outbox.models import Action, Status
from outbox.reports import ActionReport

LONGEST_WAIT = 25


class ActionPage(Page[ActionReport]):
    pass


def _with_short_name(typed: object) -> object:
    return Status.PENDING if typed == "pending" else typed


class ListActions(Paged):
    status: Annotated[Status | None, BeforeValidator(_with_short_name), AnyCase] = None
    since: Bound = Field("", description=SINCE)


class GetAction(Arguments):
    action_id: UUID
    wait_seconds: float = Field(0, ge=0, le=LONGEST_WAIT)
    offset: int = Field(0, ge=0, description="nextOffset of a long result")


class RejectAction(WriteArguments):
    action_id: UUID
    reason: str = Field("", max_length=decisions.LONGEST_REASON)


class ConfirmAction(WriteArguments):
    action_id: UUID
    revision: int = Field(ge=1, description="The revision that was reviewed")


class SetMcpConfirm(WriteArguments):
    organization_id: UUID
    allow_mcp_confirm: bool


class McpConfirm(Result):
    id: UUID
    allow_mcp_confirm: bool


@operation("GET outbox/pending", in_person=True)
def list_pending_actions(caller: Caller, arguments: Paged) -> ActionPage:
    """Your actions that wait for a person, newest first."""
    return _page(caller, _with_status(visible_actions(caller), Status.PENDING), arguments)


@operation("GET outbox/actions", in_person=True)
def list_actions(caller: Caller, arguments: ListActions) -> ActionPage:
    """Your actions and how they ended, newest first."""
    actions = visible_actions(caller)
    if arguments.status:
        actions = _with_status(actions, arguments.status)
    return _page(caller, narrowed(caller, actions, arguments), arguments)


@operation("GET outbox/actions/{actionId}", in_person=True)
def get_action(caller: Caller, arguments: GetAction) -> ActionReport:
    """An action's status, result and a person's edits. With waitSeconds it waits for the action to end."""
    return reports.await_end(caller, arguments.action_id, arguments.wait_seconds, arguments.offset)


@operation("POST outbox/actions/{actionId}/reject", effect=Effect.WRITES, in_person=True, recall=reports.recall)
def reject_action(caller: Caller, arguments: RejectAction) -> ActionReport:
    """Withdraw an action of yours that is pending or scheduled."""
    action = access_action(caller, arguments.action_id)
    (decisions.withdraw if caller.agent else decisions.reject)(caller, action, arguments.reason)
    return reports.report(caller, action)


@operation(
    "POST outbox/actions/{actionId}/confirm",
    effect=Effect.DESTROYS,
    scope=CONFIRM,
    permission=Permission.DECIDE,
    check=decisions.objection_to_confirming,
    in_person=True,
    recall=reports.recall,
)
def confirm_action(caller: Caller, arguments: ConfirmAction) -> ActionReport:
    """Approve a pending action of yours, which is then carried out. Only when your user has told you to."""
    action = access_action(caller, arguments.action_id)
    decisions.confirm(caller, action, arguments.revision)
    return reports.report(caller, action)


def _mcp_confirm(caller: Caller, organization_id: UUID) -> McpConfirm:
    return McpConfirm(id=organization_id, allow_mcp_confirm=caller.organization.allow_mcp_confirm)


@operation(
    "PUT organizations/{organizationId}/mcp-confirm",
    effect=Effect.WRITES,
    scope=ADMIN,
    permission=Permission.MANAGE,
    in_person=True,
    over_mcp=False,
    recall=_mcp_confirm,
)
def set_mcp_confirm(caller: Caller, arguments: SetMcpConfirm) -> McpConfirm:
    """Allow or forbid tokens with the scope outbox:confirm to confirm their own actions."""
    if arguments.organization_id != caller.organization.id:
        raise Refusal("not_found", "There is no such organization.")
    rules.set_allow_mcp_confirm(caller, arguments.allow_mcp_confirm)
    return _mcp_confirm(caller, arguments.organization_id)


def _with_status(actions: QuerySet[Action], status: Status) -> QuerySet[Action]:
    overtime = Q(status=Status.PENDING, expires_at__lte=timezone.now())
    if status == Status.EXPIRED:
        return actions.filter(Q(status=status) | overtime)
    return actions.filter(status=status).exclude(overtime)


def _page(caller: Caller, actions: QuerySet[Action], arguments: Paged) -> ActionPage:
    return ActionPage(**paged(actions.prefetch_related("duplicate_of"), arguments, partial(reports.report_all, caller)))


def _action_ids(caller: Caller, typed: str) -> list[str]:
    page = peek(caller, "list_actions", {"limit": 50}) or {"items": []}
    return [item["id"] for item in page["items"] if item["id"].startswith(typed.lower())]


for uri, name, description, source, complete in (
    ("capabilities", "capabilities", "Accounts, tools and what needs approval", "list_available_actions", None),
    ("outbox/pending", "pending_actions", "Your actions that wait for a person", "list_pending_actions", None),
    ("outbox/actions/{actionId}", "action", "One of your actions", "get_action", _action_ids),
):
    declare(Resource(uri=f"ironbrain://{uri}", name=name, description=description, operation=source, complete=complete))
