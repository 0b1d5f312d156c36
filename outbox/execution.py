"""Carrying out approved actions. The row is the truth: a task only says which one to look at."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db import DatabaseError, connections, transaction
from django.db.models import DateTimeField, Q, UUIDField
from django.utils import timezone
from django.utils.translation import gettext_noop

from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared
from outbox import attempts, content, states, warnings
from outbox.attempts import Attempt, Outcome
from outbox.clearance import Clearance
from outbox.inspection import recipients
from outbox.kinds import KINDS
from outbox.models import Action, Status
from outbox.output import keep_output
from outbox.text import without_nul

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=60)
FIRST_RETRY = timedelta(seconds=30)
LONGEST_RETRY = timedelta(hours=1)
PASSING_FAULTS = ("connection_failed", "auth_failed")
SWEEP_BATCH = 500

_due_action = Prepared(
    lambda id, now: Action.objects.filter(_is_due(now), id=id).select_related(
        "account", "organization", "agent__membership", "agent__person"
    ),
    id=UUIDField(),
    now=DateTimeField(),
)


def run(action_id: str) -> None:
    action = _due_action.first(id=action_id, now=timezone.now())
    if action is None:
        return
    clearance = Clearance(action)
    with contextlib.suppress(states.Overtaken):
        if reason := clearance.reason_to_ask_again():
            _ask_again(action, reason, approvers=clearance.setting.approvers, ruling=clearance.setting.as_ruling())
            return
        states.move(action, Status.RUNNING, attempts=action.attempts + 1, lease_until=timezone.now() + LEASE)
        with _lease_renewed(action):
            outcome = _attempt(clearance)
        if outcome:
            _conclude(action, outcome)
        if action.status == Status.SUCCEEDED and clearance.kind.reaches_others:
            recipients.remember(action, clearance.revision)


def sweep() -> None:
    """Expires what nobody decided, recovers from dead workers, and queues what is due or the broker lost."""
    now = timezone.now()
    for action in Action.objects.filter(status=Status.PENDING, expires_at__lte=now)[:SWEEP_BATCH]:
        with contextlib.suppress(states.Overtaken):
            states.move(action, Status.EXPIRED)
    abandoned = Action.objects.filter(status=Status.RUNNING, lease_until__lt=now)
    for action_id in list(abandoned.values_list("id", flat=True)):
        with transaction.atomic():
            # Read under the lock: a worker that is only slow may be passing its point of no return.
            for action in abandoned.filter(id=action_id).select_for_update(no_key=True):
                _conclude(
                    action,
                    _after_fault(action, Refusal("connection_failed", gettext_noop("The worker stopped midway."))),
                )
    for action in Action.objects.filter(_is_due(now), requeue_at__lte=now).only("id")[:SWEEP_BATCH]:
        Action.objects.filter(id=action.id, requeue_at__lte=now).update(requeue_at=now + states.REQUEUE_AFTER)
        states.hand_to_worker(action)


def _is_due(now: datetime) -> Q:
    """While an account's login is broken or an agent is paused, their actions wait until they run out of time."""
    regardless = [kind.name for kind in KINDS.values() if kind.runs_despite_problem]
    working = Q(account=None) | Q(account__problem="") | Q(kind__in=regardless)
    paused = Q(agent__paused=True) | Q(agent__membership__agents_paused=True) | Q(organization__agents_paused=True)
    unblocked = working & (Q(agent=None) | ~paused)
    return Q(unblocked | Q(expires_at__lte=now), status=Status.APPROVED, not_before__lte=now)


def _ask_again(action: Action, reason: str, **fields: Any) -> None:
    states.reopen(action, "asked_again", asked_because=reason, **fields)


def _attempt(clearance: Clearance) -> Outcome | None:
    """None if the action went back to its approvers."""
    action, kind = clearance.action, clearance.kind
    try:
        clearance.check()
        frozen = content.thaw(action, clearance.revision)
        news = [] if action.progress else warnings.stored(kind.recheck(action, frozen))
        if unseen := [warning for warning in news if warning not in action.warnings]:
            _ask_again(action, gettext_noop("Something has happened since."), warnings=action.warnings + unseen)
            return None
        return kind.execute(Attempt(action, frozen))
    except states.Overtaken:
        raise
    except Refusal as refusal:
        return _after_fault(action, refusal)
    except DatabaseError:
        logger.exception("The database failed during action %s", action.id)
        return _after_fault(action, Refusal("connection_failed", gettext_noop("Ironbrain's database failed midway.")))
    except Exception:
        logger.exception("Action %s failed", action.id)
        return _after_fault(action, Refusal("internal_error", gettext_noop("Ironbrain failed unexpectedly.")))


def _after_fault(action: Action, error: Refusal) -> Outcome:
    if action.may_have_happened:
        return attempts.unknown(error)
    return attempts.try_later(error) if error.code in PASSING_FAULTS else attempts.failed(error)


@transaction.atomic
def _conclude(action: Action, outcome: Outcome) -> None:
    status, event = outcome.status, ""
    fields: dict[str, Any] = {"result": outcome.result, "error": outcome.error and outcome.error.as_json()}
    if outcome.text or outcome.images:
        fields["output"] = keep_output(action, outcome.text, outcome.images)
    if outcome.items:
        fields["outcomes"] = [item.model_dump(exclude_defaults=True) for item in outcome.items]
    if status == Status.APPROVED and action.attempts >= attempts.MOST_ATTEMPTS:
        status = Status.FAILED
    elif status == Status.APPROVED:
        event = "postponed"
        fields["not_before"] = timezone.now() + min(FIRST_RETRY * 2 ** (action.attempts - 1), LONGEST_RETRY)
    may_have_happened = status == Status.UNKNOWN
    states.move(
        action, status, event=event, lease_until=None, may_have_happened=may_have_happened, **without_nul(fields)
    )
    if outcome.note:
        outcome.note()


@contextlib.contextmanager
def _lease_renewed(action: Action) -> Iterator[None]:
    """A short lease that is renewed finds a dead worker quickly, yet lets a slow server take its time."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 4):
            with contextlib.suppress(DatabaseError):
                attempts.leased(action).update(lease_until=timezone.now() + LEASE)
            connections.close_all()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()
