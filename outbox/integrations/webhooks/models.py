import base64
import secrets

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import Record
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.network.addresses import host_of
from outbox.managed.models import Managed


class Webhook(Managed):
    # Sealed, because many receivers put a key in it.
    sealed_url = models.TextField()
    events = models.JSONField(default=list, help_text="Types and groups such as action.*. Empty: all.")
    position = models.PositiveBigIntegerField(default=0, help_text="The last event that was looked at for it.")
    sealed_secret = models.TextField()
    sealed_old_secret = models.TextField(blank=True)
    old_secret_until = models.DateTimeField(null=True)
    failing_since = models.DateTimeField(null=True)

    @property
    def url(self) -> str:
        return self.sealed_url and unseal(self.sealed_url)

    @url.setter
    def url(self, value: str) -> None:
        if value != self.url:
            self.sealed_url = seal(value)

    @property
    def host(self) -> str:
        return host_of(self.url)

    @property
    def secret(self) -> str:
        """Empty if it was lost with a sealing key; a new one can then be made."""
        return self.sealed_secret and unseal(self.sealed_secret)

    @property
    def overlaps(self) -> bool:
        return bool(self.sealed_old_secret and self.old_secret_until and self.old_secret_until > timezone.now())

    def signing_secrets(self) -> list[str]:
        return [unseal(self.sealed_secret), *([unseal(self.sealed_old_secret)] if self.overlaps else [])]

    def make_secret(self) -> None:
        self.sealed_secret = seal("whsec_" + base64.b64encode(secrets.token_bytes(32)).decode())


class Delivery(Record):
    """One message for one webhook. Its id is the `webhook-id` of every attempt."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Waiting")
        SUCCEEDED = "succeeded", _("Delivered")
        FAILED = "failed", _("Failed")

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    type = models.CharField(max_length=40)
    payload = models.JSONField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    due_at = models.DateTimeField(default=timezone.now)
    failures = models.PositiveSmallIntegerField(default=0, help_text="Since it was made or replayed.")
    attempts = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = (
            models.Index(fields=["webhook", "-created_at", "-id"], name="delivery_log"),
            models.Index(fields=["webhook", "due_at"], condition=Q(status="pending"), name="delivery_due"),
        )

    def __str__(self) -> str:
        return f"{self.type} {self.id}"
