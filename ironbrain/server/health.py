"""Whether approved actions get carried out. A beat passes through the schedule, the broker and an actions worker."""

from datetime import datetime, timedelta

from django.utils import timezone

from ironbrain.prepared import Prepared
from ironbrain.server.models import Installation

BEAT_SECONDS = 10
LONGEST_SILENCE = timedelta(seconds=45)

_last_beat = Prepared(lambda: Installation.objects.values_list("worker_seen_at", flat=True))


def beat() -> None:
    Installation.objects.update(worker_seen_at=timezone.now())


def last_beat() -> datetime | None:
    return _last_beat.first()


def workers_answer() -> bool:
    seen = last_beat()
    return seen is not None and timezone.now() - seen < LONGEST_SILENCE
