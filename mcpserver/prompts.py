"""The catalog's prompts. A caller sees those whose tools it is offered."""

from typing import Any

from mcp_types import INVALID_PARAMS

from ironbrain.accounts.access import Caller
from ironbrain.catalog import ratelimit
from ironbrain.catalog.calls import is_offered
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS, PROMPTS, Prompt
from mcpserver.messages import ProtocolError, Request


def offered_prompts(caller: Caller) -> dict[str, Prompt]:
    return {each.name: each for each in PROMPTS if all(is_offered(caller, OPERATIONS[name]) for name in each.needs)}


def list_prompts(request: Request) -> dict[str, Any]:
    return {"prompts": [_describe(prompt) for prompt in offered_prompts(request.caller).values()]}


def get_prompt(request: Request) -> dict[str, Any]:
    prompt = offered_prompts(request.caller).get(request.params["name"])
    if prompt is None:
        raise ProtocolError(INVALID_PARAMS, f"Unknown prompt: {request.params['name'][:100]}")
    try:
        ratelimit.spend(request.caller)
        text = prompt.text(request.caller, _arguments(prompt, request.params.get("arguments") or {}))
    except Refusal as refusal:
        raise ProtocolError.of(refusal) from None
    message = {"role": "user", "content": {"type": "text", "text": text}}
    return {"description": prompt.description, "messages": [message]}


def _arguments(prompt: Prompt, given: dict[str, str]) -> dict[str, str]:
    """Clients send an empty string for each field that their user left blank."""
    filled = {name: value.strip() for name, value in given.items() if value.strip()}
    names = [argument.name for argument in prompt.arguments]
    if unknown := sorted(filled.keys() - names):
        valid = ", ".join(names) or "none"
        raise Refusal("invalid_arguments", f"Unknown argument: {unknown[0][:100]}.", f"Valid arguments: {valid}.")
    if missing := [each.name for each in prompt.arguments if each.required and each.name not in filled]:
        raise Refusal("invalid_arguments", f"{prompt.name} needs {', '.join(missing)}.")
    return filled


def _describe(prompt: Prompt) -> dict[str, Any]:
    return {
        "name": prompt.name,
        "title": prompt.title,
        "description": prompt.description,
        "arguments": [
            {"name": each.name, "description": each.description, "required": each.required} for each in prompt.arguments
        ],
    }
