"""TLS contexts. Each verifies the server: by the system's authorities, or by one certificate that a person chose."""

import os
import ssl
from functools import lru_cache


def tls_context(certificate: str = "", protocol: str = "mail") -> ssl.SSLContext:
    """A shared context. Given a PEM `certificate`, it trusts that one and no authority.

    Each `protocol` gets its own, because httpcore writes its ALPN names into the context it is given.
    """
    return _context(certificate, protocol, os.environ.get("SSL_CERT_FILE"))


@lru_cache(maxsize=256)  # loading the authorities takes longer than a handshake
def _context(certificate: str, protocol: str, authorities: str | None) -> ssl.SSLContext:
    if not certificate:
        return ssl.create_default_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=certificate)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    # The certificate itself identifies the server, and self-signed ones seldom carry the name they are reached by.
    context.check_hostname = False
    return context
