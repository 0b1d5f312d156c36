"""Built-in agents and their runs."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Agent
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS
from ironbrain.catalog.validation import validate
from outbox.managed.pages import FamilyPages, filter_form, filters_of, show

from ..access import may_read_transcript, readable_inboxes
from ..agents import operations
from ..agents.family import AGENTS
from ..agents.prompts import STARTERS
from ..models import BuiltInAgent, Run
from ..stream import content
from ..stream.operations import EmailFilters, emails_list

OFFERED_FOR_TRIAL = 15
ACCOUNTS_FOR_TRIAL = 3


def run_rows(caller: Caller, filters: operations.RunFilters | None = None, **conditions: Any) -> dict[str, Any]:
    page = operations.runs_list(caller, filters or operations.RunFilters(limit=10, **conditions))
    runs = Run.objects.select_related("agent", "email").defer("conversation", "transcript")
    rows = runs.in_bulk([item.id for item in page.items])
    subjects = _subjects(caller, list(rows.values()))
    return {"page": page, "runs": [(item, rows[item.id].agent, subjects.get(item.id)) for item in page.items]}


def _subjects(caller: Caller, runs: list[Run]) -> dict[UUID, str]:
    indexed = content.indexed(caller, [run.mail_id for run in runs if run.mail_id])
    submitted = content.contents(caller, [run.email for run in runs if run.email and not run.mail_id])
    said = {run.id: indexed.get(run.mail_id) or (run.email_id and submitted.get(run.email_id)) for run in runs}
    return {run_id: parsed.subject for run_id, parsed in said.items() if parsed}


def _details(request: HttpRequest, caller: Caller, agent: BuiltInAgent) -> dict[str, Any]:
    return run_rows(caller, agent_id=agent.id) | {"prompts": agent.prompts.order_by("-version")[1:21]}


def _starting_values(request: HttpRequest, caller: Caller) -> dict[str, Any]:
    inbox_ids = [str(key) for key in readable_inboxes(caller).values_list("id", flat=True)]
    values = {"scopes": ["mail"], "inbox_ids": inbox_ids if len(inbox_ids) == 1 else []}
    if starter := STARTERS.get(request.GET.get("starter", "")):
        return values | {"name": starter.label, "prompt": starter.prompt, "scopes": starter.scopes}
    return values


agents = FamilyPages(AGENTS, "inboxes/agents", _details, _starting_values, listed_with={"starters": STARTERS})


@member_page
def trial(request: HttpRequest, caller: Caller, row_id: UUID) -> HttpResponse:
    agent = AGENTS.access(caller, row_id)
    if request.method == "POST":
        with refusal_shown(request):
            arguments = validate(operations.Start, {"agent_id": agent.id, "email_id": request.POST.get("email")})
            return redirect("inbox-run", operations.runs_create(caller, arguments).id)
    taken_in = emails_list(caller, EmailFilters(limit=OFFERED_FOR_TRIAL)).items
    emails = [*(email for email in taken_in if not email.mail_id), *_latest_mail(caller, agent)]
    return show(request, caller, "inboxes/agents/trial.html", {"row": agent, "emails": emails})


def _latest_mail(caller: Caller, agent: BuiltInAgent) -> list[Any]:
    """Of a few accounts, since each one's server is asked. Those that its inboxes watch come first."""
    watched = {inbox.account_id for inbox in agent.inboxes.all()}
    ids = [account.id for account in caller.accounts_of("mail", "imap")]
    usable = [key for key in ids if not agent.account_ids or str(key) in agent.account_ids]
    asked = sorted(usable, key=lambda key: key not in watched)[:ACCOUNTS_FOR_TRIAL]
    listing = OPERATIONS["list_emails"]
    with suppress(Refusal):
        if asked:
            page: Any = listing.run(caller.limited_to(asked), validate(listing.input, {"limit": OFFERED_FOR_TRIAL}))
            return list(page.items)
    return []


@member_page
def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    built_in = Agent.objects.filter(membership=caller.membership, kind=Agent.Kind.BUILT_IN).order_by("name")
    filters = filter_form(
        request,
        dated=True,
        agent_id=(_("All agents"), dict(built_in.values_list("id", "name"))),
        status=(_("Any status"), dict(Run.Status.choices)),
    )
    rows = run_rows(caller, filters_of(request, operations.RunFilters))
    return show(request, caller, "inboxes/runs/list.html", rows | {"filters": filters})


@member_page
def detail(request: HttpRequest, caller: Caller, run_id: UUID) -> HttpResponse:
    run = operations.access_run(caller, run_id)
    agent = AGENTS.visible(caller).filter(id=run.agent_id).first()
    context = {
        "run": run,
        "subject": _subjects(caller, [run]).get(run.id),
        "is_open": run.status in Run.OPEN,
        "readable": may_read_transcript(caller, run),
        "has_agent": agent is not None,
        "is_paused": Caller(caller.membership, run.agent).is_paused or not (run.is_trial or (agent and agent.enabled)),
    }
    return show(request, caller, "inboxes/runs/detail.html", context)
