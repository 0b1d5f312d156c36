"""From nothing to a logged-in IMAP connection, and what its failures mean."""

import imaplib
import re
from collections.abc import Callable
from functools import partial

from django.utils.translation import gettext as _
from imapclient.exceptions import IMAPClientError

from ironbrain.catalog.errors import Refusal
from ironbrain.network.endpoints import Endpoint, NoStartTls
from ironbrain.network.failures import connection_refusal
from outbox.integrations.mail.imap_client import Client, Protocol
from outbox.integrations.mail.login import Credentials, LoginRejected, log_in
from outbox.integrations.mail.models import MailAccount

# RFC 5530's codes for "not now"; and how providers word it without one, unless they blame the password.
PASSING_CODE = re.compile(r"\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG|OVERQUOTA)\]", re.IGNORECASE)
PASSING_WORDS = re.compile(
    r"too many|maximum number|try again|temporar|unavailable|server error|internal error|throttl|exceeded"
    r"|authenticated but not connected",
    re.IGNORECASE,
)
BLAMES_SECRET = re.compile(r"\[AUTHENTICATIONFAILED\]|password|credentials", re.IGNORECASE)


def open_client(account: MailAccount, spellings: dict[str, bytes] | None = None) -> Client:
    """A new connection, which the caller has to drop."""
    return log_in(account, partial(_open, require_imap(account), {} if spellings is None else spellings), "imap")


def require_imap(account: MailAccount) -> Endpoint:
    if endpoint := account.imap:
        return endpoint
    message = _("%(address)s has no IMAP server.") % {"address": account.address}
    raise Refusal("missing_config", message, _("Its owner can add one on the account's page."))


def refusal_for(error: Exception, endpoint: Endpoint) -> Refusal:
    if is_drop(error):
        return connection_refusal(error, str(endpoint))
    message = _("%(host)s refused: %(said)s") % {"host": endpoint, "said": _wording(error)[:200]}
    return Refusal("server_refused", message, _("Check that the folder or email still exists, then try again."))


def is_drop(error: BaseException | None) -> bool:
    return isinstance(error, OSError | imaplib.IMAP4.abort)


def start_tls(protocol: Protocol) -> None:
    # After PREAUTH, STARTTLS is not allowed: going on would leave the whole session in the clear.
    if protocol.state != "NONAUTH" or "STARTTLS" not in protocol.capabilities:
        raise NoStartTls
    protocol.starttls(protocol.endpoint.tls_context())


def _open(endpoint: Endpoint, spellings: dict[str, bytes], credentials: Credentials) -> Client:
    client = None
    try:
        client = Client(endpoint, spellings)
        if endpoint.starttls:
            start_tls(client.protocol)
        _sign_in(client, credentials)
        _introduce(client)
    except BaseException as error:
        if client:
            client.drop()
        if isinstance(error, IMAPClientError):
            error.args = (credentials.scrub(_wording(error)),)
        if isinstance(error, OSError | IMAPClientError):
            raise connection_refusal(error, str(endpoint)) from error
        raise
    client.tidy()
    return client


def _sign_in(client: Client, credentials: Credentials) -> None:
    client.tidy()  # what was offered before the login does not hold after it
    said = _refusal_of(partial(_authenticate, client.protocol, credentials))
    if said is None:
        return
    if PASSING_CODE.search(said) or (PASSING_WORDS.search(said) and not BLAMES_SECRET.search(said)):
        facts = {"host": client.endpoint, "said": credentials.scrub(said)}
        message = _("%(host)s cannot take a login now: “%(said)s”") % facts
        raise Refusal("connection_failed", message, _("Try again in a few minutes."))
    raise LoginRejected(said)


def _authenticate(protocol: Protocol, credentials: Credentials) -> None:
    typed = credentials.username + credentials.secret
    if credentials.is_token:
        _sasl(protocol, "XOAUTH2", credentials.xoauth2)
    elif typed.isascii() and typed.isprintable() and "LOGINDISABLED" not in protocol.capabilities:
        protocol.login(protocol._quote(credentials.username), credentials.secret)  # imaplib quotes only the password
    else:
        _sasl(protocol, "PLAIN", credentials.plain)


def _sasl(protocol: Protocol, mechanism: str, response: str) -> None:
    # XOAUTH2 reports a failure as a second challenge, which wants an empty answer.
    answers = iter([response.encode()])
    protocol.authenticate(mechanism, lambda _challenge: next(answers, b""))


def _introduce(client: Client) -> None:
    """NetEase refuses SELECT without an ID. A server that refuses either of these still serves mail."""
    if client.has_capability("ID"):
        _refusal_of(partial(client.id_, {"name": "Ironbrain", "version": "1", "vendor": "Ironbrain"}))
    if client.has_capability("CONDSTORE"):
        _refusal_of(partial(client.enable, "CONDSTORE"))


def _refusal_of(command: Callable[[], object]) -> str | None:
    try:
        command()
    except IMAPClientError as error:
        if is_drop(error):
            raise
        return _wording(error)
    return None


def _wording(error: Exception) -> str:
    said = error.args[0] if error.args else ""
    return said.decode(errors="replace") if isinstance(said, bytes) else str(said)
