"""Carries a run out: hands the email over, and lets the model call tools until it is done or a cap is reached."""

from __future__ import annotations

import logging
import time
from contextlib import closing, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.db.models import DateTimeField
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic_core import to_json

from ironbrain.accounts.access import Caller
from ironbrain.catalog.calls import offered_tools
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.catalog.schemas import Result
from ironbrain.prepared import Prepared
from ironbrain.server.crews import Crew
from outbox import gate, reads, reports
from outbox.models import Status

from ..models import BuiltInAgent, Run
from ..stream import content
from . import prompts, runs, toolbox

if TYPE_CHECKING:
    from .conversation import Conversation

logger = logging.getLogger(__name__)

LANES = 4
MOST_FURTHER_LANES = 12
TURN = 10.0
LONGEST_ANSWER = 8192
MOST_CALLS_IN_A_STEP = 20
# Each tool's description costs tokens in every step, and these are of no use to an agent that nobody talks to.
LEFT_OUT = ("whoami", "list_pending_actions", "list_actions")
SUBMITTED = "It is in no mailbox, so no tool takes its id. To answer it, write a new email."


class Held(Exception):
    def __init__(self, action_id: UUID) -> None:
        self.action_id = action_id


def work_for(agent_id: UUID) -> None:
    deadline = time.monotonic() + TURN
    while time.monotonic() < deadline and (claimed := runs.claim(agent_id)):
        with suppress(runs.Lost):
            _attempt(*claimed)


def _attempt(run: Run, agent: BuiltInAgent) -> None:
    refusal = None
    try:
        _converse(run, agent)
    except Held as held:
        return runs.save_progress(run, status=Run.Status.WAITING, held_read=held.action_id)
    except Refusal as error:
        refusal = error
    except runs.Lost:
        raise
    except Exception:
        logger.exception("A run failed.")
        refusal = Refusal("internal_error", _("Ironbrain failed unexpectedly."), _("The server's log has the cause."))
    runs.conclude(run, refusal)


def _converse(run: Run, agent: BuiltInAgent) -> None:
    from .conversation import Conversation

    caller = toolbox.caller_of(run)
    instructions = prompts.instructions(
        caller, agent.prompts.get(version=run.prompt_version or agent.prompt_version).text
    )
    tools = [tool for tool in offered_tools(caller) if tool.name not in LEFT_OUT]
    with closing(Conversation(agent, instructions, tools, run.conversation)) as conversation:
        try:
            if not run.conversation:
                conversation.say(_hand_over(caller, run))
            while _step(run, agent, conversation):
                # Saved before the calls are made, so that a retry makes the very same, and finds their actions.
                runs.save_progress(run, conversation=conversation.saved())
        finally:
            run.conversation = conversation.saved()


def _step(run: Run, agent: BuiltInAgent, conversation: Conversation) -> bool:
    """Answers the model's calls and asks it again. True if it has made further calls."""
    if calls := conversation.open_calls():
        if len(calls) > MOST_CALLS_IN_A_STEP:
            message = _("The model made more than %(most)s calls in one step.") % {"most": MOST_CALLS_IN_A_STEP}
            raise Refusal("step_cap", message)
        made = [toolbox.call(run, f"{run.steps}.{at}", call.tool_name, call.args) for at, call in enumerate(calls)]
        run.transcript[-1]["calls"] = [entry for _answer, entry in made]
        conversation.answer([answer for answer, _entry in made])
        toolbox.caller_of(run)
    reply = conversation.ask(min(_tokens_left(run, agent), LONGEST_ANSWER), heartbeat=lambda: runs.renew(run))
    run.steps += 1
    run.input_tokens += reply.input_tokens
    run.output_tokens += reply.output_tokens
    run.transcript.append({"text": toolbox.printable(reply.text), "calls": []})
    if reply.is_cut_off:
        raise Refusal("token_cap", _("The model's answer was cut off at the limit of tokens."))
    return bool(conversation.open_calls())


def _tokens_left(run: Run, agent: BuiltInAgent) -> int:
    if run.steps >= agent.max_steps:
        message = _("The cap of %(most)s steps in a run is reached.") % {"most": agent.max_steps}
        raise Refusal("step_cap", message, _("Raise it, if need be."))
    if (left := agent.max_tokens - run.input_tokens - run.output_tokens) <= 0:
        message = _("The cap of %(most)s tokens in a run is reached.") % {"most": agent.max_tokens}
        raise Refusal("token_cap", message, _("Raise it, if need be."))
    return left


def _hand_over(caller: Caller, run: Run) -> str:
    """The email, read through the gate. Working on the inbox stands in for the scope that would list it."""
    operation = OPERATIONS["get_email" if run.mail_id else "emails_get"]
    given = {"email_id": run.mail_id or run.email_id, "grant_token": _grant(caller, run)}
    arguments: Any = operation.input.model_validate(given)
    result = gate.guard_read(caller, operation, arguments, may_hold=True)
    if isinstance(result, reports.ActionReport):
        raise Held(result.id)
    return to_json(result.as_json() if run.mail_id else _as_submitted(caller, run, result)).decode()


def _as_submitted(caller: Caller, run: Run, result: Result) -> dict[str, Any]:
    assert run.email
    shown = {name: value for name, value in result.as_json().items() if not name.endswith(("id", "Id", "Ids", "Url"))}
    if any(file["type"] == "text/calendar" for file in shown["attachments"]):
        shown["invitation"] = content.invitations(caller, run.email)
        parties = [person["address"] for person in (shown["from"], *shown["to"], *shown["cc"])]
        reads.note_handed(caller, source="mail", item=str(run.email_id), text=shown["invitation"], parties=parties)
    return shown | {"note": SUBMITTED}


def _grant(caller: Caller, run: Run) -> str | None:
    if run.held_read is None:
        return None
    if run.held_read.status != Status.SUCCEEDED:
        raise Refusal("denied_by_policy", _("Nobody allowed the agent to read this email."))
    return reports.report(caller, run.held_read).grant_token


_agents_with_work = Prepared(lambda now: runs.due(now).values_list("agent", flat=True).distinct(), now=DateTimeField())


def lanes() -> list[tuple[UUID, int]]:
    """Each agent has lanes of its own, and all but the first are rationed, so that slow models hold up no other."""
    agent_ids, busy = _agents_with_work(now=timezone.now()), crew.busy.copy()
    further = [(agent_id, lane) for lane in range(1, LANES) for agent_id in agent_ids if (agent_id, lane) not in busy]
    room = MOST_FURTHER_LANES - sum(lane > 0 for _agent_id, lane in busy)
    return [*((agent_id, 0) for agent_id in agent_ids), *further[:room]]


def _load_libraries() -> None:
    """So that the first email does not wait for them."""
    import_module(f"{__package__}.conversation")
    for provider in set(BuiltInAgent.objects.values_list("provider", flat=True)):
        import_module(f"pydantic_ai.models.{provider}")


crew: Crew[tuple[UUID, int]] = Crew(
    is_needed=lambda: BuiltInAgent.objects.exists(),
    warm_up=_load_libraries,
    find_due=lanes,
    work=lambda lane: work_for(lane[0]),
    interval=0.5,
    most_threads=32,
)
runs.queued.connect(lambda **_signal: crew.wake(), weak=False)
