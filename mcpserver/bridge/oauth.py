"""The client's side of OAuth 2.1: discovery, registration, PKCE and the token endpoint."""

import base64
import hashlib
import secrets
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from mcpserver.bridge.errors import BridgeError, auth_failed, connection_failed
from mcpserver.bridge.settings import Settings, is_confidential
from mcpserver.bridge.store import Login
from mcpserver.bridge.web import Web, json_object

CLIENT_NAME = "Ironbrain for desktop (ironbrain-mcp)"
EXPIRY_MARGIN_SECONDS = 60


class RefusedError(BridgeError):
    """The server understood the request and will never grant it."""


@dataclass(frozen=True)
class Attempt:
    client_id: str
    redirect_uri: str
    state: str = field(default_factory=secrets.token_urlsafe)
    verifier: str = field(default_factory=secrets.token_urlsafe, repr=False)


class AuthorizationServer:
    def __init__(self, settings: Settings, web: Web) -> None:
        self._settings = settings
        self._web = web
        resource = self._document(f"{settings.platform_url}/.well-known/oauth-protected-resource/api/mcp")
        self.issuer: str = resource["authorization_servers"][0]
        self._resource: str = resource["resource"]
        # RFC 9728, section 3.3. The second form is a platform reached on loopback that goes by its public address.
        if self._resource not in (settings.mcp_url, f"{self.issuer}/api/mcp"):
            raise connection_failed(f"{settings.mcp_url} claims to be {self._resource}.")
        self._scopes = settings.scopes or " ".join(resource.get("scopes_supported", []))
        self._metadata = self._document(f"{self.issuer}/.well-known/oauth-authorization-server")
        if self._metadata["issuer"] != self.issuer or not is_confidential(self._metadata["authorization_endpoint"]):
            raise connection_failed(f"The sign-in metadata of {self.issuer} points somewhere else.")

    def begin(self, redirect_uri: str) -> Attempt:
        return Attempt(self._settings.client_id or self._register(redirect_uri), redirect_uri)

    def authorization_url(self, attempt: Attempt) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest()).rstrip(b"=")
        query = {
            "response_type": "code",
            "client_id": attempt.client_id,
            "redirect_uri": attempt.redirect_uri,
            "scope": self._scopes,
            "state": attempt.state,
            "resource": self._resource,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        return f"{self._metadata['authorization_endpoint']}?{urlencode(query)}"

    def finish(self, attempt: Attempt, answer: dict[str, str]) -> Login:
        if answer.get("error") == "access_denied":
            raise auth_failed("Access was not allowed.")
        if "code" not in answer:
            raise auth_failed(f"Ironbrain refused the sign-in: {_reason(answer)}")
        if answer.get("iss") != self.issuer:  # RFC 9207
            raise auth_failed(f"The answer did not come from {self.issuer}.")
        grant = {"code": answer["code"], "code_verifier": attempt.verifier, "redirect_uri": attempt.redirect_uri}
        return self._token(attempt.client_id, grant_type="authorization_code", resource=self._resource, **grant)

    def refresh(self, login: Login) -> Login:
        return self._token(login.client_id, grant_type="refresh_token", refresh_token=login.refresh_token)

    def revoke(self, login: Login) -> None:
        self._post("revocation_endpoint", data={"client_id": login.client_id, "token": login.refresh_token})

    def _register(self, redirect_uri: str) -> str:
        client = {
            "client_name": CLIENT_NAME,
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "token_endpoint_auth_method": "none",
        }
        return str(self._post("registration_endpoint", json=client)["client_id"])

    def _token(self, client_id: str, **grant: str) -> Login:
        tokens = self._post("token_endpoint", data={"client_id": client_id, **grant})
        expires_at = time.time() + tokens["expires_in"] - EXPIRY_MARGIN_SECONDS
        return Login(client_id, tokens["refresh_token"], tokens["access_token"], expires_at)

    def _post(self, endpoint: str, **body: Any) -> dict[str, Any]:
        response = self._web.request("POST", self._metadata[endpoint], **body)
        answer = json_object(response)
        if response.status_code in (400, 401) and "error" in answer:
            raise RefusedError(**auth_failed(f"Ironbrain refused the sign-in: {_reason(answer)}").details)
        if not response.is_success:
            raise connection_failed(f"{response.url} answered HTTP {response.status_code}.")
        return answer

    def _document(self, url: str) -> dict[str, Any]:
        response = self._web.request("GET", url)
        if not (response.is_success and (document := json_object(response))):
            raise connection_failed(f"{url} answered HTTP {response.status_code}, without sign-in metadata.")
        return document


def _reason(answer: dict[str, str]) -> str:
    return answer.get("error_description") or f"{answer.get('error')}."
