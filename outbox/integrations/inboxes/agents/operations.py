"""The tools for built-in agents and their runs."""

from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Prefetch
from django.utils.translation import gettext as _
from pydantic import Field

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.fitting import size, while_room
from ironbrain.catalog.registry import Effect, operation
from ironbrain.catalog.schemas import Arguments, Page, Result, Schema, Untrusted, WriteArguments
from outbox.integrations.mail.index import lookup
from outbox.listing import Filters, local, narrowed, one, paged
from outbox.managed.tools import declare_family
from outbox.models import Status

from ..access import may_read_transcript, visible_runs
from ..models import Run, RunAction
from ..stream import content, intake
from ..stream.operations import access_email
from . import runs
from .family import AGENTS

ROOM_FOR_TRANSCRIPT = 30_000
WITHHELD = "You may not freely read all that this run could, so its transcript and its error's text are left out."


class RunFilters(Filters):
    agent_id: UUID | None = None
    inbox_id: UUID | None = None
    email_id: UUID | None = None
    action_id: UUID | None = Field(None, description="The run that proposed this action")
    status: Run.Status | None = None
    trial: bool | None = None


class OneRun(Arguments):
    run_id: UUID
    from_step: int = Field(1, ge=1, description="nextStep, to read on")


class Start(WriteArguments):
    agent_id: UUID
    email_id: str = Field(max_length=60, description="From emails_list or, for a trial, from list_emails too")
    trial: bool = Field(True, description="It proposes nothing; the transcript shows what it would have")


class Proposed(Schema):
    id: UUID
    kind: str
    status: Status
    review_url: str


class RunShown(Result):
    id: UUID
    agent_id: UUID
    email_id: UUID | None = None
    status: Run.Status
    trial: bool
    prompt_version: int | None = None
    steps: int
    input_tokens: int
    output_tokens: int
    attempts: int
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    duration_seconds: float | None = None
    error: dict[str, Any] | None = None
    actions: list[Proposed]
    page_url: str


class RunPage(Page[RunShown]):
    pass


class WholeRun(RunShown, Untrusted):
    transcript: list[dict[str, Any]] | None = None
    next_step: int | None = None
    hint: str | None = None


declare_family(AGENTS)


def _with_actions(caller: Caller) -> Any:
    links = RunAction.objects.select_related("action").order_by("action__created_at")
    return visible_runs(caller).prefetch_related(Prefetch("links", links))


def access_run(caller: Caller, run_id: UUID) -> Run:
    run: Run = one(_with_actions(caller), run_id, "runs_list")
    return run


def _fields(caller: Caller, run: Run) -> dict[str, Any]:
    copied = ("id", "agent_id", "email_id", "status", "prompt_version", "steps", "input_tokens", "output_tokens")
    return {
        **{name: getattr(run, name) for name in (*copied, "attempts")},
        **{name: local(caller, getattr(run, name)) for name in ("created_at", "started_at", "finished_at")},
        "trial": run.is_trial,
        "duration_seconds": run.seconds,
        # A model's server may quote the mail in its complaint.
        "error": run.error and {"code": run.error["code"]},
        "actions": [Proposed.model_validate(link.action, from_attributes=True) for link in run.links.all()][:50],
        "page_url": settings.PUBLIC_URL + run.get_absolute_url(),
    }


@operation("GET inbox/runs", scope="inbox/runs")
def runs_list(caller: Caller, arguments: RunFilters) -> RunPage:
    """The runs of built-in agents, newest first. A run is one agent on one email."""
    lookups = {"agent_id": "agent", "inbox_id": "email__inbox", "email_id": "email", "action_id": "links__action"}
    rows = narrowed(
        caller, _with_actions(caller).defer("transcript"), arguments, status="status", trial="is_trial", **lookups
    )
    return RunPage(**paged(rows, arguments, lambda found: [RunShown(**_fields(caller, run)) for run in found]))


@operation("GET inbox/runs/{runId}", scope="inbox/runs")
def runs_get(caller: Caller, arguments: OneRun) -> WholeRun:
    """A run with its transcript: what the model said and called in each step."""
    run = access_run(caller, arguments.run_id)
    is_hidden = run.mail_id and not content.indexed(caller, [run.mail_id])
    if is_hidden or not may_read_transcript(caller, run):
        return WholeRun(**_fields(caller, run), hint=WITHHELD)
    rest = run.transcript[arguments.from_step - 1 :]
    steps = list(while_room(map(_fitting, rest), ROOM_FOR_TRANSCRIPT))
    next_step = arguments.from_step + len(steps) if len(steps) < len(rest) else None
    return WholeRun(**_fields(caller, run) | {"error": run.error}, transcript=steps, next_step=next_step)


def _fitting(step: dict[str, Any]) -> dict[str, Any]:
    if size(step) <= ROOM_FOR_TRANSCRIPT:
        return step
    calls = [{"tool": call["tool"]} for call in step["calls"]]
    return {"text": step["text"][:4000], "calls": calls, "note": "Shortened. The run's page has all of it."}


def _recall(caller: Caller, run_id: UUID) -> RunShown:
    return RunShown(**_fields(caller, access_run(caller, run_id)))


@operation(
    "POST inbox/runs", effect=Effect.WRITES, scope="inbox/runs:write", permission=Permission.REPROCESS, recall=_recall
)
def runs_create(caller: Caller, arguments: Start) -> RunShown:
    """Starts one built-in agent on a past email: as a trial, unless trial is false."""
    caller.require(Permission.REPROCESS)
    agent, typed, email = AGENTS.access(caller, arguments.agent_id), arguments.email_id.strip().lower(), None
    with suppress(ValueError):
        email = access_email(caller, UUID(typed))
    if email is None and not (arguments.trial and lookup.PUBLIC_ID.fullmatch(typed)):
        raise Refusal("not_found", _("There is nothing with this id."), "emails_list gives the current ids.")
    if arguments.trial or email is None:
        return _recall(caller, runs.queue_trial(caller, agent.agent, email, email.mail_id if email else typed).id)
    if not agent.enabled:
        raise Refusal("conflict", _("This agent is switched off."), _("Switch it on first."))
    return _recall(caller, intake.reprocess(caller, email, [agent.agent])[0].id)
