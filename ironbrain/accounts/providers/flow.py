"""Signing in at a provider: the authorization code flow with PKCE, tied to one browser session."""

from urllib.parse import urlencode

import jwt
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, resolve_url
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from ironbrain.accounts.providers import codes
from ironbrain.accounts.providers.clients import PROVIDERS, Provider, Tokens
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
    attempt = codes.new_attempt()
    request.session[SESSION_KEY] = attempt | {"provider": provider.key, "then": resolve_url(then)}
    parameters = {
        **codes.request_for(attempt, provider.client["client_id"], redirect_uri(provider)),
        "scope": f"openid email {provider.scopes[purpose]}",
        **({"login_hint": address} if address else {}),
        **provider.extra_parameters,
    }
    return redirect(f"{provider.authorize_url}?{urlencode(parameters)}")


def redirect_uri(provider: Provider) -> str:
    """One for each provider, so that no code is ever taken to another one's token endpoint."""
    return settings.PUBLIC_URL + reverse("provider-callback", args=[provider.key])


@require_GET
@login_required
def callback(request: HttpRequest, provider_key: str) -> HttpResponse:
    pending = request.session.get(SESSION_KEY, {})
    if pending.get("provider") != provider_key or not codes.is_answered(pending, request.GET):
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
    tokens = codes.redeem(provider.request_tokens, pending, pending["code"], redirect_uri(provider))
    if not (tokens and tokens.refresh_token):
        again = _("Sign in again, and allow all that is asked for. A work account may need its admin's consent.")
        raise codes.not_given(provider.name, again)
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
    return codes.not_begun(hint)
