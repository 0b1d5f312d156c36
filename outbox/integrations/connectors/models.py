import hmac
import json
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import ConnectedAccount, Record
from ironbrain.accounts.providers.clients import ConsentEnded, Tokens
from ironbrain.accounts.providers.models import Consent
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.network.addresses import host_of

from .oauth.client import OAuthClient

KIND = "connectors"
CALL_KIND = "mcp_tool"
LONGEST_DESCRIPTION = 8000


class Connector(ConnectedAccount):
    """Another MCP server: at a URL, or a local program that the operator has configured."""

    class Auth(models.TextChoices):
        NONE = "none", _("No sign-in")
        TOKEN = "token", _("Token")
        OAUTH = "oauth", _("OAuth")

    # Sealed, because some services put the key in the URL.
    sealed_url = models.TextField(blank=True, editable=False)
    host = models.CharField(max_length=300, blank=True, help_text="All of the URL that agents and admins see.")
    local_name = models.CharField(max_length=100, blank=True, help_text="Its entry in connectors.json.")
    auth = models.CharField(max_length=10, choices=Auth, default=Auth.NONE)
    header = models.CharField(max_length=100, blank=True, help_text="Carries the token. Empty: a bearer token.")
    protocol_version = models.CharField(max_length=20, blank=True)
    checked_at = models.DateTimeField(null=True, blank=True, help_text="Empty until its tools are first listed.")

    def save(self, *args: Any, **options: Any) -> None:
        self.kind = KIND
        super().save(*args, **options)

    @property
    def url(self) -> str:
        return unseal(self.sealed_url) if self.sealed_url else ""

    @url.setter
    def url(self, value: str) -> None:
        self.sealed_url, self.host = seal(value), host_of(value)

    @property
    def place(self) -> str:
        return self.host or f"local: {self.local_name}"

    @property
    def page_url(self) -> str:
        return settings.PUBLIC_URL + reverse("connector", args=[self.id])

    @property
    def destination(self) -> str:
        """Stands for the address in a frozen action, which is void once the connector leads elsewhere."""
        return hmac.new(self.id.bytes, (self.url or self.local_name).encode(), "sha256").hexdigest()


class Login(Consent):
    """The OAuth tokens of a connector, and the client that they were issued to."""

    connector = models.OneToOneField(Connector, models.CASCADE, related_name="login")
    sealed_client = models.TextField(editable=False)

    def __str__(self) -> str:
        return f"Login of {self.connector}"

    @cached_property
    def client(self) -> OAuthClient:
        return OAuthClient.unsealed(self.sealed_client)

    def request_tokens(self, **form: str) -> Tokens:
        return self.client.request_tokens(**form)

    def ended(self) -> ConsentEnded:
        return self.client.ended()

    def accounts(self) -> list[ConnectedAccount]:
        return [self.connector]


class Tool(Record):
    """Agents see only the pinned definition, and can call the tool only while the server's own equals it."""

    class State(models.TextChoices):
        READY = "ready", _("Ready")
        NEW = "new", _("New")
        HELD = "held", _("Changed")
        GONE = "gone", _("No longer there")

    connector = models.ForeignKey(Connector, models.CASCADE, related_name="tools", db_index=False)
    name = models.CharField(max_length=200)
    # Text, because PostgreSQL would reorder the keys, and with them the fields of a form.
    latest_json = models.TextField(blank=True)
    latest_digest = models.CharField(max_length=64, blank=True, help_text="Empty: the server no longer lists it.")
    pinned_json = models.TextField(blank=True)
    pinned_digest = models.CharField(max_length=64, blank=True, help_text="Empty: never accepted.")
    is_offered = models.BooleanField(default=False)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["connector", "name"], name="one_tool_per_name"),)

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> State:
        if not self.latest_digest:
            return self.State.GONE
        if not self.pinned_digest:
            return self.State.NEW
        return self.State.READY if self.latest_digest == self.pinned_digest else self.State.HELD

    @cached_property
    def definition(self) -> dict[str, Any]:
        """The pinned one or, for a new tool, the one that waits to be accepted."""
        definition: dict[str, Any] = json.loads(self.pinned_json or self.latest_json)
        return definition

    @property
    def title(self) -> str:
        return str(self.definition.get("title") or self.definition.get("annotations", {}).get("title") or "")[:200]

    @property
    def description(self) -> str:
        return str(self.definition.get("description", ""))[:LONGEST_DESCRIPTION]

    @property
    def claims_read_only(self) -> bool:
        """The server's word, for the person to weigh. It permits nothing."""
        return self.definition.get("annotations", {}).get("readOnlyHint") is True
