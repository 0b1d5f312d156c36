from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import ConnectedAccount

from .modules import offered_modules

KIND = "iserv"
SCHOOL_ZONE = ZoneInfo("Europe/Berlin")


class IServAccount(ConnectedAccount):
    """A login at a school. `secret` is its password, and `features` are the modules that agents are offered."""

    origin = models.URLField(_("school"), max_length=300)
    username = models.CharField(_("account"), max_length=100)
    sealed_session = models.TextField(blank=True, editable=False)
    session_at = models.DateTimeField(_("session renewed"), null=True, blank=True)

    display_name = models.CharField(max_length=200, blank=True)
    address = models.CharField(_("email address"), max_length=400, blank=True)
    segments = models.JSONField(default=list, help_text="What the dashboard links to below /iserv/. Empty: unknown.")
    plan_url = models.URLField(max_length=500, blank=True, help_text="A substitution plan outside the timetable.")
    checked_at = models.DateTimeField(null=True, blank=True, help_text="Emptied by a failure or a new login.")

    class Meta:
        verbose_name = "IServ account"

    def save(self, **options: Any) -> None:
        self.kind, self.features = KIND, offered_modules(self.segments)
        super().save(**options)

    @property
    def host(self) -> str:
        return self.origin.removeprefix("https://")

    @property
    def page_url(self) -> str:
        return settings.PUBLIC_URL + reverse("iserv-account", args=[self.id])
