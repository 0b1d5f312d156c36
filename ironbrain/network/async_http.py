"""The guarded HTTP client for asyncio. It streams, so the caller bounds the time of a whole exchange."""

from collections.abc import AsyncIterator
from typing import Any

import anyio
import httpcore2
import httpx2
from anyio.abc import SocketStream
from httpcore2._backends.anyio import AnyIOStream

from ironbrain.network import guard
from ironbrain.network.http import NotEncrypted, ResponseTooLarge
from ironbrain.network.tls import tls_context


def async_http_client(*, max_bytes: int, allow_http: bool = False, **options: Any) -> httpx2.AsyncClient:
    """Guarded as `http_client` is. `max_bytes` bounds each body after decompression."""
    return httpx2.AsyncClient(
        transport=_GuardedTransport(max_bytes, allow_http),
        timeout=httpx2.Timeout(None, connect=guard.CONNECT_TIMEOUT),
        trust_env=False,
        max_redirects=5,
        headers={"User-Agent": "Ironbrain"},
        **options,
    )


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, max_bytes: int, allow_http: bool) -> None:
        # Many servers close an idle connection after 5 s, and a POST that meets the close cannot be repeated.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=tls_context("", "http"), keepalive_expiry=4, network_backend=_Backend()
        )
        self.max_bytes, self.allow_http = max_bytes, allow_http

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.scheme == "http" and not self.allow_http:
            raise NotEncrypted(f"{request.url.host} is not reached by HTTPS")
        response = await super().handle_async_request(request)
        headers = response.headers.copy()
        headers.pop("Content-Encoding", None)
        body = _BoundedBody(response, self.max_bytes)
        return httpx2.Response(response.status_code, headers=headers, stream=body, extensions=response.extensions)


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, max_bytes: int) -> None:
        self.response, self.max_bytes = response, max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.response.aiter_bytes():
            size += len(chunk)
            if size > self.max_bytes:
                raise ResponseTooLarge(f"{self.max_bytes:,} bytes")
            yield chunk

    async def aclose(self) -> None:
        await self.response.aclose()


class _Backend(httpcore2.AsyncNetworkBackend):
    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, local_address: Any = None, socket_options: Any = None
    ) -> httpcore2.AsyncNetworkStream:
        try:
            sock = await anyio.to_thread.run_sync(guard.connect, host, port, timeout or guard.CONNECT_TIMEOUT)
            return AnyIOStream(await SocketStream.from_socket(sock))
        except TimeoutError as error:
            raise httpcore2.ConnectTimeout(error) from error
        except OSError as error:
            raise httpcore2.ConnectError(error) from error
