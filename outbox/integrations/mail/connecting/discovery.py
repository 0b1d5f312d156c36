"""From an address to its servers. Nothing here sends a password: a person sees the hosts first."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, ParseError

import httpx2
from defusedxml import ElementTree

from ironbrain.accounts.providers.presets import Preset, preset_for_address, preset_for_exchanger, preset_for_servers
from ironbrain.network import records
from ironbrain.network.endpoints import Endpoint
from ironbrain.network.http import http_client

AUTOCONFIG_URLS = [
    "https://autoconfig.{domain}/mail/config-v1.1.xml",
    "https://{domain}/.well-known/autoconfig/mail/config-v1.1.xml",
]
AUTOCONFIG_TIMEOUT = 4
# RFC 6186 and RFC 8314, TLS from the first byte before STARTTLS.
SERVICES = {"imaps": "imaps", "imap": "imap", "submissions": "smtps", "submission": "smtp"}


@dataclass(frozen=True)
class Servers:
    source: Literal["preset", "autoconfig", "srv"]
    imap_url: str
    smtp_url: str
    username: str
    smtp_username: str = ""

    @property
    def preset(self) -> Preset | None:
        return preset_for_servers(self.imap_url, self.smtp_url)

    def hosts_outside(self, domain: str) -> list[str]:
        """A forged DNS answer would point elsewhere, so a person has to vouch for these (RFC 6186, 6)."""
        hosts = {urlsplit(url).hostname or "" for url in (self.imap_url, self.smtp_url) if url}
        return sorted(host for host in hosts if not f".{host}".endswith(f".{domain}"))


def discover(address: str) -> Servers | None:
    """By the domain's name, else by what it publishes, else by who receives its mail."""
    if preset := preset_for_address(address):
        return from_preset(preset, address)
    domain = address.rpartition("@")[2]
    with ThreadPoolExecutor(len(AUTOCONFIG_URLS) + len(SERVICES) + 1) as pool:
        published = [pool.submit(_autoconfig, url.format(domain=domain), address) for url in AUTOCONFIG_URLS]
        services = {scheme: pool.submit(records.service, name, domain) for name, scheme in SERVICES.items()}
        exchangers = pool.submit(records.mail_exchangers, domain)
    found = [
        *(lookup.result() for lookup in published),
        _from_services({scheme: lookup.result() for scheme, lookup in services.items()}, address),
        *(from_preset(preset, address) for preset in map(preset_for_exchanger, exchangers.result()) if preset),
    ]
    return next(filter(None, found), None)


def from_preset(preset: Preset, address: str) -> Servers:
    # A bare name is only unique within the provider's own domains.
    local = address.rpartition("@")[0] if preset_for_address(address) is preset else address
    imap_login, smtp_login = (
        form.format(address=address, local=local) for form in (preset.imap_login, preset.smtp_login)
    )
    return Servers(
        "preset", preset.imap_url, preset.smtp_url, imap_login, smtp_login if smtp_login != imap_login else ""
    )


def _autoconfig(url: str, address: str) -> Servers | None:
    try:
        with http_client(timeout=AUTOCONFIG_TIMEOUT, max_bytes=100_000, follow_redirects=True) as http:
            response = http.get(url, params={"emailaddress": address}).raise_for_status()
        document = ElementTree.fromstring(response.content)
    except (httpx2.HTTPError, httpx2.InvalidURL, ParseError, ValueError, LookupError):
        return None
    imap_url, imap_login = _best_server(document, "incomingServer", "imap", address)
    smtp_url, smtp_login = _best_server(document, "outgoingServer", "smtp", address)
    if not (imap_url or smtp_url):
        return None
    username = imap_login or smtp_login or address
    return Servers("autoconfig", imap_url, smtp_url, username, smtp_login if smtp_login != username else "")


def _best_server(document: Element, tag: str, protocol: str, address: str) -> tuple[str, str]:
    """Its URL and user name. Servers without encryption are passed over."""
    for socket_type, scheme in (("SSL", f"{protocol}s"), ("STARTTLS", protocol)):
        for server in document.iterfind(f"emailProvider/{tag}[@type='{protocol}']"):
            host, port, security, login = (
                _text(server, name, address) for name in ("hostname", "port", "socketType", "username")
            )
            if security.upper() == socket_type and (url := _valid_url(scheme, host, port)):
                return url, login
    return "", ""


def _text(server: Element, name: str, address: str) -> str:
    local, _, domain = address.rpartition("@")
    text = server.findtext(name, "").strip()
    return text.replace("%EMAILADDRESS%", address).replace("%EMAILLOCALPART%", local).replace("%EMAILDOMAIN%", domain)


def _from_services(targets: dict[str, tuple[str, int] | None], address: str) -> Servers | None:
    urls = {scheme: _valid_url(scheme, *target) if target else "" for scheme, target in targets.items()}
    imap_url, smtp_url = urls["imaps"] or urls["imap"], urls["smtps"] or urls["smtp"]
    return Servers("srv", imap_url, smtp_url, address) if imap_url or smtp_url else None


def _valid_url(scheme: str, host: str, port: object) -> str:
    protocol = scheme.removesuffix("s")
    with suppress(ValueError):
        return Endpoint.parse(f"{scheme}://{host}:{port}", protocol).url(protocol)
    return ""
