"""The Celery workers. Each queue has a process of its own, so that a sync never holds up an approved action."""

import os
import signal
import warnings
from dataclasses import dataclass
from typing import Any

import django
from celery.apps.worker import Worker
from celery.beat import EmbeddedService
from celery.exceptions import SecurityWarning
from celery.signals import task_prerun
from celery.worker import state
from django.db import close_old_connections

from ironbrain.celery import app

TASKS_PER_CONNECTION = 1000


@dataclass(frozen=True)
class Queue:
    name: str
    threads: int
    grace_seconds: float  # how long running tasks get to finish at shutdown
    runs_schedule: bool = False


# An action that is cut off may end as unknown, while a sync only resumes.
QUEUES = (
    Queue("actions", threads=8, grace_seconds=60),
    Queue("background", threads=4, grace_seconds=5, runs_schedule=True),
)


class SupervisedWorker(Worker):  # type: ignore[misc]
    def install_platform_tweaks(self, worker: Any) -> None:
        """Stops when `serve` says so. Celery's own handlers would take a second signal as the order to abort."""
        signal.signal(signal.SIGTERM, lambda *_: setattr(state, "should_stop", 0))


def _keep_database_connections() -> None:
    """Celery would connect anew for each task, which on PostgreSQL takes longer than most actions."""
    app.conf["CELERY_DB_REUSE_MAX"] = TASKS_PER_CONNECTION
    task_prerun.connect(close_old_connections)  # As before a request: one that has broken is replaced.


def work(queue: Queue) -> None:
    django.setup()
    _keep_database_connections()
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # The checks would load every view.
    warnings.simplefilter("ignore", SecurityWarning)  # Under root, it recommends an option that `serve` lacks.
    worker = SupervisedWorker(
        app=app,
        hostname=f"{queue.name}@%h",
        queues=[queue.name],
        pool_cls="threads",
        concurrency=queue.threads,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    if queue.runs_schedule:
        EmbeddedService(app, thread=True).start()
    worker.start()
