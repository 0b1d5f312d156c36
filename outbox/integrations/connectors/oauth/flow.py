"""The authorization code flow with PKCE, tied to one browser session and one connector."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx2
from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.providers import codes
from ironbrain.accounts.providers.clients import Tokens
from ironbrain.accounts.providers.tokens import sealed_fields
from ironbrain.catalog.errors import Refusal
from ironbrain.events.log import record
from ironbrain.network.addresses import host_of, is_confidential

from ..models import Connector, Login
from .client import OAuthClient

SECONDS_TO_SIGN_IN = 15 * 60


@dataclass(frozen=True)
class Departure:
    """Where the person is about to be sent, for them to see first."""

    url: str
    host: str
    scopes: list[str]


def redirect_uri(connector: Connector) -> str:
    """One for each connector, so that no code is ever taken to another server's token endpoint."""
    return settings.PUBLIC_URL + reverse("connector-signed-in", args=[connector.id])


def uses_oauth(url: str) -> bool:
    from .discovery import discover

    return is_confidential(url) and discover(url) is not None


def begin(
    session: SessionBase, connector: Connector, *, scope: str = "", client_id: str = "", client_secret: str = ""
) -> Departure:
    from .discovery import discover

    server = discover(connector.url) if connector.url and is_confidential(connector.url) else None
    if server is None:
        raise Refusal("auth_failed", _("%(host)s does not offer OAuth.") % {"host": connector.place})
    client = (
        server.client(client_id, client_secret or _stored_secret(connector, str(server.metadata.issuer), client_id))
        if client_id
        else server.register(redirect_uri(connector))
    )
    attempt, scope = codes.new_attempt(), scope or server.scope
    session[_key(connector)] = {
        **attempt,
        "client": client.sealed(),
        "names_issuer": bool(server.metadata.authorization_response_iss_parameter_supported),
        "destination": connector.destination,
        "until": time.time() + SECONDS_TO_SIGN_IN,
    }
    parameters = {
        **codes.request_for(attempt, client.client_id, redirect_uri(connector)),
        "resource": client.resource,
        **({"scope": scope} if scope else {}),
    }
    url = str(httpx2.URL(str(server.metadata.authorization_endpoint)).copy_merge_params(parameters))
    return Departure(url, host_of(url), scope.split())


def finish(session: SessionBase, caller: Caller, connector: Connector, answer: Mapping[str, Any]) -> None:
    pending = session.get(_key(connector), {})
    if not codes.is_answered(pending, answer):
        raise codes.not_begun()
    del session[_key(connector)]
    if pending["until"] < time.time() or pending["destination"] != connector.destination:
        raise codes.not_begun()
    client = OAuthClient.unsealed(pending["client"])
    if (pending["names_issuer"] or "iss" in answer) and answer.get("iss") != client.issuer:  # RFC 9207
        raise Refusal("auth_failed", _("The answer did not come from the server that you were sent to."))
    tokens = codes.redeem(client.request_tokens, pending, answer.get("code", ""), redirect_uri(connector))
    if tokens is None:
        raise codes.not_given(host_of(client.issuer))
    _store(caller, connector, client, tokens)


@transaction.atomic
def _store(caller: Caller, connector: Connector, client: OAuthClient, tokens: Tokens) -> None:
    fields = {"auth": Connector.Auth.OAUTH, "header": "", "sealed_secret": "", "problem": ""}
    if not Connector.objects.select_for_update().filter(pk=connector.pk, sealed_url=connector.sealed_url).first():
        raise codes.not_begun()
    Connector.objects.filter(pk=connector.pk).update(**fields)
    Login.objects.filter(connector=connector).delete()
    Login.objects.create(connector=connector, sealed_client=client.sealed(), **sealed_fields(tokens))
    connector.refresh_from_db()
    record("account.login_changed", by=caller, subject=connector.id)


def _stored_secret(connector: Connector, issuer: str, client_id: str) -> str:
    login = Login.objects.filter(connector=connector).first()
    is_same = login and (login.client.issuer, login.client.client_id) == (issuer, client_id)
    return login.client.client_secret if login and is_same else ""


def _key(connector: Connector) -> str:
    return f"connector_sign_in.{connector.id}"
