"""Submitting a message over SMTP, on a kept connection, with a verdict for each recipient."""

import smtplib
import socket
import threading
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal
from uuid import UUID

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.network.endpoints import Endpoint, NoStartTls
from ironbrain.network.failures import connection_refusal
from outbox.integrations.mail.login import Credentials, LoginRejected, log_in, require_working_login
from outbox.integrations.mail.models import MailAccount

REPLY_TIMEOUT = 30.0
FINAL_REPLY_TIMEOUT = 600.0  # RFC 5321, 4.5.3.2.6: giving up early would make a slow success an unknown
KEPT_FOR = 60.0

Reply = tuple[int, str]


@dataclass(frozen=True)
class Verdict:
    status: Literal["accepted", "refused", "deferred", "unknown"]
    reply: str = ""

    @classmethod
    def of(cls, reply: Reply) -> "Verdict":
        code, text = reply
        if not 200 <= code < 600:
            return cls("unknown")
        return cls("accepted" if code < 300 else "refused" if code >= 500 else "deferred", f"{code} {text}")


class _Session(smtplib.SMTP):
    login_used: object = None
    closer: threading.Timer

    def __init__(self, endpoint: Endpoint, credentials: Credentials) -> None:
        # The default name costs a DNS query, and would put this host's name into Received.
        super().__init__(local_hostname="[127.0.0.1]")
        self.endpoint, self.credentials, self._host = endpoint, credentials, endpoint.host

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        sock = self.endpoint.open()
        sock.settimeout(REPLY_TIMEOUT)
        return sock

    def begin(self) -> None:
        self._require(self.connect(self.endpoint.host, self.endpoint.port), 220)
        self._require(self.ehlo(), 250)
        if self.endpoint.starttls:
            if not self.has_extn("starttls"):
                raise NoStartTls
            self.starttls(context=self.endpoint.tls_context())
            self._require(self.ehlo(), 250)
        code, text = self._authenticate()
        if code in (530, 534, 535):
            raise LoginRejected(f"{code} {text.decode(errors='replace')}")
        self._require((code, text), 235)

    def _authenticate(self) -> tuple[int, bytes]:
        """Not smtplib's `login`, which takes only ASCII and tries a wrong password once per mechanism."""
        login, offered = self.credentials, self.esmtp_features.get("auth", "").upper().split()
        if login.is_token:
            command, answers = f"XOAUTH2 {_base64(login.xoauth2)}", [""]  # a failure comes as a challenge
        elif "PLAIN" in offered:
            command, answers = f"PLAIN {_base64(login.plain)}", []
        elif "LOGIN" in offered:
            command, answers = "LOGIN", [login.username, login.secret]
        else:
            message = _("%(host)s offers no login by password.") % {"host": self.endpoint}
            raise Refusal("connection_failed", message, _("Use the port for mail programs: usually 465 or 587."))
        reply = self.docmd("AUTH", command)
        while reply[0] == 334 and answers:
            reply = self.docmd(_base64(answers.pop(0)))
        return reply

    def _require(self, reply: tuple[int, bytes], code: int) -> None:
        if reply[0] != code:
            said = " ".join(map(str, self._readable(reply)))
            message = _("%(host)s cannot take mail now: %(said)s") % {"host": self.endpoint, "said": said}
            raise Refusal("connection_failed", message, _("Check the port, or try again in a few minutes."))

    def _readable(self, reply: tuple[int, bytes]) -> Reply:
        return reply[0], self.credentials.scrub(reply[1].decode(errors="replace").replace("\0", ""))

    def offer(self, sender: str, recipients: Sequence[str], size: int) -> dict[str, Verdict]:
        """Everything up to the message itself. If anyone is accepted, the server now waits for it."""
        mail = f"MAIL FROM:<{sender}>" + (f" SIZE={size}" if self.has_extn("size") else "")
        replies = self._converse([mail, *(f"RCPT TO:<{address}>" for address in recipients), "DATA"])
        if any(not 200 <= code < 600 for code, _text in replies):
            raise smtplib.SMTPServerDisconnected
        if replies[0][0] != 250:
            return dict.fromkeys(recipients, _refusal(replies[0]))
        verdicts = {address: Verdict.of(reply) for address, reply in zip(recipients, replies[1:], strict=False)}
        return verdicts if replies[-1][0] == 354 else _settle(verdicts, _refusal(replies[-1]))

    def _converse(self, commands: list[str]) -> list[Reply]:
        if not self.has_extn("pipelining"):
            return [self._readable(self.docmd(command)) for command in commands]
        self.send("".join(f"{command}\r\n" for command in commands))  # RFC 2920
        return [self._readable(self.getreply()) for _command in commands]

    def commit(self) -> Verdict:
        """Sends the final dot. From here on, silence may mean that the message was accepted (RFC 1047)."""
        try:
            assert self.sock
            self.sock.settimeout(FINAL_REPLY_TIMEOUT)
            self.send(b".\r\n")
            reply = self._readable(self.getreply())
            self.sock.settimeout(REPLY_TIMEOUT)
        except OSError:
            return Verdict("unknown")
        return Verdict.of(reply)

    def leave(self) -> None:
        with suppress(OSError):
            self.putcmd("QUIT")
        self.close()


_kept: dict[UUID, _Session] = {}
_kept_lock = threading.Lock()


def check_login(account: MailAccount) -> None:
    """Logs in and leaves. Raises a Refusal that names the cause."""
    _open(account).leave()


def submit(
    account: MailAccount, sender: str, recipients: Sequence[str], message: bytes, before_commit: Callable[[], object]
) -> dict[str, Verdict]:
    """Hands over a message that ends in CRLF. If this raises, nothing was sent.

    `before_commit` is called at the point of no return, when only the final dot is missing.
    """
    session, verdicts = _offer(account, sender, recipients, len(message))
    reusable = False
    try:
        if not _anyone_accepted(verdicts):
            return verdicts
        try:
            session.send(message.replace(b"\r\n.", b"\r\n.."))
        except OSError as error:
            raise connection_refusal(error, str(session.endpoint)) from error
        before_commit()
        final = session.commit()
        reusable = final.status == "accepted"
        return _settle(verdicts, final)
    finally:
        if reusable:
            _keep(account, session)
        else:
            session.close()


def _offer(
    account: MailAccount, sender: str, recipients: Sequence[str], size: int
) -> tuple[_Session, dict[str, Verdict]]:
    require_working_login(account)
    # A kept connection may have been closed, logged out or used up. Only a new one's "no" counts.
    if session := _take(account):
        with suppress(OSError):
            if _anyone_accepted(verdicts := session.offer(sender, recipients, size)):
                return session, verdicts
        session.close()
    session = _open(account)
    try:
        return session, session.offer(sender, recipients, size)
    except OSError as error:
        session.close()
        raise connection_refusal(error, str(session.endpoint)) from error


def _open(account: MailAccount) -> _Session:
    if account.smtp is None:
        message = _("%(address)s has no SMTP server.") % {"address": account.address}
        raise Refusal("missing_smtp", message, _("Its owner can add one on the account's page."))
    session = log_in(account, partial(_connect, account.smtp))
    session.login_used = _login(account)
    return session


def _connect(endpoint: Endpoint, credentials: Credentials) -> _Session:
    session = _Session(endpoint, credentials)
    try:
        session.begin()
    except BaseException as error:
        session.close()
        if isinstance(error, OSError):
            raise connection_refusal(error, str(endpoint)) from error
        raise
    return session


def _login(account: MailAccount) -> object:
    return account.smtp, account.username, account.oauth_id or account.secret


def _take(account: MailAccount) -> _Session | None:
    with _kept_lock:
        session = _kept.pop(account.id, None)
    if session is None:
        return None
    session.closer.cancel()
    if session.login_used != _login(account):
        session.leave()
        return None
    return session


def _keep(account: MailAccount, session: _Session) -> None:
    session.closer = threading.Timer(KEPT_FOR, _let_go, [account.id, session])
    session.closer.daemon = True
    with _kept_lock:
        if _kept.setdefault(account.id, session) is session:
            session.closer.start()
            return
    session.leave()


def _let_go(account_id: UUID, session: _Session) -> None:
    with _kept_lock:
        if _kept.get(account_id) is not session:
            return
        del _kept[account_id]
    session.leave()


def _anyone_accepted(verdicts: dict[str, Verdict]) -> bool:
    return any(verdict.status == "accepted" for verdict in verdicts.values())


def _settle(verdicts: dict[str, Verdict], final: Verdict) -> dict[str, Verdict]:
    """A recipient's own "yes" was only provisional; their own "no" stands."""
    return {address: final if own.status == "accepted" else own for address, own in verdicts.items()}


def _refusal(reply: Reply) -> Verdict:
    return Verdict("refused" if reply[0] >= 500 else "deferred", f"{reply[0]} {reply[1]}")


def _base64(text: str) -> str:
    return b64encode(text.encode()).decode()
