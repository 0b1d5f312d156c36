"""Which tools agents are offered, and in which mode. A tool's mode is a rule of the Outbox."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.events.log import record
from ironbrain.folding import fold
from outbox import rules
from outbox.kinds import KINDS
from outbox.models import DEFAULT_THRESHOLD, Mode
from outbox.policy import Case, Policy, Setting

from .models import CALL_KIND, Connector, Tool


@dataclass(frozen=True)
class Offer:
    is_offered: bool
    mode: str = Mode.ASK
    threshold: float = DEFAULT_THRESHOLD


def offered_tools() -> QuerySet[Tool]:
    """Held ones too, so that an agent learns why it cannot call them."""
    return Tool.objects.filter(is_offered=True).exclude(latest_digest="").exclude(pinned_digest="")


def search(tools: Iterable[Tool], query: str) -> list[tuple[list[Any], Tool]]:
    """The tools with every word of the query, each after its sort key. Those with the words in their name lead."""
    words, found = _folded(query).split(), []
    for tool in tools:
        name = _folded(tool.name)
        text = f"{name} {_folded(tool.title)} {_folded(tool.description)}" if words else ""
        if all(word in text for word in words):
            found.append(([sum(word not in name for word in words), tool.name, tool.connector_id.hex], tool))
    return sorted(found, key=itemgetter(0))


def setting_for(policy: Policy, caller: Caller, tool: Tool) -> Setting:
    """What all the rules together say."""
    agent_id = caller.agent.id if caller.agent else None
    return policy.decide(
        Case(KINDS[CALL_KIND], tool.connector.owner_id, agent_id, tool.connector_id, {"tool": tool.name})
    )


def current_offers(connector: Connector, tools: list[Tool]) -> dict[Tool, Offer]:
    plain = connector.rules.filter(owner=connector.owner_id, kind=CALL_KIND, agent=None, folder="", recipients=[])
    chosen = {rule.tool: (rule.mode, rule.threshold) for rule in plain}
    return {tool: Offer(tool.is_offered, *chosen.get(tool.name, ())) for tool in tools}


def change_of_rules(caller: Caller, connector: Connector, wanted: Mapping[Tool, Offer]) -> rules.Change:
    before = current_offers(connector, list(wanted))
    return rules.Change(
        [
            rules.with_mode(caller, CALL_KIND, offer.mode, offer.threshold, account=connector, tool=tool.name)
            for tool, offer in wanted.items()
            if (offer.mode, offer.threshold) != (before[tool].mode, before[tool].threshold)
        ]
    )


@transaction.atomic
def arrange(caller: Caller, connector: Connector, wanted: Mapping[Tool, Offer]) -> None:
    """For the connector's owner in person, as `access_own_account` ensures."""
    caller.require(Permission.DECIDE)
    rules.apply(caller, change_of_rules(caller, connector, wanted))
    for tool, offer in wanted.items():
        if offer.is_offered != tool.is_offered:
            Tool.objects.filter(pk=tool.pk).update(is_offered=offer.is_offered)
            record("connector.offer_changed", by=caller, subject=connector.id, tool=str(tool.id), to=offer.is_offered)


def ask_again(connector: Connector) -> None:
    """What was allowed for one server is not allowed for another. What was forbidden stays so."""
    connector.rules.filter(kind__in=[CALL_KIND, ""], mode__in=[Mode.ALLOW_ALWAYS, Mode.ALLOW_AUTO]).delete()


def _folded(text: str) -> str:
    return re.sub(r"[\W_]+", " ", fold(text))
