"""HTTP through the address guard, with a bound on the time and the size of each answer."""

import ssl
import time
from contextvars import ContextVar
from typing import Any

import httpcore2
import httpx2
from httpcore2._backends.sync import SyncStream

from ironbrain.network import guard
from ironbrain.network.tls import tls_context

_deadline: ContextVar[float] = ContextVar("deadline")


class ResponseTooLarge(httpx2.TransportError):
    pass


class NotEncrypted(httpx2.ConnectError):
    """The URL, or one that it redirects to, is not HTTPS."""


def http_client(
    *, timeout: float = 20, max_bytes: int = 1_000_000, allow_http: bool = False, certificate: str = "", **options: Any
) -> httpx2.Client:
    """A client whose every request, redirects included, passes the guard. `options` go to `httpx2.Client`.

    `timeout` covers a whole request, and `max_bytes` the body after decompression. Proxy variables and .netrc are
    ignored: a proxy would connect in the guard's place, and .netrc would lend the operator's logins to any URL.
    """
    headers = {"User-Agent": "Ironbrain", **options.pop("headers", {})}
    return httpx2.Client(
        transport=_GuardedTransport(tls_context(certificate, "http"), timeout, max_bytes, allow_http),
        timeout=httpx2.Timeout(timeout, connect=min(timeout, guard.CONNECT_TIMEOUT)),
        trust_env=False,
        max_redirects=5,
        headers=headers,
        **options,
    )


class _GuardedTransport(httpx2.HTTPTransport):
    def __init__(self, context: ssl.SSLContext, timeout: float, max_bytes: int, allow_http: bool) -> None:
        # The parent builds nothing but this pool, and has no argument for a network backend.
        self._pool = httpcore2.ConnectionPool(ssl_context=context, keepalive_expiry=60, network_backend=_Backend())
        self.timeout, self.max_bytes, self.allow_http = timeout, max_bytes, allow_http

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.url.scheme == "http" and not self.allow_http:
            raise NotEncrypted(f"{request.url.host} is not reached by HTTPS")
        _deadline.set(time.monotonic() + self.timeout)
        response = super().handle_request(request)
        try:
            body = self._bounded_body(response)
        finally:
            response.close()
        response.headers.pop("Content-Encoding", None)
        return httpx2.Response(
            response.status_code,
            headers=response.headers,
            stream=httpx2.ByteStream(body),
            extensions=response.extensions,
        )

    def _bounded_body(self, response: httpx2.Response) -> bytes:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > self.max_bytes:
                raise ResponseTooLarge(f"{self.max_bytes:,} bytes")
        return bytes(body)


class _Backend(httpcore2.NetworkBackend):
    def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, local_address: Any = None, socket_options: Any = None
    ) -> httpcore2.NetworkStream:
        try:
            return _Stream(guard.connect(host, port, timeout or guard.CONNECT_TIMEOUT))
        except TimeoutError as error:
            raise httpcore2.ConnectTimeout(error) from error
        except OSError as error:
            raise httpcore2.ConnectError(error) from error


class _Stream(SyncStream):
    """Reads against the request's deadline, which a server that drips bytes cannot extend."""

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        left = _deadline.get() - time.monotonic()
        if left <= 0:
            raise httpcore2.ReadTimeout("timed out")
        return super().read(max_bytes, min(left, timeout or left))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return _Stream(super().start_tls(ssl_context, server_hostname, timeout).get_extra_info("socket"))
