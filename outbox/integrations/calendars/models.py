from datetime import UTC, datetime
from typing import Any
from uuid import UUID, uuid4, uuid5

from django.db import models
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import ConnectedAccount, Record

KIND = "calendar"
BEGINNING = datetime(1, 1, 2, tzinfo=UTC)


class CalendarAccount(ConnectedAccount):
    """A CalDAV login, or a subscription. A subscription's address is a key to it, and is kept as the secret."""

    url = models.URLField(_("server address"), max_length=2000, help_text="Of a subscription, only the host.")
    username = models.CharField(_("user name"), max_length=254, blank=True, help_text="Empty: a subscription.")
    oauth = models.ForeignKey(
        "providers.Grant", models.RESTRICT, null=True, blank=True, related_name="calendar_accounts"
    )
    addresses = models.JSONField(default=list, help_text="The owner's, as meetings name them. The first invites.")
    sends_invitations = models.BooleanField(default=False, help_text="The server says that it schedules (RFC 6638).")

    def save(self, **options: Any) -> None:
        self.kind, self.features = KIND, [] if self.is_subscription else ["caldav"]
        super().save(**options)

    @property
    def is_subscription(self) -> bool:
        return not self.username


class Calendar(Record):
    account = models.ForeignKey(CalendarAccount, models.CASCADE, related_name="calendars")
    url = models.URLField(max_length=2000, blank=True)
    name = models.CharField(_("name"), max_length=254)
    writable = models.BooleanField(default=False)
    is_default = models.BooleanField(default=False)
    is_shown = models.BooleanField(default=True, help_text="Agents and the week view see it.")
    blocks_time = models.BooleanField(default=True, help_text="Its events count when looking for free time.")
    state = models.JSONField(default=dict, help_text="What the server is shown to ask what has changed.")
    version = models.UUIDField(default=uuid4, help_text="Changes with every change to its entries.")
    synced_at = models.DateTimeField(null=True, blank=True, help_text="When a change was last taken over in full.")

    class Meta:
        ordering = ("account__created_at", "created_at", "name")
        constraints = (models.UniqueConstraint(fields=["account", "url"], name="one_calendar_per_url"),)

    def __str__(self) -> str:
        return self.name


def entry_id(calendar_id: UUID, name: str) -> UUID:
    return uuid5(calendar_id, name)


class Entry(models.Model):
    """Our copy of one calendar object: an event, or a series with its changed occurrences."""

    id = models.UUIDField(primary_key=True)
    calendar = models.ForeignKey(Calendar, models.CASCADE, related_name="entries", db_index=False)
    name = models.TextField(help_text="The last part of its address on the server.")
    etag = models.TextField()
    uid = models.TextField()
    text = models.TextField()
    not_before = models.DateTimeField()
    not_after = models.DateTimeField()
    is_broken = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "entries"
        indexes = (models.Index(fields=["calendar", "not_after", "not_before"], name="entries_in_window"),)

    def __str__(self) -> str:
        return str(self.id)
