"""Suggestions for the arguments of prompts and resource templates."""

from collections.abc import Callable
from typing import Any

from ironbrain.accounts.access import Caller
from mcpserver.messages import Request
from mcpserver.prompts import offered_prompts
from mcpserver.resources import offered_resources

MOST_VALUES = 100


def complete(request: Request) -> dict[str, Any]:
    argument = request.params["argument"]
    suggest = _suggester(request.caller, request.params["ref"], argument["name"])
    values = suggest(request.caller, argument["value"].strip()) if suggest else []
    return {"completion": {"values": values[:MOST_VALUES], "hasMore": len(values) > MOST_VALUES}}


def _suggester(caller: Caller, reference: dict[str, str], name: str) -> Callable[[Caller, str], list[str]] | None:
    """What the caller is not offered gets no suggestions, just as what does not exist."""
    if reference["type"] == "ref/prompt":
        prompt = offered_prompts(caller).get(reference["name"])
        return next((each.complete for each in prompt.arguments if each.name == name), None) if prompt else None
    named = (each for each in offered_resources(caller) if each.uri == reference["uri"])
    return next((each.complete for each in named if f"{{{name}}}" in each.uri), None)
