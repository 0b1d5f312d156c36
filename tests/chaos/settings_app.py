from datetime import timedelta

from django.apps import AppConfig


class Hurried(AppConfig):
    """Shortens the waits, and changes nothing else. On a busy machine a live worker now loses its lease too."""

    name = "tests.chaos"

    def ready(self):
        from outbox import execution, states

        execution.LEASE = timedelta(seconds=4)
        execution.FIRST_RETRY, execution.LONGEST_RETRY = timedelta(seconds=0.5), timedelta(seconds=3)
        states.REQUEUE_AFTER = timedelta(seconds=4)
