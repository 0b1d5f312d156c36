"""Clients whose id is the HTTPS address of their metadata document."""

import logging
from typing import Any
from urllib.parse import urlsplit

import httpx2
from django.urls import reverse
from oauth2_provider.cimd import CIMDError
from oauth2_provider.settings import oauth2_settings
from oauthlib.common import Request

from ironbrain.accounts.oauth import redirects
from ironbrain.accounts.oauth.clients import MAX_METADATA_BYTES, ClientMetadata
from ironbrain.catalog.errors import Refusal
from ironbrain.network.failures import named_failures
from ironbrain.network.http import http_client

logger = logging.getLogger(__name__)

FRESH_SECONDS = 300


class OnlyForConsent:
    """The consent page is behind the login, so no stranger can make this server fetch an address."""

    def has_permission(self, request: Request, client_id: str) -> bool:
        return bool(urlsplit(request.uri).path.rstrip("/") == reverse("oauth2_provider:authorize"))


class Fetcher:
    def fetch(self, client_id: str) -> tuple[dict[str, Any], int]:
        try:
            document = _download(client_id)
            metadata = ClientMetadata.model_validate({"token_endpoint_auth_method": "none", **document})
        except (Refusal, httpx2.InvalidURL, ValueError) as error:
            logger.warning("The client metadata at %r cannot be used: %s", client_id, error)
            raise CIMDError(str(error)) from error
        schemes = oauth2_settings.ALLOWED_REDIRECT_URI_SCHEMES
        uris = [uri for uri in metadata.redirect_uris if urlsplit(uri).scheme in schemes]
        name = metadata.client_name or urlsplit(client_id).hostname
        return document | metadata.model_dump() | {"redirect_uris": uris, "client_name": name}, FRESH_SECONDS


def _download(url: str) -> dict[str, Any]:
    path = urlsplit(url).path
    if not (redirects.is_acceptable(url) and path) or {".", ".."} & set(path.split("/")):
        raise ValueError("A client id needs a path, and no user name, fragment or dot segment.")
    with named_failures(urlsplit(url).netloc), http_client(timeout=5, max_bytes=MAX_METADATA_BYTES) as client:
        response = client.get(url, headers={"Accept": "application/json"})
    if response.status_code != 200:
        raise ValueError(f"It answered HTTP {response.status_code}.")
    document = response.json()
    if not isinstance(document, dict):
        raise ValueError("It is not a JSON object.")
    return document
