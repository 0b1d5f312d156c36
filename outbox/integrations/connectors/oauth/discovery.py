"""Finding an MCP server's authorization server, and registering there. It imports the mcp package."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import httpx2
from django.conf import settings
from django.utils.translation import gettext as _
from mcp.client.auth import utils
from mcp.shared.auth import OAuthClientInformationFull, OAuthMetadata, ProtectedResourceMetadata
from mcp.shared.auth_utils import check_resource_allowed
from pydantic import BaseModel, ValidationError

from ironbrain.catalog.errors import Refusal
from ironbrain.network.addresses import host_of, is_confidential

from .client import OAuthClient, fetch

ModelT = TypeVar("ModelT", bound=BaseModel)
GRANT_TYPES = ["authorization_code", "refresh_token"]
AUTH_METHODS = ("none", "client_secret_basic", "client_secret_post")


@dataclass(frozen=True)
class AuthorizationServer:
    metadata: OAuthMetadata
    resource: str
    scope: str

    def client(self, client_id: str, client_secret: str, auth_method: str | None = None) -> OAuthClient:
        return OAuthClient(
            issuer=str(self.metadata.issuer),
            token_endpoint=str(self.metadata.token_endpoint),
            resource=self.resource,
            client_id=client_id,
            client_secret=client_secret,
            auth_method=auth_method or self._auth_method(AUTH_METHODS[1:]),
            is_hand_registered=auth_method is None,
        )

    def register(self, redirect_uri: str) -> OAuthClient:
        """RFC 7591."""
        refusal = Refusal(
            "auth_failed",
            _("%(host)s does not let Ironbrain register itself. Register it there, and enter the client ID here.")
            % {"host": host_of(str(self.metadata.issuer))},
        )
        if not self.metadata.registration_endpoint:
            raise refusal
        method = self._auth_method(AUTH_METHODS)
        wanted = {
            "client_name": f"Ironbrain at {host_of(settings.PUBLIC_URL)}",
            "redirect_uris": [redirect_uri],
            "grant_types": GRANT_TYPES,
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
            "application_type": "web" if redirect_uri.startswith("https:") else "native",
            **({"scope": self.scope} if self.scope else {}),
        }
        response = fetch("POST", str(self.metadata.registration_endpoint), json=wanted)
        if not (given := _parsed(response, OAuthClientInformationFull)):
            raise refusal
        return self.client(given.client_id, given.client_secret or "", given.token_endpoint_auth_method or method)

    def _auth_method(self, usable: tuple[str, ...]) -> str:
        offered = self.metadata.token_endpoint_auth_methods_supported or ()
        return next((method for method in usable if method in offered), "client_secret_basic")


def discover(url: str) -> AuthorizationServer | None:
    """None if the server at `url` does not use OAuth."""
    probe = {"jsonrpc": "2.0", "id": 0, "method": "ping"}
    challenge = fetch("POST", url, json=probe, headers={"Accept": "application/json, text/event-stream"})
    named = utils.extract_resource_metadata_from_www_auth(challenge)
    resource = _first(utils.build_protected_resource_metadata_discovery_urls(named, url), ProtectedResourceMetadata)
    # Otherwise a server could have us fetch a token for another one, and hand it over (RFC 9728, 3.3).
    if resource and not check_resource_allowed(url, str(resource.resource)):
        raise _unsafe(url, _("it describes another server"))
    issuer = str(resource.authorization_servers[0]) if resource else None
    metadata = _first(utils.build_oauth_authorization_server_metadata_discovery_urls(issuer, url), OAuthMetadata)
    if metadata is None:
        return None
    _check(metadata, issuer or str(httpx2.URL(url).join("/")), url)
    asked = utils.extract_scope_from_www_auth(challenge)
    scope = utils.get_client_metadata_scopes(asked, resource, metadata if asked or resource else None, GRANT_TYPES)
    return AuthorizationServer(metadata, str(resource.resource) if resource else url.partition("?")[0], scope or "")


def _check(metadata: OAuthMetadata, issuer: str, url: str) -> None:
    if not utils.issuers_match(str(metadata.issuer), issuer):  # RFC 8414, 3.3
        raise _unsafe(url, _("it names another issuer"))
    if not all(
        is_confidential(str(endpoint)) for endpoint in (metadata.authorization_endpoint, metadata.token_endpoint)
    ):
        raise _unsafe(url, _("it has no encryption"))
    if "S256" not in (metadata.code_challenge_methods_supported or ()):
        raise _unsafe(url, _("it does not offer PKCE with S256"))


def _unsafe(url: str, reason: str) -> Refusal:
    message = _("The sign-in of %(host)s is not safe to use: %(reason)s.")
    return Refusal("server_refused", message % {"host": host_of(url), "reason": reason})


def _first(urls: Iterable[str], model: type[ModelT]) -> ModelT | None:
    return next(filter(None, (_parsed(fetch("GET", url), model) for url in urls)), None)


def _parsed(response: httpx2.Response, model: type[ModelT]) -> ModelT | None:
    with suppress(ValidationError):
        return model.model_validate_json(response.content) if response.is_success else None
    return None
