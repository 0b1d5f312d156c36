from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.network.addresses import LONGEST_URL, host_of
from outbox.attempts import Attempt
from outbox.kinds import Proposal
from outbox.listing import local
from outbox.managed.addresses import read_url
from outbox.managed.changes import Change, ManagedKind
from outbox.managed.family import EntriesField, Family, Name, Settings, SettingsForm, Shown, Values

from .events import latest_position, read_types
from .models import Webhook

EXAMPLE = "https://example.org/hooks/ironbrain"
OVERLAP_HOURS = 24


class WebhookSettings(Settings):
    name: Name = Field("", description="Default: the host")
    url: str = Field(max_length=LONGEST_URL)
    events: list[str] = Field([], max_length=100, description="Such as action.proposed or run.*. Default: all")


class WebhookShown(Shown):
    host: str
    events: list[str]
    failing_since: datetime | None = None
    old_secret_until: datetime | None = None


class WebhookForm(SettingsForm):
    name = forms.CharField(label=_("Name"), max_length=100, required=False)
    url = forms.CharField(
        label=_("Address"),
        max_length=LONGEST_URL,
        widget=forms.TextInput({"placeholder": EXAMPLE, "inputmode": "url"}),
        help_text=_("Agents see only its host. A new address gets a new secret."),
    )
    events = EntriesField(
        label=_("Events"),
        required=False,
        when_empty=_("All"),
        help_text=_("Types such as action.proposed, or groups such as run.*, one to a line. Empty: all."),
    )


class Webhooks(Family[Webhook]):
    model, noun, plural, icon = Webhook, "webhook", "webhooks", "send"
    about = "A webhook posts signed events, with ids and no content. Only your user sees its secret, at pageUrl."
    settings, shown, form = WebhookSettings, WebhookShown, WebhookForm
    most_per_person = 20
    labels = {
        "create": _("Add a webhook"),
        "upsert": _("Add or change a webhook"),
        "update": _("Change a webhook"),
        "delete": _("Delete a webhook"),
        "rotate_secret": _("Give a webhook a new secret"),
    }
    deleted_with_it = _("Its secret and its log are deleted too, and waiting deliveries are not made.")

    def public(self, values: Values) -> Values:
        """Of the URL only the host: many receivers put a key in it."""
        rest = {name: value for name, value in values.items() if name != "url"}
        return rest | {"host": host_of(values["url"]), "events": values["events"] or ["*"]}

    def veiled(self, row: Webhook) -> Values:
        mark = salted_hmac("webhook address", row.url).hexdigest()[:8]
        return self.values_of(row) | {"url": f"{row.url.partition(':')[0]}://{row.host}/…{mark}"}

    def status(self, caller: Caller, row: Webhook, *, in_full: bool) -> Values:
        overlap = row.old_secret_until if row.overlaps else None
        return {"failing_since": local(caller, row.failing_since), "old_secret_until": local(caller, overlap)}

    def clean(self, caller: Caller, row: Webhook | None, values: Values) -> Values:
        url = row.url if row and row.url == values["url"] else read_url(values["url"], EXAMPLE)
        return {"url": url, "name": values["name"] or host_of(url)[:100], "events": read_types(values["events"])}

    def notice(self, values: Values, before: Values) -> str:
        text = gettext("%(host)s learns when and how often things happen in your name: ids and codes, but no content.")
        return text % {"host": host_of(values["url"])}

    def store(self, caller: Caller, row: Webhook, values: Values, before: Values, secret: str) -> None:
        moved = values["url"] != before.get("url")
        switched_on = values["enabled"] and not before.get("enabled")
        if moved:
            row.make_secret()
            row.sealed_old_secret, row.old_secret_until = "", None
        if moved or switched_on:
            row.problem, row.failing_since = "", None
        if switched_on:
            row.position = latest_position(caller.organization.id)
        super().store(caller, row, values, before, secret)


WEBHOOKS = Webhooks()


@transaction.atomic
def rotate_secret(caller: Caller, webhook_id: UUID, overlap_hours: int = OVERLAP_HOURS) -> None:
    caller.require(Permission.CONNECT)
    webhook = WEBHOOKS.access(caller, webhook_id)
    webhook.sealed_old_secret = webhook.sealed_secret if overlap_hours else ""
    webhook.old_secret_until = timezone.now() + timedelta(hours=overlap_hours) if overlap_hours else None
    webhook.make_secret()
    webhook.save(update_fields=["sealed_secret", "sealed_old_secret", "old_secret_until"])
    webhook.log("webhook.secret_rotated", by=caller, overlapHours=overlap_hours)


class Rotate(ManagedKind):
    def prepare(self, caller: Caller, arguments: Any) -> Proposal[Change]:
        proposal = super().prepare(caller, arguments)
        proposal.content.options = {"overlap_hours": arguments.overlap_hours}
        return proposal

    def notice(self, change: Change) -> str:
        hours = change.options["overlap_hours"]
        return ngettext(
            "The new secret will be on the webhook's page. The old one signs too for %(hours)d hour.",
            "The new secret will be on the webhook's page. The old one signs too for %(hours)d hours.",
            hours,
        ) % {"hours": hours}

    def apply(self, caller: Caller, row_id: UUID, attempt: Attempt[Change]) -> None:
        # Done twice, it would drop the secret that the receiver still uses.
        attempt.point_of_no_return()
        rotate_secret(caller, row_id, **attempt.content.options)
