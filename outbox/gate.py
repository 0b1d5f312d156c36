"""The gate that every read of an account passes. A read that has to ask becomes an action."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.core.signing import BadSignature, Signer
from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel

from ironbrain.accounts.access import Caller, access_accounts
from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS, Operation
from ironbrain.catalog.schemas import ReadArguments, Result
from ironbrain.events.log import record
from outbox import content, policy, proposals, reads, reports, states
from outbox.kinds import KINDS, ActionKind
from outbox.models import Action, Mode, Revision, Status

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

CLAIMS = {"confidence", "rationale", "grant_token"}


class Reading(BaseModel):
    operation: str
    arguments: dict[str, Any]
    account_ids: list[UUID]


class HeldRead(ActionKind[Any, Reading]):
    content = Reading
    icon = "eye"
    preview_template = "outbox/held_read.html"
    default_mode = Mode.ALLOW_ALWAYS
    permission = Permission.READ
    is_read = True

    def __init__(self, account_kind: str) -> None:
        self.name, self.account_kind, self.scope = f"read_{account_kind}", account_kind, account_kind

    @property
    def label(self) -> StrOrPromise:  # type: ignore[override]
        return ACCOUNT_KINDS[self.account_kind].read_label

    def preview(self, action: Action, content: Reading) -> dict[str, Any]:
        """Makes the read for the reviewer, while it waits, to show what the agent would get."""
        operation = OPERATIONS[content.operation]
        if action.status != Status.PENDING or action.agent is None:
            return {"operation": operation}
        try:
            caller = Caller.of(action.agent).limited_to(content.account_ids)
            result = operation.run(caller, operation.input.model_validate(content.arguments))
        except Refusal as refusal:
            return {"operation": operation, "refusal": refusal}
        return {"operation": operation, "result": result, "revealed": result.as_json()}


def register_read_kinds() -> None:
    for account_kind in sorted({operation.account_kind for operation in OPERATIONS.values() if operation.is_gated}):
        kind = HeldRead(account_kind)
        KINDS[kind.name] = kind


def guard_read(caller: Caller, operation: Operation, arguments: ReadArguments, *, may_hold: bool) -> Result:
    accounts: Sequence[ConnectedAccount] = caller.accounts_of(operation.account_kind)
    if accounts or arguments.account_id or not operation.always_listed:
        accounts = access_accounts(caller, operation.account_kind, arguments.account_id, feature=operation.feature)
    if operation.reads:
        accounts = operation.reads(caller.limited_to({account.id for account in accounts}), arguments)
    kind = policy.read_kind(operation.account_kind)
    setting = policy.Policy(caller.organization.id).strictest(kind, caller, accounts)
    if not setting.allows(arguments.confidence):
        _require_one_owner(accounts)
        if setting.mode == Mode.DENY or not may_hold:
            raise policy.denial(kind)
        action, revision = _question(caller, operation, arguments, accounts)
        action.ruling, action.approvers = setting.as_ruling(), setting.approvers
        if not arguments.grant_token:
            return reports.report(caller, _hold(caller, action, revision))
        _check_grant(caller, arguments.grant_token, revision)
    result = operation.run(caller.limited_to({account.id for account in accounts}), arguments)
    reads.note_result(caller, operation.account_kind, result)
    subject = accounts[0].id if len(accounts) == 1 else None
    record("account.read", by=caller, subject=subject, operation=operation.name, ids=_named_ids(arguments))
    return result


def _require_one_owner(accounts: Sequence[ConnectedAccount]) -> None:
    if len({account.owner_id for account in accounts}) > 1:
        raise Refusal(
            "invalid_arguments",
            "These accounts have different owners, and not all of them allow reading freely.",
            "Read one at a time, with accountId.",
        )


def _question(
    caller: Caller, operation: Operation, arguments: ReadArguments, accounts: Sequence[ConnectedAccount]
) -> tuple[Action, Revision]:
    reading = Reading(
        operation=operation.name,
        arguments=arguments.model_dump(mode="json", exclude=CLAIMS, exclude_defaults=True),
        account_ids=sorted(account.id for account in accounts if account.id),
    )
    action = proposals.new_action(
        caller,
        policy.read_kind(operation.account_kind),
        arguments,
        owner_id=accounts[0].owner_id,
        account_id=accounts[0].id if len(accounts) == 1 else None,
        title=operation.name.replace("_", " ").capitalize(),
        summary=", ".join(account.name for account in accounts),
    )
    return action, content.freeze(action, reading, number=1)


@transaction.atomic
def _hold(caller: Caller, action: Action, revision: Revision) -> Action:
    """Asks once: the same read again gets the action that already waits."""
    waiting = Action.objects.filter(agent=caller.agent, status=Status.PENDING, expires_at__gt=timezone.now())
    if earlier := waiting.filter(revisions__fingerprint=revision.fingerprint).first():
        return earlier
    action.save(force_insert=True)
    revision.save()
    states.log(action, "proposed", by=caller)
    proposals.check_room(caller)
    return action


def _check_grant(caller: Caller, token: str, asked: Revision) -> None:
    refusal = Refusal(
        "forbidden",
        "The grantToken has run out, or is for another agent, operation or set of arguments.",
        "Repeat the approved call exactly, or call without grantToken to ask anew.",
    )
    try:
        action_id = Signer(salt=reports.GRANT_SIGNER_SALT).unsign(token)
    except BadSignature:
        raise refusal from None
    granted = Action.objects.filter(
        id=action_id,
        agent=caller.agent,
        status=Status.SUCCEEDED,
        changed_at__gt=timezone.now() - reports.GRANT_LIFETIME,
        revisions__fingerprint=asked.fingerprint,
    )
    if not granted.exists():
        raise refusal


def _named_ids(arguments: ReadArguments) -> list[str]:
    """The items that a read asked for by id."""
    ids: list[Any] = []
    for name, value in arguments:
        if value and name != "account_id" and name.endswith(("_id", "_ids")):
            ids += value if isinstance(value, list) else [value]
    return [str(item_id)[:200] for item_id in ids]
