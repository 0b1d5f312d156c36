"""Each tool's definition as a person accepted it, beside the one that the server gives now."""

import difflib
import hashlib
import json
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record

from .models import Connector, Tool

LONGEST_NAME = 200
MOST_LINES_COMPARED = 3000


def note_listing(connector: Connector, definitions: Iterable[dict[str, Any]]) -> bool:
    """Records what the server lists, and says whether that is news. It never touches a pin."""
    listed = {definition["name"]: definition for definition in definitions if _is_name(definition["name"])}
    digests = {name: _digest(definition) for name, definition in listed.items()}
    if digests == dict(connector.tools.exclude(latest_digest="").values_list("name", "latest_digest")):
        return False
    with transaction.atomic():
        if not _lock(connector):
            return False
        known = dict(connector.tools.exclude(latest_digest="").values_list("name", "latest_digest"))
        changed = [
            Tool(connector=connector, name=name, latest_json=json.dumps(listed[name]), latest_digest=digest)
            for name, digest in digests.items()
            if known.get(name) != digest
        ]
        Tool.objects.bulk_create(
            changed,
            update_conflicts=True,
            unique_fields=["connector", "name"],
            update_fields=["latest_json", "latest_digest"],
        )
        gone = connector.tools.filter(name__in=known.keys() - digests.keys())
        gone.filter(pinned_digest="").delete()
        gone.update(latest_json="", latest_digest="")
        record("connector.tools_listed", by=connector.organization_id, subject=connector.id, changed=len(changed))
    return True


def accept_first_listing(connector: Connector) -> None:
    """Adding a connector accepts the tools that it has then. Each is offered, and asks."""
    connector.tools.update(pinned_json=F("latest_json"), pinned_digest=F("latest_digest"), is_offered=True)


@transaction.atomic
def accept(caller: Caller, tool: Tool, shown_digest: str) -> None:
    """For the connector's owner in person, as `access_own_account` ensures."""
    caller.require(Permission.DECIDE)
    as_shown = Tool.objects.filter(pk=tool.pk, latest_digest=shown_digest).exclude(latest_digest="")
    offered = tool.is_offered or not tool.pinned_digest
    if not as_shown.update(pinned_json=F("latest_json"), pinned_digest=F("latest_digest"), is_offered=offered):
        raise Refusal("conflict", _("The tool has changed again. Look at it once more."))
    record("connector.tool_accepted", by=caller, subject=tool.connector_id, tool=str(tool.id), digest=shown_digest)


def difference(tool: Tool) -> list[tuple[str, str]]:
    """From the pinned definition to the latest: lines marked "-", "+" or " ", and "@" where some are left out."""
    old, new = readable(tool.pinned_json), readable(tool.latest_json)
    if max(len(old), len(new)) > MOST_LINES_COMPARED:
        return [*(("-", line) for line in old), *(("+", line) for line in new)]
    return [(line[0], "" if line[0] == "@" else line[1:]) for line in list(difflib.unified_diff(old, new))[2:]]


def readable(definition_json: str) -> list[str]:
    return json.dumps(json.loads(definition_json), indent=2, sort_keys=True, ensure_ascii=False).split("\n")


def _digest(definition: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()


def _is_name(name: str) -> bool:
    return 0 < len(name) <= LONGEST_NAME and name.isprintable()


def _lock(connector: Connector) -> bool:
    """False if it was removed, or leads elsewhere by now."""
    return bool(Connector.objects.select_for_update().filter(pk=connector.pk, sealed_url=connector.sealed_url).first())
