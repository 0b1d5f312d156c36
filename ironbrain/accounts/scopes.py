"""Scopes bound what an agent may do; its person's permissions bound it too."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext_lazy as _

from ironbrain.catalog.errors import Refusal

ADMIN = "admin"
CONFIRM = "outbox:confirm"

SCOPES = {
    "mail": _("Read mail"),
    "mail:draft": _("Read mail and save drafts"),
    "mail:write": _("Read mail, save drafts, and propose sending and tidying"),
    "calendar": _("Read calendars"),
    "calendar:write": _("Read calendars and propose changes"),
    "connectors": _("List connectors"),
    "connectors:write": _("Propose calls to connectors"),
    "connectors:manage": _("Propose adding, changing and removing connectors"),
    "iserv": _("Read IServ"),
    "iserv:write": _("Read IServ and propose changes"),
    "iserv:all-tools": _("List each IServ read as a tool of its own"),
    "inbox/inboxes": _("List inboxes"),
    "inbox/inboxes:write": _("Propose adding, changing and removing inboxes"),
    "inbox/emails": _("Read the mail that inboxes have taken in"),
    "inbox/emails:write": _("Submit mail to inboxes, reprocess it, and propose deleting it from them"),
    "inbox/agents": _("List built-in agents, with their prompts"),
    "inbox/agents:write": _("Propose adding, changing and removing built-in agents"),
    "inbox/runs": _("Read the runs of built-in agents"),
    "inbox/runs:write": _("Start runs and trials of built-in agents"),
    "inbox/webhooks": _("List webhooks and their deliveries"),
    "inbox/webhooks:write": _("Ping and replay webhooks, and propose changes to them"),
    "inbox/events": _("Read the event log"),
    "inbox/events:write": _("Read the event log, which nobody can change"),
    CONFIRM: _("Confirm its own proposals, if the organization allows that"),
    ADMIN: _("Change the organization's settings, over REST only"),
}
OAUTH_SCOPES = [scope for scope in SCOPES if scope != ADMIN]
DEFAULT_SCOPES = ["mail:write", "calendar:write", "connectors:write", "iserv:write"]


def register_scopes(labels: dict[str, Any]) -> None:
    """An integration's own. They are never in the default, so a person grants them by name."""
    SCOPES.update(labels)
    OAUTH_SCOPES.extend(labels)


def expand(scopes: Iterable[str]) -> frozenset[str]:
    """The scopes with those that they include."""
    held = set(scopes)
    if "mail:write" in held:
        held.add("mail:draft")
    return frozenset(held | {scope.partition(":")[0] for scope in held})


def check_scopes(scopes: Iterable[str]) -> list[str]:
    """The scopes in their usual order, however they were cased or separated."""
    wanted = set(" ".join(scopes).replace(",", " ").lower().split())
    if unknown := sorted(wanted - SCOPES.keys()):
        raise Refusal(
            "invalid_arguments",
            f"Unknown scope: {', '.join(unknown)}.",
            f"Use {', '.join(SCOPES)}.",
        )
    if not wanted:
        raise Refusal("invalid_arguments", _("Choose at least one scope."))
    if ADMIN in wanted and len(wanted) > 1:
        raise Refusal("invalid_arguments", _("The scope admin cannot be combined with another."))
    return [scope for scope in SCOPES if scope in wanted]
