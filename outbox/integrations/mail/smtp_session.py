"""One SMTP dialogue, with a verdict for each recipient."""

import smtplib
import socket
import threading
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.network.endpoints import Endpoint
from ironbrain.network.smtp import GuardedSmtp
from outbox.integrations.mail.login import Credentials, LoginRejected

REPLY_TIMEOUT = 30.0
FINAL_REPLY_TIMEOUT = 600.0  # RFC 5321, 4.5.3.2.6: giving up early would make a slow success an unknown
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


class Session(GuardedSmtp):
    login_used: object = None
    closer: threading.Timer

    def __init__(self, endpoint: Endpoint, credentials: Credentials) -> None:
        super().__init__(endpoint)
        self.credentials = credentials

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        sock = super()._get_socket(host, port, timeout)
        sock.settimeout(REPLY_TIMEOUT)
        return sock

    def begin(self) -> None:
        self._require(self.connect(self.endpoint.host, self.endpoint.port), 220)
        self._require(self.ehlo(), 250)
        if self.endpoint.starttls:
            self.start_tls()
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
        return verdicts if replies[-1][0] == 354 else settle(verdicts, _refusal(replies[-1]))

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


def settle(verdicts: dict[str, Verdict], final: Verdict) -> dict[str, Verdict]:
    """A recipient's own "yes" was only provisional; their own "no" stands."""
    return {address: final if own.status == "accepted" else own for address, own in verdicts.items()}


def _refusal(reply: Reply) -> Verdict:
    return Verdict("refused" if reply[0] >= 500 else "deferred", f"{reply[0]} {reply[1]}")


def _base64(text: str) -> str:
    return b64encode(text.encode()).decode()
