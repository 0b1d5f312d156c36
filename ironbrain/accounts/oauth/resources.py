"""The two things a token can be issued for (RFC 8707), and the addresses they go by."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest

from ironbrain.accounts.models import Audience
from ironbrain.network.addresses import LOOPBACK_NAMES

PATHS = {Audience.MCP: "/api/mcp", Audience.API: "/api"}
AUDIENCES = {path: audience for audience, path in PATHS.items()} | {"/mcp": Audience.MCP}
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via")


def resource_url(audience: str) -> str:
    return settings.PUBLIC_URL + PATHS[Audience(audience)]


def audience_of(resource: str, request: HttpRequest) -> Audience | None:
    """None for anything but this server, so that no other server can have a client fetch it one of our tokens."""
    for origin in _own_origins(request):
        if resource.lower().startswith(f"{origin}/"):
            return AUDIENCES.get(resource[len(origin) :].removesuffix("/"))
    return None


def client_origin(request: HttpRequest) -> str:
    """The address that the client used. It refuses metadata that names any other (RFC 9728, section 3.3)."""
    direct = f"http://{request.get_host().lower()}"
    # A proxy may put our loopback address in Host. A bare nginx adds no header, but gives itself away by HTTP/1.0.
    proxied = request.META.get("SERVER_PROTOCOL") in ("HTTP/1", "HTTP/1.0") or any(
        header in request.headers for header in PROXY_HEADERS
    )
    return direct if direct in _own_origins(request) and not proxied else settings.PUBLIC_URL


def _own_origins(request: HttpRequest) -> set[str]:
    public = urlsplit(settings.PUBLIC_URL)
    ports = {request.META["SERVER_PORT"], *([public.port] if public.hostname in LOOPBACK_NAMES else [])}
    return {settings.PUBLIC_URL, *(f"http://{host}:{port}" for host in settings.LOOPBACK_HOSTS for port in ports)}
