import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from mcpserver.bridge.errors import connection_failed, no_answer
from mcpserver.bridge.settings import Settings, is_confidential, is_loopback

TIMEOUT = httpx2.Timeout(8, connect=4)


class Web:
    """Kept connections to the platform, with network failures turned into errors an agent can act on."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._clients: dict[str, httpx2.Client] = {}

    def request(self, method: str, url: str, **options: Any) -> httpx2.Response:
        with self.stream(method, url, **options) as response:
            response.read()
            return response

    @contextmanager
    def stream(self, method: str, url: str, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with self._client(url).stream(method, url, **options) as response:
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise connection_failed(f"Could not connect to {url}: {error}.") from error
        except httpx2.HTTPError as error:
            raise no_answer(f"The connection to {url} broke before the answer came: {error}.") from error

    def _client(self, url: str) -> httpx2.Client:
        if url not in self._clients:
            self._clients[url] = self._new_client(url)
        return self._clients[url]

    def _new_client(self, url: str) -> httpx2.Client:
        if not is_confidential(url):
            raise connection_failed(f"{url} is not encrypted, so no token is sent there.")
        local = is_loopback(url)
        # Plain HTTP needs no certificates, and loading them would slow the start.
        unverified = url.startswith("http:") or (local and self._settings.allow_insecure_tls)
        return httpx2.Client(
            verify=False if unverified else ssl.create_default_context(),
            trust_env=not local,
            timeout=TIMEOUT,
            headers={"User-Agent": "ironbrain-mcp"},
        )


def json_object(response: httpx2.Response) -> dict[str, Any]:
    """The body, or nothing where a proxy answered with a page of its own."""
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
