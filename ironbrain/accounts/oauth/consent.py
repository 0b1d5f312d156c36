"""The consent page. It always asks: nothing in the request or the client's record skips it."""

import re
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import urlsplit

from csp.decorators import csp_replace
from django.conf import settings
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods
from oauth2_provider.cimd import is_cimd_client_id
from oauth2_provider.exceptions import FatalClientError, OAuthToolkitError
from oauth2_provider.models import Application
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import AccessDeniedError, InvalidClientIdError, InvalidRequestError, InvalidScopeError, OAuth2Error
from oauthlib.oauth2.rfc6749.errors import CustomOAuth2Error

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page
from ironbrain.accounts.models import Agent, Audience
from ironbrain.accounts.oauth import redirects
from ironbrain.accounts.oauth.forms import AccessForm
from ironbrain.accounts.oauth.resources import audience_of, resource_url
from ironbrain.accounts.scopes import DEFAULT_SCOPES, OAUTH_SCOPES
from ironbrain.accounts.tokens import create_agent

# Clients send these out of habit. They say nothing about the access that is wanted.
NEUTRAL_SCOPES = {"openid", "profile", "email", "offline_access", "ironbrain.api"}
S256_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)


@dataclass(frozen=True)
class Asked:
    """An authorization request whose client and redirect URI are known to be good."""

    client: Application
    credentials: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.client.name[:100] or _("Unnamed client"))

    @property
    def publisher(self) -> str:
        return urlsplit(self.client.client_id).netloc if is_cimd_client_id(self.client.client_id) else ""

    @property
    def destination(self) -> str:
        return redirects.destination(self.credentials["redirect_uri"])


# Chrome holds every redirect after a form to form-action, as far as the client's last hop into its own scheme.
@csp_replace({"form-action": None})
@member_page
@require_http_methods(["GET", "POST"])
def authorize(request: HttpRequest, caller: Caller) -> HttpResponse:
    try:
        credentials = get_oauthlib_core().validate_authorization_request(request)[1]
    except FatalClientError as error:
        return _refuse(request, _explain(error.oauthlib_error))
    except OAuthToolkitError as error:
        return _send_back(request, error.oauthlib_error, error.oauthlib_error.redirect_uri, error.oauthlib_error.state)
    except ValueError:
        return _refuse(request, _("The address of this page is damaged."))
    asked = Asked(credentials.pop("request").client, credentials)
    try:
        return _ask(request, asked, _in_chosen_organization(request, caller))
    except OAuth2Error as error:
        return _send_back(request, error, credentials["redirect_uri"], credentials["state"])


def _ask(request: HttpRequest, asked: Asked, caller: Caller) -> HttpResponse:
    _check_challenge(asked)
    audience, offered = _audience(request), _offered_scopes(request)
    if request.method == "POST" and "allow" not in request.POST:
        raise AccessDeniedError
    form = AccessForm(request.POST or None, caller, offered)
    if form.is_valid():
        return _allow(request, asked, caller, form, audience)
    memberships = caller.person.memberships.select_related("organization").order_by("created_at")
    context = {"asked": asked, "form": form, "caller": caller, "memberships": memberships, "audience": audience}
    return render(request, "oauth/consent.html", context)


def _check_challenge(asked: Asked) -> None:
    method, challenge = asked.credentials["code_challenge_method"], asked.credentials["code_challenge"]
    if method != "S256" or not S256_CHALLENGE.fullmatch(challenge):
        raise InvalidRequestError("PKCE with S256 is required.")


def _audience(request: HttpRequest) -> Audience:
    named = {audience_of(resource, request) for resource in request.GET.getlist("resource") if resource}
    if None in named or len(named) > 1:
        choices = " or ".join(map(resource_url, Audience))
        raise CustomOAuth2Error("invalid_target", description=f"The resource must be {choices}.")
    return cast(Audience, named.pop()) if named else Audience.MCP


def _offered_scopes(request: HttpRequest) -> list[str]:
    wanted = set(request.GET.get("scope", "").replace(",", " ").lower().split()) - NEUTRAL_SCOPES
    offered = [scope for scope in OAUTH_SCOPES if scope in wanted]
    if wanted and not offered:
        raise InvalidScopeError(f"Ask for some of: {' '.join(OAUTH_SCOPES)}")
    return offered or DEFAULT_SCOPES


def _in_chosen_organization(request: HttpRequest, caller: Caller) -> Caller:
    """The person in the organization that the page showed, even if another tab has switched since."""
    chosen = request.POST.get("organization") or request.GET.get("organization")
    memberships = {str(membership.organization_id): membership for membership in caller.person.memberships.all()}
    if chosen and chosen not in memberships:
        raise Http404
    return Caller(memberships[chosen]) if chosen else caller


@transaction.atomic
def _allow(request: HttpRequest, asked: Asked, caller: Caller, form: AccessForm, audience: Audience) -> HttpResponse:
    agent = _agent(caller, asked, form.granted_scopes, form.account_ids, audience)
    # oauthlib would otherwise take these from the query, where the client wrote them.
    settled = {"client": asked.client, "agent": agent, "resource": [resource_url(audience)], "nonce": "", "claims": {}}
    uri, *_rest = get_oauthlib_core().create_authorization_response(
        request, agent.scopes, asked.credentials | settled, allow=True
    )
    return _redirect(uri)


def _agent(caller: Caller, asked: Asked, scopes: list[str], account_ids: list[str] | None, audience: str) -> Agent:
    """Allowing a client the same again continues its agent, which so keeps sight of its earlier actions."""
    live = caller.membership.agents.filter(audience=audience, revoked_at=None)
    earlier = live.filter(authorizations__client_id=asked.client.client_id)
    same = (agent for agent in earlier if (agent.scopes, agent.account_ids) == (scopes, account_ids))
    return next(same, None) or create_agent(
        caller, name=asked.name, scopes=scopes, account_ids=account_ids, kind=Agent.Kind.OAUTH, audience=audience
    )


def _explain(error: OAuth2Error) -> str:
    if not isinstance(error, InvalidClientIdError):
        return str(error.description)
    if is_cimd_client_id(error.client_id):
        return _("The client's metadata could not be fetched or is not valid. The server's log names the cause.")
    return _("This client is not registered here. Remove Ironbrain from the client and add it again.")


def _refuse(request: HttpRequest, reason: str, **context: str) -> HttpResponse:
    return render(request, "oauth/refused.html", {"reason": reason, **context}, status=400)


def _send_back(request: HttpRequest, error: OAuth2Error, redirect_uri: str, state: str | None) -> HttpResponse:
    error.state = state
    uri = add_params_to_uri(redirect_uri, [*error.twotuples, ("iss", settings.PUBLIC_URL)])
    if _may_leave_unasked(request, redirect_uri):
        return _redirect(uri)
    reason = _("Its request is not valid: %(code)s.") % {"code": error.error} + f" {error.description}".rstrip()
    return _refuse(request, reason, way_back=uri, destination=redirects.destination(redirect_uri))


def _may_leave_unasked(request: HttpRequest, redirect_uri: str) -> bool:
    """Anyone can register, so a link to this page could lead on to a copy of the login (RFC 9700, 4.11.2)."""
    has_seen_destination = request.method == "POST"
    by_admin = Application.objects.filter(registration_source=Application.RegistrationSource.MANUAL)
    return (
        has_seen_destination
        or redirects.is_loopback(redirect_uri)
        or by_admin.filter(client_id=request.GET.get("client_id")).exists()
    )


def _redirect(uri: str) -> HttpResponse:
    """Django's own redirect refuses the schemes of apps."""
    return HttpResponse(status=302, headers={"Location": uri})
