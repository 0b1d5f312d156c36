"""Turns a failed connection into a refusal that names the cause."""

import errno
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.network.endpoints import NoStartTls
from ironbrain.network.guard import PrivateAddress
from ironbrain.network.http import NotEncrypted, ResponseTooLarge

# OpenSSL's X509_V_ERR_* numbers.
OUT_OF_DATE = {9, 10}
UNKNOWN_ISSUER = {2, 18, 19, 20, 21}
WRONG_NAME = {62, 64}


@contextmanager
def named_failures(host: str) -> Iterator[None]:
    try:
        yield
    except (OSError, httpx2.RequestError, httpx2.InvalidURL) as error:
        raise connection_refusal(error, host) from error


def connection_refusal(error: BaseException, host: str) -> Refusal:
    """Never quotes the error, which may hold a URL with a secret in it."""
    if isinstance(error, ResponseTooLarge):
        message = _("The answer from %(host)s is larger than the limit of %(limit)s.") % {"host": host, "limit": error}
        return Refusal("too_large", message, _("Ask for less, or use a smaller source."))
    explanation = next(filter(None, map(_explain, causes(error))), None)
    message, hint = explanation or (_("The connection to %(host)s broke off."), _("Try again in a moment."))
    return Refusal("connection_failed", message % {"host": host}, hint)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and those behind it: smtplib, imaplib and httpx2 each wrap what the socket raised."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def has_unknown_issuer(error: BaseException) -> bool:
    return any(getattr(cause, "verify_code", None) in UNKNOWN_ISSUER for cause in causes(error))


def _explain(error: BaseException) -> tuple[str, str] | None:
    match error:
        case PrivateAddress():
            return (
                _("%(host)s leads to a private network, which this server does not connect to."),
                _("The operator can allow it by adding it to IRONBRAIN_PRIVATE_HOSTS."),
            )
        case socket.gaierror():
            return _("The name %(host)s could not be found."), _("Check its spelling, and that this server is online.")
        case ssl.SSLCertVerificationError():
            return _explain_certificate(error.verify_code)
        case ssl.SSLError() if not isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError):
            return (
                _("%(host)s did not agree on TLS encryption."),
                _("Check the port, and whether it expects TLS or STARTTLS."),
            )
        case NoStartTls():
            return (
                _("%(host)s does not offer STARTTLS, so the login was not sent."),
                _("Use the server's TLS port: usually 993 for IMAP and 465 for SMTP."),
            )
        case NotEncrypted():
            return _("%(host)s is, or redirects to, an address without encryption."), _("Use an https:// address.")
        case httpx2.InvalidURL() | httpx2.UnsupportedProtocol():
            return _("The address of %(host)s is not a valid web address."), _("Use an https:// address.")
        case httpx2.TooManyRedirects():
            return _("%(host)s redirects too many times."), _("Use the address that it finally leads to.")
        case ConnectionRefusedError():
            return _("%(host)s refused the connection."), _("Check the port, and that the server is running.")
        case TimeoutError() | httpx2.TimeoutException():
            return _("%(host)s did not answer in time."), _("Check the port and its encryption, or try again later.")
        case OSError(errno=errno.ENETUNREACH | errno.EHOSTUNREACH):
            return _("%(host)s cannot be reached from this server."), _("Check the network and its firewall.")
    return None


def _explain_certificate(code: int) -> tuple[str, str]:
    if code in WRONG_NAME:
        return _("The certificate of %(host)s is for another name."), _("Use the host name that your provider gives.")
    if code in OUT_OF_DATE:
        return _("The certificate of %(host)s has expired or is not valid yet."), _("Its operator has to renew it.")
    return (
        _("The certificate of %(host)s is not trusted: it is self-signed, from an unknown issuer, or has changed."),
        _("If the server is your own, you can trust its certificate when you connect or repair the account."),
    )
