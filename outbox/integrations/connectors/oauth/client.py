"""Our registration at one authorization server, and its token endpoint."""

from typing import Any, Self
from urllib.parse import quote_plus

import httpx2
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from ironbrain.accounts.providers.clients import TOKEN_TIMEOUT, ConsentEnded, Tokens
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.catalog.errors import Refusal
from ironbrain.network.addresses import host_of, is_confidential
from ironbrain.network.failures import named_failures
from ironbrain.network.http import http_client

# Without `expires_in`, a token is used until the server refuses it.
UNSTATED_LIFETIME = 365 * 24 * 3600


class OAuthClient(BaseModel):
    issuer: str
    token_endpoint: str
    resource: str = Field(repr=False)
    client_id: str
    client_secret: str = Field("", repr=False)
    auth_method: str = "none"
    is_hand_registered: bool = False

    @classmethod
    def unsealed(cls, sealed: str) -> Self:
        return cls.model_validate_json(unseal(sealed))

    def sealed(self) -> str:
        return seal(self.model_dump_json())

    def request_tokens(self, **form: str) -> Tokens:
        form |= {"client_id": self.client_id, "resource": self.resource}
        auth = None
        if self.client_secret and self.auth_method == "client_secret_post":
            form["client_secret"] = self.client_secret
        elif self.client_secret:
            auth = quote_plus(self.client_id), quote_plus(self.client_secret)  # RFC 6749, 2.3.1
        response = fetch("POST", self.token_endpoint, data=form, auth=auth)
        tokens = _tokens_in(response)
        if response.is_success and tokens.access_token:
            return tokens
        if tokens.error and response.status_code in (200, 400, 401) and tokens.error != "temporarily_unavailable":
            raise self.ended()
        values = {"name": host_of(self.token_endpoint), "status": response.status_code}
        raise Refusal("connection_failed", _("%(name)s gave no token (HTTP %(status)s).") % values)

    def ended(self) -> ConsentEnded:
        message = _("The sign-in at %(host)s has expired or was withdrawn.") % {"host": host_of(self.token_endpoint)}
        return ConsentEnded("auth_failed", message, _("Its owner has to sign in again on the connector's page."))


def fetch(method: str, url: str, **request: Any) -> httpx2.Response:
    """Follows no redirect. The server names these URLs, so each passes the address guard."""
    with named_failures(_("The sign-in server")):
        host, allow_http = host_of(url), is_confidential(url)
    with named_failures(host), http_client(timeout=TOKEN_TIMEOUT, allow_http=allow_http) as http:
        return http.request(method, url, headers={"Accept": "application/json"} | request.pop("headers", {}), **request)


def _tokens_in(response: httpx2.Response) -> Tokens:
    tokens = Tokens.read(response.content)
    stated = "expires_in" in tokens.model_fields_set
    tokens.expires_in = min(max(tokens.expires_in, 0), UNSTATED_LIFETIME) if stated else UNSTATED_LIFETIME
    return tokens
