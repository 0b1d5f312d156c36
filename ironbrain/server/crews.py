"""Threads for work that waits on others for long, such as IDLE, a model or a webhook's receiver.

In Celery's pool such work would hold up the rest, and a queue of its own would cost every installation a process.
A crew lives in the background worker, and only while its feature is in use.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from celery.signals import worker_ready
from django.db import connections, transaction

from ironbrain.celery import app, every

logger = logging.getLogger(__name__)

JobT = TypeVar("JobT", bound=Hashable)
REST_AFTER_FAULT = 5.0
ASKS_IF_NEEDED_EVERY = 30.0
CREWS: list["Crew[Any]"] = []


@dataclass(kw_only=True, eq=False)
class Crew(Generic[JobT]):
    """Gives each due job a thread of its own. Other hosts may do the same job, so `work` claims its rows."""

    is_needed: Callable[[], bool]
    find_due: Callable[[], Iterable[JobT]]
    work: Callable[[JobT], None]
    interval: float
    most_threads: int | None = None
    warm_up: Callable[[], object] = lambda: None

    due: list[JobT] = field(default_factory=list)
    busy: set[JobT] = field(default_factory=set)
    _started: dict[JobT, float] = field(default_factory=dict)
    _woken: threading.Event = field(default_factory=threading.Event)
    _on_duty: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        CREWS.append(self)

    def start(self) -> None:
        if self.is_needed() and self._on_duty.acquire(blocking=False):
            threading.Thread(target=self._lead, daemon=True).start()
        self.wake()

    def wake(self) -> None:
        """Spares work that this process has just queued the wait for the next look."""
        self._woken.set()

    def _lead(self) -> None:
        try:
            self.warm_up()
            while self._shift():
                pass
        finally:
            self.due, self._started = [], {}
            connections.close_all()
            self._on_duty.release()

    def _shift(self) -> bool:
        try:
            until = time.monotonic() + ASKS_IF_NEEDED_EVERY
            while time.monotonic() < until:
                self._woken.clear()
                self._hand_out()
                self._woken.wait(self.interval)
            return self.is_needed()
        except Exception:
            _recover()
            return True

    def _hand_out(self) -> None:
        self.due = list(self.find_due())
        # Where threads are short, the job that has waited longest comes first.
        waiting = sorted(set(self.due) - self.busy, key=lambda job: self._started.get(job, 0))
        for job in waiting[: self.most_threads and self.most_threads - len(self.busy)]:
            self.busy.add(job)
            self._started[job] = time.monotonic()
            threading.Thread(target=self._do, args=[job], daemon=True).start()

    def _do(self, job: JobT) -> None:
        try:
            self.work(job)
        except Exception:
            _recover()
        finally:
            connections.close_all()
            self.busy.discard(job)


def _recover() -> None:
    logger.exception("Background work failed, and will be tried again.")
    connections.close_all()
    time.sleep(REST_AFTER_FAULT)


@every(60)
def start_crews() -> None:
    for crew in CREWS:
        crew.start()


def call_crews() -> None:
    """After a change that may make a crew needed. Robust, because the schedule makes up for a broker that is down."""
    transaction.on_commit(lambda: app.send_task(f"{__name__}.start_crews", ignore_result=True), robust=True)


@worker_ready.connect  # type: ignore[untyped-decorator]
def _resume(sender: Any, **_: Any) -> None:
    if sender.hostname.startswith("background@"):
        start_crews.delay()
