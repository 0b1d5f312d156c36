"""The certificate of a server that no authority vouches for, so that a person can decide to trust it."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from socket import socket

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding

from ironbrain.network import guard
from ironbrain.network.endpoints import Endpoint, NoStartTls
from ironbrain.network.failures import has_unknown_issuer

# What asks for TLS, each with how the last line of its answer begins.
STARTTLS_STEPS = {
    "imap": [(b"", b"* "), (b"a STARTTLS\r\n", b"a ")],
    "smtp": [(b"", b"220 "), (b"EHLO [127.0.0.1]\r\n", b"250 "), (b"STARTTLS\r\n", b"220 ")],
}
MAX_ANSWER_LINES = 50


@dataclass(frozen=True)
class Certificate:
    pem: str
    subject: str
    fingerprint: str
    valid_until: datetime


def describe(pem: str) -> Certificate:
    """Raises ValueError for anything but one certificate."""
    (certificate,) = x509.load_pem_x509_certificates(pem.encode())
    fingerprint = certificate.fingerprint(hashes.SHA256()).hex(":").upper()
    clean = certificate.public_bytes(Encoding.PEM).decode()
    return Certificate(clean, certificate.subject.rfc4514_string(), fingerprint, certificate.not_valid_after_utc)


def untrusted_certificate(endpoint: Endpoint, protocol: str) -> Certificate | None:
    """None if the server is trusted already, or fails for another reason."""
    try:
        with _handshake(endpoint, protocol, endpoint.tls_context()):
            return None
    except OSError as error:
        if not has_unknown_issuer(error):
            return None
    # Only the handshake runs unverified: nothing is sent over this connection.
    look_only = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    look_only.check_hostname, look_only.verify_mode = False, ssl.CERT_NONE
    with suppress(OSError, ValueError), _handshake(endpoint, protocol, look_only) as secured:
        return describe(ssl.DER_cert_to_PEM_cert(secured.getpeercert(binary_form=True) or b""))
    return None


@contextmanager
def _handshake(endpoint: Endpoint, protocol: str, context: ssl.SSLContext) -> Iterator[ssl.SSLSocket]:
    with guard.connect(endpoint.host, endpoint.port) as sock:
        if endpoint.starttls:
            _ask_for_tls(sock, protocol)
        with context.wrap_socket(sock, server_hostname=endpoint.host) as secured:
            yield secured


def _ask_for_tls(sock: socket, protocol: str) -> None:
    with sock.makefile("rb") as answers:
        for command, ending in STARTTLS_STEPS[protocol]:
            sock.sendall(command)
            if not any(answers.readline(2000).startswith(ending) for _line in range(MAX_ANSWER_LINES)):
                raise NoStartTls
