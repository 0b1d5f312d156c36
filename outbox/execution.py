"""Carrying out approved actions. The row is the truth: a task only says which one to look at."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, connections, transaction
from django.db.models import Q
from django.utils import timezone

from ironbrain.catalog.errors import Refusal
from outbox import attempts, content, states
from outbox.attempts import Attempt, Outcome
from outbox.clearance import check_clearance, reason_to_ask_again
from outbox.kinds import KINDS
from outbox.models import LIFETIME, Action, Revision, Status

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=60)
FIRST_RETRY = timedelta(seconds=30)
LONGEST_RETRY = timedelta(hours=1)
PASSING_FAULTS = ("connection_failed", "auth_failed")
SWEEP_BATCH = 500


def run(action_id: str) -> None:
    due = Action.objects.filter(_is_due(), id=action_id)
    action = due.select_related("account", "organization", "agent__membership", "agent__person").first()
    if action is None:
        return
    revision = action.current_revision()
    with contextlib.suppress(states.Overtaken):
        if reason := reason_to_ask_again(action, revision):
            _ask_again(action, revision, reason)
            return
        states.move(action, Status.RUNNING, attempts=action.attempts + 1, lease_until=timezone.now() + LEASE)
        with _lease_renewed(action):
            outcome = _attempt(action, revision)
        _conclude(action, outcome)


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
                _conclude(action, _after_fault(action, Refusal("connection_failed", "The worker stopped midway.")))
    for action in Action.objects.filter(_is_due(), requeue_at__lte=now).only("id")[:SWEEP_BATCH]:
        Action.objects.filter(id=action.id, requeue_at__lte=now).update(requeue_at=now + states.REQUEUE_AFTER)
        states.hand_to_worker(action)


def _is_due() -> Q:
    """While an account's login is broken its actions wait, until they run out of time."""
    now = timezone.now()
    unblocked = Q(account__problem="") | Q(account=None) | Q(expires_at__lte=now)
    return Q(unblocked, status=Status.APPROVED, not_before__lte=now)


@transaction.atomic
def _ask_again(action: Action, revision: Revision, reason: str) -> None:
    """The same content as a new revision, which no earlier approval covers."""
    revision.pk, revision.number, revision.editor = None, revision.number + 1, None
    fields = {"revision": revision.number, "asked_because": reason, "expires_at": timezone.now() + LIFETIME}
    states.move(action, Status.PENDING, event="asked_again", **fields)  # type: ignore[arg-type]
    revision.save()


def _attempt(action: Action, revision: Revision) -> Outcome:
    try:
        account = check_clearance(action, revision)
        return KINDS[action.kind].execute(Attempt(action, account, content.thaw(action, revision)))
    except states.Overtaken:
        raise
    except Refusal as refusal:
        return _after_fault(action, refusal)
    except DatabaseError:
        logger.exception("The database failed during action %s", action.id)
        return _after_fault(action, Refusal("connection_failed", "Ironbrain's database failed midway."))
    except Exception:
        logger.exception("Action %s failed", action.id)
        return _after_fault(action, Refusal("internal_error", "Ironbrain failed unexpectedly."))


def _after_fault(action: Action, error: Refusal) -> Outcome:
    if action.may_have_happened:
        return attempts.unknown(error)
    return attempts.try_later(error) if error.code in PASSING_FAULTS else attempts.failed(error)


def _conclude(action: Action, outcome: Outcome) -> None:
    status, event = outcome.status, ""
    fields: dict[str, Any] = {"result": outcome.result, "error": outcome.error and outcome.error.as_json()}
    if outcome.items:
        fields["outcomes"] = [item.model_dump(exclude_defaults=True) for item in outcome.items]
    if status == Status.APPROVED and action.attempts >= attempts.MOST_ATTEMPTS:
        status = Status.FAILED
    elif status == Status.APPROVED:
        event = "postponed"
        fields["not_before"] = timezone.now() + min(FIRST_RETRY * 2 ** (action.attempts - 1), LONGEST_RETRY)
    may_have_happened = status == Status.UNKNOWN
    states.move(action, status, event=event, lease_until=None, may_have_happened=may_have_happened, **fields)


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
