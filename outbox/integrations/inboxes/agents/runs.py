"""A run's way from the queue to its end. The row is the truth, and a worker holds it by a lease."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Membership
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from ironbrain.server.crews import call_crews
from outbox.models import Status

from ..access import require_may_start
from ..models import BuiltInAgent, Email, Run

LEASE = timedelta(seconds=60)
FIRST_RETRY = timedelta(seconds=30)
MOST_FAILURES = 7
PASSING_FAULTS = ("connection_failed", "rate_limited")
PROGRESS = ("conversation", "transcript", "steps", "input_tokens", "output_tokens")

queued = Signal()


class Lost(Exception):
    """The run was stopped, or another worker has taken it over."""


def queue(membership: Membership, agents: Sequence[Agent], emails: Sequence[Email]) -> list[Run]:
    new = [Run(membership=membership, agent=agent, email=e, mail_id=e.mail_id) for e in emails for agent in agents]
    transaction.on_commit(lambda: queued.send(Run))
    return Run.objects.bulk_create(new)


def queue_trial(caller: Caller, agent: Agent, email: Email | None, mail_id: str) -> Run:
    require_may_start(caller, [agent])
    call_crews()
    return Run.objects.create(membership=caller.membership, agent=agent, email=email, mail_id=mail_id, is_trial=True)


def due(now: datetime | Any) -> QuerySet[Run]:
    """The runs of an agent that is paused or switched off wait for it."""
    timed = Q(status__in=[Run.Status.QUEUED, Run.Status.RUNNING], due_at__lte=now)
    answered = Q(status=Run.Status.WAITING) & ~Q(held_read__status=Status.PENDING)
    unpaused = Q(agent__paused=False, membership__agents_paused=False, membership__organization__agents_paused=False)
    return Run.objects.filter(timed | answered, unpaused, Q(is_trial=True) | Q(agent__built_in__enabled=True))


def claim(agent_id: UUID) -> tuple[Run, BuiltInAgent] | None:
    """The agent's next run, started. Its row is locked meanwhile, which makes the daily cap exact."""
    waiting = due(timezone.now()).filter(agent=agent_id)
    while waiting.exists():
        with transaction.atomic():
            agent = BuiltInAgent.objects.select_for_update(no_key=True).filter(id=agent_id).first()
            if agent is None or (run := waiting.order_by("due_at").first()) is None:
                return None
            if objection := _objection(run, agent):
                stop(Run.objects.filter(id=run.id), objection)
            elif _start(run, agent):
                return run, agent
    return None


def _objection(run: Run, agent: BuiltInAgent) -> Refusal | None:
    if not agent.agent.is_live:
        return Refusal("forbidden", _("The agent has lost its access."))
    if run.status == Run.Status.RUNNING and run.failures + 1 >= MOST_FAILURES:
        return Refusal("internal_error", _("The worker ended in the middle of this run, again and again."))
    today = Run.objects.filter(agent=agent.id, started_at__gt=timezone.now() - timedelta(days=1))
    if run.started_at is None and today.count() >= agent.max_runs_per_day:
        message = _("The agent's cap of %(most)s runs in a day is reached.") % {"most": agent.max_runs_per_day}
        return Refusal("daily_cap", message, _("Raise the cap, or reprocess the email later."))
    return None


def _start(run: Run, agent: BuiltInAgent) -> bool:
    caller, now, is_first = Caller.of(agent.agent), timezone.now(), run.started_at is None
    readable = {str(account.id) for account in caller.accounts if caller.has_scope(account.kind)}
    fields = {
        "status": Run.Status.RUNNING,
        "attempts": run.attempts + 1,
        "failures": run.failures + (run.status == Run.Status.RUNNING),
        "due_at": now + LEASE,
        "started_at": run.started_at or now,
        "prompt_version": run.prompt_version or agent.prompt_version,
        "scopes": sorted({*run.scopes, *agent.scopes}),
        "account_ids": sorted({*run.account_ids, *readable}),
    }
    if run.email_id and not run.is_trial:
        Email.objects.filter(id=run.email_id, runs__status__in=Run.OPEN).update(status=Email.Status.PROCESSING)
    if not Run.objects.filter(id=run.id, status=run.status).update(**fields):
        return False
    vars(run).update(fields)
    if is_first:
        _log(run, "run.started", run.id)
    return True


def held(run: Run) -> QuerySet[Run]:
    """The run's row, as long as this attempt still holds it."""
    return Run.objects.filter(id=run.id, status=Run.Status.RUNNING, attempts=run.attempts)


def renew(run: Run, **fields: Any) -> None:
    if not held(run).update(**{"due_at": timezone.now() + LEASE} | fields):
        raise Lost


def save_progress(run: Run, **fields: Any) -> None:
    renew(run, **{name: getattr(run, name) for name in PROGRESS} | fields)


@transaction.atomic
def conclude(run: Run, refusal: Refusal | None) -> None:
    error = refusal and refusal.as_json()
    if refusal and refusal.code == "paused":
        return save_progress(run, status=Run.Status.QUEUED, due_at=timezone.now())
    if refusal and refusal.code in PASSING_FAULTS and not run.is_trial and run.failures + 1 < MOST_FAILURES:
        again_at = timezone.now() + FIRST_RETRY * 2**run.failures
        return save_progress(run, status=Run.Status.QUEUED, failures=run.failures + 1, due_at=again_at, error=error)
    _lock_email(run)
    save_progress(run, **_ending(refusal))
    _announce(run, refusal)


@transaction.atomic
def stop(chosen: QuerySet[Run], refusal: Refusal) -> None:
    """Fails those that are open. A worker notices before its next proposal."""
    for run in list(chosen.filter(status__in=Run.OPEN).select_related("membership").defer("conversation")):
        _lock_email(run)
        if Run.objects.filter(id=run.id, status__in=Run.OPEN).update(**_ending(refusal)):
            _announce(run, refusal)


def _ending(refusal: Refusal | None) -> dict[str, Any]:
    status = Run.Status.FAILED if refusal else Run.Status.SUCCEEDED
    return {"status": status, "error": refusal and refusal.as_json(), "finished_at": timezone.now(), "conversation": ""}


def _lock_email(run: Run) -> None:
    """So that of two runs that end together, the second sees the first."""
    if run.email_id:
        list(Email.objects.select_for_update(no_key=True).filter(id=run.email_id).values_list("id"))


def _announce(run: Run, refusal: Refusal | None) -> None:
    status = _settle_email(run.email_id) if run.email_id and not run.is_trial else None
    _log(run, "run.failed" if refusal else "run.succeeded", run.id, **({"code": refusal.code} if refusal else {}))
    if status:
        _log(run, f"email.{status}", run.email_id)


def _settle_email(email_id: UUID) -> str | None:
    """Once no run is open, the email has failed if any agent's latest run has."""
    history = Run.objects.filter(email=email_id, is_trial=False).order_by("created_at")
    latest = set(dict(history.values_list("agent", "status")).values())
    if latest & set(Run.OPEN):
        return None
    status = Email.Status.FAILED if Run.Status.FAILED in latest else Email.Status.PROCESSED
    Email.objects.filter(id=email_id).update(status=status)
    return status.value


def _log(run: Run, type: str, subject: UUID | None, **data: Any) -> None:
    ids = {"runId": run.id, "agentId": run.agent_id, "emailId": run.email_id}
    data |= {name: str(value) for name, value in ids.items() if value and value != subject}
    member = run.membership
    record(type, by=member.organization_id, subject=subject, concerns=member.person_id, trial=run.is_trial, **data)
