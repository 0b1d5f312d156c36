"""Keeps one account from taking all of a worker's threads, as it would while its server hangs.

Only an order of work is kept here. What a crash forgets is still approved, and the sweep queues it again.
"""

import threading
from collections import Counter, defaultdict
from uuid import UUID

from django.db.models import UUIDField

from ironbrain.prepared import Prepared
from outbox import execution, states
from outbox.models import Action

THREADS_PER_ACCOUNT = 3

_account_of = Prepared(lambda id: Action.objects.filter(id=id).values_list("account", flat=True), id=UUIDField())
_lock = threading.Lock()
_running: Counter[UUID | None] = Counter()
_waiting: defaultdict[UUID | None, dict[str, None]] = defaultdict(dict)


def run(action_id: str) -> None:
    """Carries the action out now, or hands it to the broker again when one of its account's has ended."""
    account_id = _account_of.first(id=action_id)
    if not _enter(account_id, action_id):
        return
    try:
        execution.run(action_id)
    finally:
        if following := _leave(account_id):
            states.hand_to_worker(Action(id=following))


def _enter(account_id: UUID | None, action_id: str) -> bool:
    with _lock:
        if _running[account_id] >= THREADS_PER_ACCOUNT:
            _waiting[account_id][action_id] = None
            return False
        _running[account_id] += 1
        return True


def _leave(account_id: UUID | None) -> str | None:
    """The action that has waited longest."""
    with _lock:
        _running[account_id] -= 1
        if following := next(iter(_waiting[account_id]), None):
            del _waiting[account_id][following]
        return following
