"""Personal tokens. Only a hash is kept, so each is shown once."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Audience, Permission
from ironbrain.accounts.scopes import ADMIN, DEFAULT_SCOPES, check_scopes
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record

PREFIX = "ibp_"
DEFAULT_LIFETIME = timedelta(days=90)


def hash_token(token: str) -> str:
    # A fast hash is enough: the token has 256 random bits.
    return hashlib.sha256(token.encode()).hexdigest()


@transaction.atomic
def create_agent(
    caller: Caller,
    *,
    name: str,
    scopes: Iterable[str],
    account_ids: Iterable[UUID | str] | None,
    **fields: object,
) -> Agent:
    granted = check_scopes(scopes)
    if ADMIN in granted:
        caller.require(Permission.MANAGE)
    if not 0 < len(name.strip()) <= 100:
        raise Refusal("invalid_arguments", _("An agent needs a name of at most 100 characters."))
    agent = Agent.objects.create(
        person=caller.person,
        organization=caller.organization,
        membership=caller.membership,
        name=name.strip(),
        scopes=granted,
        account_ids=None if account_ids is None else [str(account_id) for account_id in account_ids],
        **fields,
    )
    record("agent.created", by=caller, subject=agent.id, scopes=granted)
    return agent


def create_token(
    caller: Caller,
    *,
    name: str,
    scopes: Iterable[str] = DEFAULT_SCOPES,
    account_ids: Iterable[UUID | str] | None = None,
    audience: str = "",
    lifetime: timedelta = DEFAULT_LIFETIME,
) -> tuple[Agent, str]:
    scopes = check_scopes(scopes)
    if ADMIN in scopes and audience == Audience.MCP:
        raise Refusal("invalid_arguments", _("MCP never accepts the scope admin."))
    token = PREFIX + secrets.token_urlsafe(32)
    agent = create_agent(
        caller,
        name=name,
        scopes=scopes,
        account_ids=account_ids,
        audience=audience,
        token_hash=hash_token(token),
        expires_at=timezone.now() + lifetime,
    )
    return agent, token


@transaction.atomic
def revoke_agent(caller: Caller, agent: Agent) -> None:
    if Agent.objects.filter(id=agent.id, revoked_at=None).update(revoked_at=timezone.now()):
        record("agent.revoked", by=caller, subject=agent.id)
