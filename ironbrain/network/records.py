"""DNS records by which a domain names its servers."""

from typing import Any

import dns.exception
import dns.resolver

LOOKUP_TIMEOUT = 3.0


def service(name: str, domain: str) -> tuple[str, int] | None:
    """The preferred host and port of a service such as "imaps" (RFC 6186). A target of "." means there is none."""
    records = sorted(_lookup(f"_{name}._tcp.{domain}.", "SRV"), key=lambda record: (record.priority, -record.weight))
    offered = [(record.target.to_text().rstrip("."), record.port) for record in records]
    return next(((host, port) for host, port in offered if host and port), None)


def mail_exchangers(domain: str) -> list[str]:
    records = sorted(_lookup(f"{domain}.", "MX"), key=lambda record: record.preference)
    return [record.exchange.to_text().rstrip(".").lower() for record in records]


def _lookup(name: str, kind: str) -> list[Any]:
    try:
        return list(dns.resolver.resolve(name, kind, lifetime=LOOKUP_TIMEOUT))
    except dns.exception.DNSException:
        return []
