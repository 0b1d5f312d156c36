"""Streamable HTTP without state: one POST, one JSON answer."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from mcp_types import INVALID_REQUEST, PARSE_ERROR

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
        status, reply = dispatch(caller, bodies.parse_json(request, body), request.headers, len(body))
    except Refusal as refusal:
        return _refuse(request, refusal)
    headers = {"Cache-Control": "no-store", **ratelimit.headers(caller)}
    return HttpResponse(reply, status=status, content_type="application/json", headers=headers)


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
