"""The one authenticator for bearer tokens, shared by MCP and REST."""

from datetime import timedelta

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Audience
from ironbrain.accounts.scopes import ADMIN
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
    agent = (
        agents().filter(token_hash=hash_token(token)).first()
        if token.startswith(PREFIX)
        else None
    )
    if agent is None:
        raise Refusal(
            "unauthenticated",
            "The token is not valid here.",
            "Sign in again, or ask for a new token.",
        )
    caller = Caller.of(agent)
    if agent.audience not in ("", audience) or (
        audience == Audience.MCP and ADMIN in agent.scopes
    ):
        raise Refusal(
            "unauthenticated", f"The token was not made for {audience.label}."
        )
    _note_use(agent)
    return caller


def challenge(audience: Audience) -> str:
    """The `WWW-Authenticate` header of a 401."""
    return "Bearer"


def _note_use(agent: Agent) -> None:
    now = timezone.now()
    if agent.last_used_at is None or now - agent.last_used_at > LAST_USE_PRECISION:
        Agent.objects.filter(id=agent.id).update(last_used_at=now)
