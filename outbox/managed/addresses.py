"""The URLs of webhooks and models."""

from contextlib import suppress

import httpx2

from ironbrain.catalog.errors import Refusal
from ironbrain.network import guard
from ironbrain.network.addresses import port_of, read_address
from ironbrain.network.failures import connection_refusal


def read_url(typed: str, example: str) -> str:
    """Refuses at once what the guard is sure to refuse. A name is not looked up before it is approved."""
    url = read_address(typed, example)
    host, port = httpx2.URL(url).host, port_of(httpx2.URL(url))
    with suppress(ValueError):
        if not guard.is_permitted(host, "127.0.0.1" if host == "localhost" else host, port):
            refused = connection_refusal(guard.PrivateAddress(), host)
            raise Refusal("invalid_arguments", refused.message, refused.hint)
    return url
