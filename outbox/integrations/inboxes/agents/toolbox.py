"""A run's calls. They take the path that every call takes, as the built-in agent."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic_core import from_json, to_json

from ironbrain.accounts.access import Caller
from ironbrain.accounts.authentication import agents
from ironbrain.accounts.scopes import expand
from ironbrain.catalog import bodies
from ironbrain.catalog.calls import perform
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS, Effect, Operation
from ironbrain.catalog.schemas import Result
from outbox import reports
from outbox.models import OPEN_STATUSES, Action, Status
from outbox.proposals import Draft

from ..access import GRANTABLE
from ..models import Run, RunAction
from . import runs

STOPS_THE_RUN = ("paused", "rate_limited", "unauthenticated")
TRIAL = "This is a trial, so nothing was proposed. Go on as if it had been."
REPEATED = "You proposed this for this email before, so it was not proposed again. To change it, use replacesActionId."


class Pretended(Result):
    status: str = "trial"
    hint: str = TRIAL


def caller_of(run: Run) -> Caller:
    """Read anew for each step and call, so that pausing, switching off or narrowing the agent takes hold at once."""
    agent = agents().select_related("built_in").filter(id=run.agent_id, built_in__isnull=False).first()
    if agent is None:
        raise runs.Lost
    caller = Caller.of(agent)
    if caller.is_paused or not (agent.built_in.enabled or run.is_trial):
        raise Refusal("paused", _("A person has paused this agent."))
    # What it is granted in mid-run waits for the next, since the run's record says who may read its transcript.
    agent.scopes = sorted(expand(agent.scopes) & expand(run.scopes) & set(GRANTABLE))
    agent.account_ids = [str(account.id) for account in caller.accounts if str(account.id) in run.account_ids]
    return Caller.of(agent)


def call(run: Run, place: str, name: str, given: Any) -> tuple[str, dict[str, Any]]:
    """What the model is answered, and the transcript's entry, which holds nothing that was read."""
    runs.renew(run)  # A step's calls together can outlast the lease.
    caller = caller_of(run)
    entry: dict[str, Any] = {"tool": printable(name)[:100]}
    try:
        entry["arguments"] = arguments = _arguments(given)
        answer = _perform(caller, run, place, name, arguments)
    except Refusal as refusal:
        if refusal.code in STOPS_THE_RUN:
            raise
        return to_json({"error": refusal.as_json()}).decode(), entry | {"error": printable(refusal.message)}
    if isinstance(answer, reports.ActionReport):
        entry["actionId"] = str(answer.id)
    elif isinstance(answer, Pretended):
        entry["trial"] = True
    return to_json(answer.as_json()).decode(), entry


def printable(text: str) -> str:
    return text.replace("\0", "")


def _arguments(given: Any) -> dict[str, Any]:
    try:
        arguments = from_json(given or "{}", allow_inf_nan=False) if isinstance(given, str | None) else given
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        raise Refusal("invalid_arguments", _("The arguments are not a JSON object."))
    bodies.check_values(arguments)
    # Models reuse such keys from one email to the next, and a run needs none.
    return {name: value for name, value in arguments.items() if name not in ("idempotencyKey", "idempotency_key")}


def _perform(caller: Caller, run: Run, place: str, name: str, arguments: dict[str, Any]) -> Result:
    if (operation := OPERATIONS.get(name)) is None or not operation.over_mcp:
        raise Refusal("not_found", _("There is no such tool."))
    if operation.effect is not Effect.READS:
        if link := run.links.filter(call=place).first():
            return reports.recall(caller, link.action_id)
        operation = _in_trial(operation) if run.is_trial else _linked(operation, run, place)
    return perform(caller, operation, arguments, may_hold=not run.is_trial).result


def _proposes(operation: Operation) -> bool:
    return operation.output is reports.ActionReport and operation.prepare is not None


def _in_trial(operation: Operation) -> Operation:
    """A proposal is checked as usual, up to where it would be saved."""
    prepare = operation.prepare if _proposes(operation) else None
    return replace(operation, prepare=prepare, run=lambda caller, prepared: Pretended(), finish=None)


def _linked(operation: Operation, run: Run, place: str) -> Operation:
    return replace(operation, run=partial(_propose, operation, run, place)) if _proposes(operation) else operation


def _propose(operation: Operation, run: Run, place: str, caller: Caller, draft: Draft) -> Result:
    """Runs in the proposal's transaction."""
    if not runs.held(run).update(due_at=timezone.now() + runs.LEASE):
        raise Refusal("paused", _("This run was stopped."))
    if earlier := _standing_equal(run, draft):
        return reports.report(caller, earlier).model_copy(update={"hint": REPEATED})
    report = operation.run(caller, draft)
    RunAction.objects.create(run=run, call=place, action=draft.action)
    return report


def _standing_equal(run: Run, draft: Draft) -> Action | None:
    """What the agent has proposed for this email already. When it is reprocessed, a letter is worded anew."""
    action, revision = draft.action, draft.revision
    standing = Action.objects.filter(
        run_link__run__email=run.email_id, agent=run.agent_id, status__in=[*OPEN_STATUSES, Status.SUCCEEDED]
    )
    for earlier in standing.filter(kind=action.kind).select_related("run_link"):
        if earlier.id == action.replaces_id:
            continue
        first = earlier.revisions.get(number=1)
        recipients = revision.facts.get("recipients")
        same_people = recipients and first.facts.get("recipients") == recipients
        same_letter = same_people and earlier.subject_ids == action.subject_ids
        if first.fingerprint == revision.fingerprint or (same_letter and earlier.run_link.run_id != run.id):
            return earlier
    return None
