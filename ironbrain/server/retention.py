"""Deleting what is older than the operator wants to keep."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ironbrain.events.models import Event
from ironbrain.server.signals import forget_before

BATCH = 500


def forget() -> None:
    cutoff = timezone.now() - timedelta(days=settings.RETENTION_DAYS) if settings.RETENTION_DAYS else None
    forget_before.send(None, cutoff=cutoff)
    if cutoff:
        delete_in_batches(Event.objects.filter(created_at__lt=cutoff))
    SessionStore.clear_expired()


def delete_in_batches(rows: QuerySet[Any]) -> None:
    """In short transactions, between which other writers get their turn."""
    while keys := list(rows.values_list("pk", flat=True)[:BATCH]):
        with transaction.atomic():
            rows.filter(pk__in=keys).delete()
