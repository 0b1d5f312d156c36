"""Where a mail server listens, and how TLS begins there."""

import re
import socket
import ssl
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

import idna

from ironbrain.network import guard
from ironbrain.network.tls import tls_context

DEFAULT_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}


class NoStartTls(OSError):
    """The server offers no way to encrypt the connection."""


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    starttls: bool = False
    certificate: str = ""

    @classmethod
    def parse(cls, url: str, protocol: str, certificate: str = "") -> Self:
        """Reads `imaps://host:993` and the like, where the scheme without "s" means STARTTLS. Raises ValueError."""
        parts = urlsplit(url.strip())
        extras = parts.username or parts.password or parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in (protocol, f"{protocol}s") or not parts.hostname or extras:
            raise ValueError(f"Expected {protocol}s://HOST:PORT, or {protocol}://HOST:PORT for STARTTLS.")
        port = parts.port or DEFAULT_PORTS[parts.scheme]
        return cls(ascii_host(parts.hostname), port, parts.scheme == protocol, certificate)

    def url(self, protocol: str) -> str:
        return f"{protocol}{'' if self.starttls else 's'}://{self}"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def tls_context(self) -> ssl.SSLContext:
        return tls_context(self.certificate)

    def open(self, timeout: float = guard.CONNECT_TIMEOUT) -> socket.socket:
        """A guarded socket, already encrypted unless the protocol has to ask for STARTTLS first."""
        sock = guard.connect(self.host, self.port, timeout)
        return sock if self.starttls else self.tls_context().wrap_socket(sock, server_hostname=self.host)


def ascii_host(host: str) -> str:
    """A host name or address as DNS spells it, so that a look-alike shows as punycode. Raises ValueError."""
    host = host.strip().lower().removesuffix(".")
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        name = host if host.isascii() else idna.encode(host, uts46=True).decode()
    if len(name) > 253 or not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*", name):
        raise ValueError("That is not a host name.")
    return name
