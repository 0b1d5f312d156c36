"""The one authenticator for bearer tokens, shared by MCP and REST."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from oauth2_provider.models import RefreshToken

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Audience
from ironbrain.accounts.oauth.resources import AUDIENCES, PATHS, client_origin, resource_url
from ironbrain.accounts.scopes import ADMIN, OAUTH_SCOPES
from ironbrain.accounts.tokens import PREFIX, hash_token
from ironbrain.catalog.errors import Refusal

LAST_USE_PRECISION = timedelta(minutes=1)


def agents() -> QuerySet[Agent]:
    """Agents, with all that a `Caller` needs."""
    return Agent.objects.select_related("membership", "person", "organization")


def authenticate(request: HttpRequest, audience: Audience) -> Caller:
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    if scheme.lower() != "bearer" or not (token := token.strip()):
        raise Refusal(
            "unauthenticated",
            "A bearer token is needed.",
            "Send the header Authorization: Bearer TOKEN.",
        )
    holds_token = Q(token_hash=hash_token(token)) if token.startswith(PREFIX) else _holds_access_token(token, audience)
    agent = agents().filter(holds_token).first()
    if agent is None:
        raise Refusal(
            "unauthenticated",
            "The token is not valid here.",
            "Sign in again, or ask for a new token.",
        )
    caller = Caller.of(agent)
    if agent.audience not in ("", audience) or (audience == Audience.MCP and ADMIN in agent.scopes):
        raise Refusal("unauthenticated", f"The token was not made for {audience.label}.")
    _note_use(agent)
    return caller


def challenge(request: HttpRequest, audience: Audience) -> str:
    """The `WWW-Authenticate` header of a 401. Clients ask for just these scopes, and the consent page narrows them."""
    path = request.path if AUDIENCES.get(request.path.removesuffix("/")) == audience else PATHS[audience]
    metadata = f"{client_origin(request)}/.well-known/oauth-protected-resource{path}"
    error = ', error="invalid_token"' if "Authorization" in request.headers else ""
    return f'Bearer resource_metadata="{metadata}", scope="{" ".join(OAUTH_SCOPES)}"{error}'


def _holds_access_token(token: str, audience: Audience) -> Q:
    """Matches the agent that this token was issued to, if it is unexpired and was issued for that audience."""
    family = RefreshToken.objects.filter(
        access_token__token_checksum=hash_token(token), access_token__expires__gt=timezone.now()
    ).values("token_family")
    return Q(authorizations__id__in=family, authorizations__resource=resource_url(audience))


def _note_use(agent: Agent) -> None:
    now = timezone.now()
    if agent.last_used_at is None or now - agent.last_used_at > LAST_USE_PRECISION:
        Agent.objects.filter(id=agent.id).update(last_used_at=now)
