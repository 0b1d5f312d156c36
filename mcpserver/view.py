"""Streamable HTTP without state: one POST, one answer."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from mcp_types import INVALID_REQUEST, PARSE_ERROR
from pydantic_core import to_json

from ironbrain.accounts.authentication import authenticate, challenge
from ironbrain.accounts.models import Audience
from ironbrain.catalog import bodies, ratelimit
from ironbrain.catalog.errors import Refusal
from mcpserver.dispatch import dispatch


@csrf_exempt
def mcp(request: HttpRequest) -> HttpResponse:
    try:
        _check_origin(request)
        if request.method != "POST":
            raise Refusal("method_not_allowed", "MCP takes POST only.")
        caller = authenticate(request, Audience.MCP)
        body = bodies.read_body(request, bodies.MAX_BODY_WITH_ATTACHMENTS)
        status, messages = dispatch(caller, bodies.parse_json(request, body), request.headers, len(body))
    except Refusal as refusal:
        return _refuse(request, refusal)
    headers = {"Cache-Control": "no-store", **ratelimit.headers(caller)}
    content_type, content = _encode(messages)
    return HttpResponse(content, status=status, content_type=content_type, headers=headers)


def _encode(messages: list[dict[str, Any]]) -> tuple[str, bytes]:
    encoded = [to_json({"jsonrpc": "2.0", **message}) for message in messages]
    if len(encoded) > 1:
        return "text/event-stream", b"".join(b"event: message\ndata: %s\n\n" % each for each in encoded)
    return "application/json", b"".join(encoded)


def _check_origin(request: HttpRequest) -> None:
    """Against DNS rebinding: a page from elsewhere must not reach a server on someone's laptop."""
    host = request.get_host()
    origin = request.META.get("HTTP_ORIGIN")
    if origin not in (None, settings.PUBLIC_URL, f"{request.scheme}://{host}"):
        raise Refusal("forbidden", "Requests from this origin are refused.")


def _refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    code = PARSE_ERROR if refusal.code == "invalid_arguments" else INVALID_REQUEST
    error = {"code": code, "message": str(refusal), "data": {"error": refusal.as_json()}}
    response = JsonResponse({"jsonrpc": "2.0", "id": None, "error": error}, status=refusal.status)
    if refusal.status == 401:
        response["WWW-Authenticate"] = challenge(request, Audience.MCP)
    if refusal.status == 405:
        response["Allow"] = "POST"
    return response
