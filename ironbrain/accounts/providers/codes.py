"""The authorization code grant with PKCE, as a client: the steps that are the same at every server."""

import hashlib
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Callable, Mapping
from typing import Any

from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from ironbrain.accounts.providers.clients import ConsentEnded, Tokens
from ironbrain.catalog.errors import Refusal


def new_attempt() -> dict[str, str]:
    """What stays in the browser's session until the answer comes."""
    return {"state": secrets.token_urlsafe(32), "verifier": secrets.token_urlsafe(48)}


def request_for(attempt: Mapping[str, str], client_id: str, redirect_uri: str) -> dict[str, str]:
    digest = hashlib.sha256(attempt["verifier"].encode()).digest()
    return {
        "response_type": "code",
        "client_id": client_id,
        "redirect_uri": redirect_uri,
        "state": attempt["state"],
        "code_challenge": urlsafe_b64encode(digest).decode().rstrip("="),  # RFC 7636, 4.2
        "code_challenge_method": "S256",
    }


def is_answered(attempt: Mapping[str, str], answer: Mapping[str, Any]) -> bool:
    return "state" in attempt and constant_time_compare(answer.get("state", ""), attempt["state"])


def redeem(ask: Callable[..., Tokens], attempt: Mapping[str, str], code: str, redirect_uri: str) -> Tokens | None:
    """None if the person or the server said no."""
    grant = {"code": code, "code_verifier": attempt["verifier"], "redirect_uri": redirect_uri}
    try:
        return ask(grant_type="authorization_code", **grant) if code else None
    except ConsentEnded:
        return None


def not_given(server: str, hint: str = "") -> Refusal:
    return Refusal("auth_failed", _("%(name)s did not give access.") % {"name": server}, hint)


def not_begun(hint: str = "") -> Refusal:
    return Refusal("invalid_arguments", _("That sign-in was not started in this session, or is already over."), hint)
