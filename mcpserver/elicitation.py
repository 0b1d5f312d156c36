"""Offers an action's review page through URL elicitation. The action exists by then, whatever the answer."""

import hashlib
import json
from contextlib import suppress
from typing import Any
from uuid import uuid4

from django.core.cache import cache
from django.core.signing import BadSignature, Signer
from mcp_types import CLIENT_CAPABILITIES_META_KEY, INVALID_PARAMS

from mcpserver.messages import ProtocolError, Request

MESSAGE = "Your agent's proposal waits in the Ironbrain Outbox. Open it now to confirm, edit or reject it?"
FIRST_VERSION = "2025-11-25"
REMEMBER_SECONDS = 30 * 24 * 3600


def remember_capability(request: Request) -> None:
    """Before 2026-07-28 a client declares it only in `initialize`. If this is lost, the result still has the link."""
    with suppress(Exception):
        cache.set(_client_key(request), _declares_urls(request.params["capabilities"]), REMEMBER_SECONDS)


def offer_review(request: Request, action: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    """What answers the call that made this pending action."""
    params = {"mode": "url", "message": MESSAGE, "url": action["reviewUrl"]}
    if request.is_modern and _declares_urls(request.params["_meta"][CLIENT_CAPABILITIES_META_KEY]):
        return {
            "resultType": "input_required",
            "inputRequests": {"review": {"method": "elicitation/create", "params": params}},
            "requestState": _signer(request).sign(action["id"]),
        }
    if request.version == FIRST_VERSION and _declared_earlier(request):
        # No answer is needed, so no session is: the result follows in the same response.
        offer = {"id": str(uuid4()), "method": "elicitation/create", "params": params | {"elicitationId": action["id"]}}
        request.sent_ahead.append(offer)
    return result


def offered_action_id(request: Request) -> str | None:
    """On a client's retry after the offer, the action that its first try made."""
    if (state := request.params.get("requestState")) is None or not request.is_modern:
        return None
    try:
        return _signer(request).unsign(state)
    except BadSignature:
        raise ProtocolError(INVALID_PARAMS, "The requestState belongs to another call. Nothing was done.") from None


def _declares_urls(capabilities: dict[str, Any]) -> bool:
    return (capabilities.get("elicitation") or {}).get("url") is not None


def _declared_earlier(request: Request) -> bool:
    with suppress(Exception):
        return "text/event-stream" in request.headers.get("accept", "") and bool(cache.get(_client_key(request)))
    return False


def _client_key(request: Request) -> str:
    return f"elicits:{_digest(request, request.headers.get('user-agent'))}"


def _signer(request: Request) -> Signer:
    return Signer(salt=f"mcp.review:{_digest(request, request.params['name'], request.params.get('arguments') or {})}")


def _digest(request: Request, *values: object) -> str:
    caller = request.caller.agent or request.caller.person
    return hashlib.sha256(json.dumps([caller.id.hex, *values], sort_keys=True).encode()).hexdigest()
