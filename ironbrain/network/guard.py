"""The address guard: no host that a user names reaches a private network, unless the operator allows it."""

import re
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from django.conf import settings

CONNECT_TIMEOUT = 10.0

Address = IPv4Address | IPv6Address
Target = tuple[socket.AddressFamily, Any]

NAT64 = ip_network("64:ff9b::/96")
# `is_global` lets these pass: protocol assignments (before Python 3.11.10), Azure's host agent, site-local IPv6.
ALSO_PRIVATE = [ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"), ip_network("fec0::/10")]


class PrivateAddress(OSError):
    """The host has only addresses that the operator has not allowed."""


def connect(host: str, port: int, timeout: float = CONNECT_TIMEOUT) -> socket.socket:
    """Opens a TCP connection, or raises OSError.

    The name is resolved once and the checked address is the one dialled, so a changing DNS answer gains nothing.
    """
    *earlier, last = _permitted_targets(host, port)
    deadline = time.monotonic() + timeout
    for target in earlier[:3]:
        # A route that swallows packets, as broken IPv6 does, must leave time for the next address.
        with suppress(OSError):
            return _dial(target, (deadline - time.monotonic()) / 3, timeout)
    return _dial(last, deadline - time.monotonic(), timeout)


def is_permitted(host: str, address: str, port: int | None = None) -> bool:
    """Whether `host` may be reached at `address`."""
    destination = _destination(ip_address(address))
    return _is_public(destination) or any(_covers(entry, host, destination) for entry in allowed_hosts(port))


def allowed_hosts(port: int | None) -> list[str]:
    """The operator's names and networks. An entry such as mail.lan:993 counts for that port alone."""
    return [_for_port(entry, port) for entry in settings.PRIVATE_HOSTS]


def _permitted_targets(host: str, port: int) -> Sequence[Target]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except ValueError as error:  # an empty or overlong label
        raise socket.gaierror(socket.EAI_NONAME, "Not a host name") from error
    targets = [(family, address) for family, _, _, _, address in found if is_permitted(host, str(address[0]), port)]
    if not targets:
        raise PrivateAddress(f"{host} is a private address")
    return targets


def _dial(target: Target, patience: float, timeout: float) -> socket.socket:
    family, address = target
    sock = socket.socket(family, socket.SOCK_STREAM)
    try:
        sock.settimeout(max(patience, 0.01))
        sock.connect(address)
        sock.settimeout(timeout)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except OSError:
        sock.close()
        raise
    return sock


def _destination(address: Address) -> Address:
    """An IPv6 address that wraps an IPv4 address leads where that one does."""
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: Address) -> bool:
    if address.is_multicast or address.is_reserved:
        return False
    return address.is_global and not any(address in network for network in ALSO_PRIVATE)


def _for_port(entry: str, port: int | None) -> str:
    with_port = re.fullmatch(rf"\[(.+)\]:{port}|([^:]+):{port}", entry.strip()) if port else None
    return with_port[1] or with_port[2] if with_port else entry


def _covers(entry: str, host: str, address: Address) -> bool:
    try:
        return address in ip_network(entry.strip(), strict=False)
    except ValueError:
        return entry.strip().lower().rstrip(".") == host.lower().rstrip(".")
