"""The one path that every call takes, whatever it arrived by."""

import logging
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils.module_loading import import_string
from pydantic_core import to_json

from ironbrain.accounts.access import Caller, access_accounts
from ironbrain.catalog import bodies, idempotency, ratelimit
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.fitting import MAX_RESULT_CHARS
from ironbrain.catalog.registry import OPERATIONS, Effect, Operation
from ironbrain.catalog.schemas import Arguments, Result
from ironbrain.catalog.validation import validate
from ironbrain.events.log import record

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    result: Result
    data: dict[str, Any]
    text: str


def is_offered(caller: Caller, operation: Operation) -> bool:
    needs_account = operation.account_kind and not operation.always_listed
    if needs_account and not caller.accounts_of(operation.account_kind, operation.feature):
        return False
    return not _objection(caller, operation) and (operation.listed is None or operation.listed(caller))


def offered_tools(caller: Caller) -> list[Operation]:
    return [operation for operation in OPERATIONS.values() if operation.over_mcp and is_offered(caller, operation)]


def perform(caller: Caller, operation: Operation, given: dict[str, Any], *, may_hold: bool = True) -> Answer:
    """Raises nothing but a Refusal."""
    ratelimit.spend(caller)
    try:
        if caller.is_paused:
            raise Refusal("paused", "A person has paused this agent.", "Stop, and tell your user.")
        if objection := _objection(caller, operation):
            raise objection
        if operation.takes_attachments:
            bodies.check_size_without_attachments(given)
        arguments = validate(operation.input, given)
        return _bounded(_run(caller, operation, arguments, may_hold))
    except Refusal as refusal:
        record("call.refused", by=caller, operation=operation.name, code=refusal.code)
        raise
    except Exception:
        logger.exception("%s failed", operation.name)
        raise Refusal("internal_error", "Ironbrain failed unexpectedly.", "The server's log has the cause.") from None


def peek(caller: Caller, name: str, given: dict[str, Any]) -> dict[str, Any] | None:
    """A read's result if it needs no approval, for completions; it never puts anything in the Outbox."""
    try:
        return perform(caller, OPERATIONS[name], given, may_hold=False).data
    except Refusal:
        return None


def _objection(caller: Caller, operation: Operation) -> Refusal | None:
    if caller.agent is None and not operation.in_person:
        return Refusal("forbidden", f"{operation.name} needs a bearer token.")
    if operation.scope and not caller.has_scope(operation.scope):
        return Refusal(
            "forbidden",
            f"{operation.name} needs the scope {operation.scope}, which this agent lacks.",
            "Only your user can grant it.",
        )
    try:
        caller.require(operation.permission)
    except Refusal as refusal:
        return refusal
    return operation.check(caller) if operation.check else None


def _run(caller: Caller, operation: Operation, arguments: Arguments, may_hold: bool) -> Result:
    if operation.effect is not Effect.READS:
        return _write(caller, operation, arguments)
    if operation.is_gated:
        gated: Result = import_string(settings.CATALOG_GATE)(caller, operation, arguments, may_hold=may_hold)
        return gated
    return operation.run(caller, arguments)


def _write(caller: Caller, operation: Operation, arguments: Arguments) -> Result:
    key = idempotency.Key.of(caller, operation, arguments)
    if key and (earlier := key.replay()):
        return earlier
    try:
        if operation.account_kind:
            access_accounts(caller, operation.account_kind, feature=operation.feature)
        prepared = operation.prepare(caller, arguments) if operation.prepare else arguments
        with transaction.atomic():
            result = operation.run(caller, prepared)
            if key:
                key.remember(result)
    except (IntegrityError, Refusal):
        # A parallel request with the same key may have won.
        if key and (earlier := key.replay()):
            return earlier
        raise
    return operation.finish(caller, result) if operation.finish else result


def _bounded(result: Result) -> Answer:
    data = result.as_json()
    text = to_json(data).decode()
    if len(text) > MAX_RESULT_CHARS:
        raise Refusal(
            "too_large",
            f"The result would exceed the limit of {MAX_RESULT_CHARS:,} characters.",
            "Ask for less at a time.",
        )
    return Answer(result, data, text)
