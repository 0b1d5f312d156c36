from django.db import models
from django.utils import timezone


class Installation(models.Model):
    """There is one row."""

    # Which keys the data was stored with.
    sealed_proof = models.TextField(editable=False)
    signature = models.CharField(max_length=64, editable=False)
    keys_changed_at = models.DateTimeField(default=timezone.now)

    worker_seen_at = models.DateTimeField(null=True)
    just_restored = models.BooleanField(default=False, help_text="Nothing may run until the apps have been told.")

    def __str__(self) -> str:
        return "This installation"
