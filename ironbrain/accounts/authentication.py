"""The one authenticator for bearer tokens, shared by MCP and REST."""

from datetime import timedelta
from typing import Any

from django.db.models import CharField, DateTimeField, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from oauth2_provider.models import RefreshToken

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Audience
from ironbrain.accounts.oauth.resources import AUDIENCES, PATHS, client_origin, resource_url
from ironbrain.accounts.scopes import ADMIN, OAUTH_SCOPES
from ironbrain.accounts.tokens import PREFIX, hash_token
from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared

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
    if token.startswith(PREFIX):
        agent = _by_personal_token.first(digest=hash_token(token))
    else:
        agent = _by_access_token.first(digest=hash_token(token), resource=resource_url(audience), now=timezone.now())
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


def _holding_access_token(digest: Any, resource: Any, now: Any) -> QuerySet[Agent]:
    """The agent that this token was issued to, if it is unexpired and was issued for that resource."""
    tokens = RefreshToken.objects.filter(access_token__token_checksum=digest, access_token__expires__gt=now)
    return agents().filter(authorizations__id__in=tokens.values("token_family"), authorizations__resource=resource)


_by_access_token = Prepared(_holding_access_token, digest=CharField(), resource=CharField(), now=DateTimeField())
_by_personal_token = Prepared(lambda digest: agents().filter(token_hash=digest), digest=CharField())


def _note_use(agent: Agent) -> None:
    now = timezone.now()
    if agent.last_used_at is None or now - agent.last_used_at > LAST_USE_PRECISION:
        Agent.objects.filter(id=agent.id).update(last_used_at=now)
