import os
from collections.abc import Callable
from typing import Any

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ironbrain.settings")

app = Celery("ironbrain")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def every(seconds: float, *, queue: str = "background") -> Callable[[Callable[[], None]], Any]:
    """Declares a periodic task. A run that is still queued when the next one is due is dropped."""

    def declare(function: Callable[[], None]) -> Any:
        task = app.task(function)
        app.add_periodic_task(seconds, task.s(), name=task.name, queue=queue, expires=seconds)
        return task

    return declare
