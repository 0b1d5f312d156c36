"""Celery finds this module by its name, and so learns of the crews."""

from datetime import datetime
from typing import Any

from django.dispatch import receiver

from ironbrain.server.signals import forget_before

from .agents import working  # noqa: F401
from .models import Email, Run
from .stream import watching  # noqa: F401


@receiver(forget_before)
def forget_old_mail(cutoff: datetime, **_: Any) -> None:
    Run.objects.filter(finished_at__lt=cutoff).delete()
    Email.objects.filter(created_at__lt=cutoff, runs=None).delete()
