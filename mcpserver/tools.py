"""The catalog's operations as MCP tools."""

from base64 import b64encode
from functools import cache
from typing import Any

from mcp_types import INVALID_PARAMS
from pydantic_core import to_json

from ironbrain.catalog import bodies
from ironbrain.catalog.calls import Answer, offered_tools, perform
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.flat import flat_schema
from ironbrain.catalog.registry import OPERATIONS, Effect, Operation
from mcpserver import elicitation
from mcpserver.messages import ProtocolError, Request


def list_tools(request: Request) -> dict[str, Any]:
    return {"tools": [describe(operation) for operation in offered_tools(request.caller)]}


@cache
def describe(operation: Operation) -> dict[str, Any]:
    reads, destroys = operation.effect is Effect.READS, operation.effect is Effect.DESTROYS
    # An action is decided once. Any other write may happen again, unless it comes with an idempotency key.
    decides = not reads and "action_id" in operation.input.model_fields
    return {
        "name": operation.name,
        "description": operation.description,
        "inputSchema": flat_schema(operation.input),
        "annotations": {
            "readOnlyHint": reads,
            "destructiveHint": destroys,
            "idempotentHint": reads or decides,
            "openWorldHint": _meets_the_outbox(operation) if reads else destroys or not decides,
        },
    }


def _meets_the_outbox(operation: Operation) -> bool:
    """Whether a call can be made to wait for a person."""
    return operation.prepare is not None or operation.is_gated or operation.batches_reads


def call_tool(request: Request) -> dict[str, Any]:
    operation = OPERATIONS.get(request.params["name"])
    if operation is None or not operation.over_mcp:
        raise ProtocolError(INVALID_PARAMS, f"Unknown tool: {request.params['name'][:100]}")
    try:
        if not operation.takes_attachments:
            bodies.check_size(request.size, bodies.MAX_BODY)
        if action_id := elicitation.offered_action_id(request):
            return _success(perform(request.caller, OPERATIONS["get_action"], {"actionId": action_id}))
        answer = perform(request.caller, operation, request.params.get("arguments") or {})
    except Refusal as refusal:
        failure = {"error": refusal.as_json()}
        return _result(failure, to_json(failure).decode()) | {"isError": True}
    if _meets_the_outbox(operation) and answer.data.get("status") == "pending_freigabe":
        return elicitation.offer_review(request, answer.data, _success(answer))
    return _success(answer)


def _success(answer: Answer) -> dict[str, Any]:
    result = _result(answer.data, answer.text)
    for media_type, data in answer.result.images():
        result["content"].append({"type": "image", "mimeType": media_type, "data": b64encode(data).decode()})
    return result


def _result(data: dict[str, Any], text: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "structuredContent": data, "isError": False}
