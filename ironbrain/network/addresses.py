"""Which URLs a person or an agent may name for Ironbrain to call."""

from ipaddress import ip_address

import httpx2
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.network import guard
from ironbrain.network.endpoints import ascii_host

LONGEST_URL = 2000
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def read_address(typed: str, example: str = "https://mcp.example.org/mcp") -> str:
    """The URL in its one spelling. It opens no connection: an agent's URL is not visited before it is approved."""
    try:
        url = parse_url(typed)
    except ValueError:
        message = _("This is not a web address such as %(example)s.") % {"example": example}
        raise Refusal("invalid_arguments", message) from None
    if url.userinfo:
        raise Refusal("invalid_arguments", _("The address holds a user name. Give the login separately."))
    if not (is_confidential(str(url)) or _is_operators_own(url)):
        raise Refusal("invalid_arguments", _("This address has no encryption. Use one that starts with https://."))
    return str(url)


def parse_url(typed: str) -> httpx2.URL:
    """A web address as people paste it, by default with https. Raises ValueError."""
    text = typed.strip().strip("<>\"'")
    try:
        url = httpx2.URL(text if "://" in text else f"https://{text}").copy_with(fragment=None)
        url = url.copy_with(host=ascii_host(url.host))
    except httpx2.InvalidURL as error:
        raise ValueError from error
    if url.scheme not in ("http", "https") or (url.port or 0) > 65535 or len(text) > LONGEST_URL:
        raise ValueError
    return url


def host_of(url: str) -> str:
    return httpx2.URL(url).netloc.decode()


def port_of(url: httpx2.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def is_confidential(url: str) -> bool:
    """Whether a secret may be sent there: by TLS, or without leaving this machine."""
    parsed = httpx2.URL(url)
    return parsed.scheme == "https" or (parsed.scheme == "http" and parsed.host in LOOPBACK_NAMES)


def _is_operators_own(url: httpx2.URL) -> bool:
    """Such as a container beside ours. The address guard still has its say."""
    try:
        return ip_address(url.host).is_private
    except ValueError:
        return url.host in map(str.lower, guard.allowed_hosts(port_of(url)))
