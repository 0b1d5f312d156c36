"""Signing in at a provider: the authorization code flow with PKCE, tied to one browser session."""

import hashlib
import secrets
from base64 import urlsafe_b64encode
from urllib.parse import urlencode

import jwt
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, resolve_url
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from ironbrain.accounts.providers.clients import PROVIDERS, ConsentEnded, Provider, Tokens
from ironbrain.accounts.providers.models import Grant
from ironbrain.accounts.providers.tokens import sealed_fields
from ironbrain.catalog.errors import Refusal

SESSION_KEY = "provider_sign_in"


def begin(request: HttpRequest, provider_key: str, *, purpose: str, then: str, address: str = "") -> HttpResponse:
    """Leads to the provider, and from there to the page `then`, which calls `finished_grant`.

    Reach this by a link: the content security policy stops a form whose answer redirects elsewhere.
    """
    provider = PROVIDERS[provider_key]
    provider.require_configured()
    state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
    request.session[SESSION_KEY] = {
        "provider": provider.key,
        "state": state,
        "verifier": verifier,
        "then": resolve_url(then),
    }
    parameters = {
        "response_type": "code",
        "client_id": provider.client["client_id"],
        "redirect_uri": redirect_uri(provider),
        "scope": f"openid email {provider.scopes[purpose]}",
        "state": state,
        "code_challenge": code_challenge(verifier),
        "code_challenge_method": "S256",
        **({"login_hint": address} if address else {}),
        **provider.extra_parameters,
    }
    return redirect(f"{provider.authorize_url}?{urlencode(parameters)}")


def code_challenge(verifier: str) -> str:
    """PKCE's S256 (RFC 7636, 4.2)."""
    return urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


def redirect_uri(provider: Provider) -> str:
    """One for each provider, so that no code is ever taken to another one's token endpoint."""
    return settings.PUBLIC_URL + reverse("provider-callback", args=[provider.key])


@require_GET
@login_required
def callback(request: HttpRequest, provider_key: str) -> HttpResponse:
    pending = request.session.get(SESSION_KEY, {})
    if pending.get("provider") != provider_key or not constant_time_compare(
        request.GET.get("state", ""), pending["state"]
    ):
        messages.error(request, str(_not_begun()))
        return redirect("connections")
    request.session[SESSION_KEY] = pending | {"code": request.GET.get("code", "")}
    return redirect(pending["then"])


def finished_grant(request: HttpRequest) -> Grant:
    """The consent that the person just gave. If no account comes of it, call `discard_unused_grants`."""
    pending = request.session.pop(SESSION_KEY, {})
    if "code" not in pending:
        raise _not_begun()
    provider = PROVIDERS[pending["provider"]]
    tokens = _redeem(provider, pending["code"], pending["verifier"])
    with transaction.atomic():
        grant, _created = Grant.objects.update_or_create(
            owner_id=request.user.pk,
            provider=provider.key,
            address=_address(provider, tokens),
            defaults=sealed_fields(tokens) | {"refreshing_until": None},
        )
        for account in grant.accounts():
            if account.problem == provider.consent_ended().message:
                account.problem = ""
                account.save(update_fields=["problem"])
    return grant


def _redeem(provider: Provider, code: str, verifier: str) -> Tokens:
    again = _("Sign in again, and allow all that is asked for. A work account may need its admin's consent.")
    not_given = Refusal("auth_failed", _("%(name)s did not give access.") % {"name": provider.name}, again)
    if not code:
        raise not_given
    try:
        tokens = provider.request_tokens(
            grant_type="authorization_code", code=code, code_verifier=verifier, redirect_uri=redirect_uri(provider)
        )
    except ConsentEnded:
        raise not_given from None
    if not tokens.refresh_token:
        raise not_given
    return tokens


def _address(provider: Provider, tokens: Tokens) -> str:
    # Straight from the token endpoint, so TLS stands in for the signature (OpenID Connect Core, 3.1.3.7).
    try:
        claims = jwt.decode(tokens.id_token, options={"verify_signature": False})
    except jwt.InvalidTokenError:
        claims = {}
    if address := claims.get("email") or claims.get("preferred_username"):
        return str(address).lower()
    raise Refusal("auth_failed", _("%(name)s did not say which address signed in.") % {"name": provider.name})


def _not_begun() -> Refusal:
    hint = _("Start again, in a browser that has Ironbrain open at %(url)s.") % {"url": settings.PUBLIC_URL}
    return Refusal("invalid_arguments", _("That sign-in was not started in this session, or is already over."), hint)
