from django.db import models
from django.utils import timezone

from ironbrain.accounts.models import Agent


class IdempotencyKey(models.Model):
    """Holds the id of a write's result and not the result, so that a replay shows only what may be seen by then."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=255)
    request_hash = models.CharField(max_length=64)
    result_id = models.UUIDField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["agent", "key"], name="one_use_per_key"),)

    def __str__(self) -> str:
        return str(self.result_id)
