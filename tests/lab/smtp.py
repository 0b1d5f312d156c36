"""An SMTP server that keeps what it accepts, and fails where a test tells it to."""

import asyncio
import email
import email.policy
from base64 import b64decode
from dataclasses import dataclass

from aiosmtpd.smtp import SMTP, AuthResult

from outbox.demo.servers import HOST
from outbox.demo.smtp import Recipients
from tests.lab import background
from tests.lab.environment import AUTHORITY, PASSWORD
from tests.lab.faults import Script


@dataclass
class Delivery:
    sender: str
    recipients: list[str]
    raw: bytes

    @property
    def message(self):
        return email.message_from_bytes(self.raw, policy=email.policy.default)


class SmtpServer(Script, Recipients):
    """Refuses nobody@… for good and busy@… for now.

    Besides the commands of SMTP, a script can name CONNECT (the greeting) and MESSAGE (the final dot).
    `security` is "tls", "starttls" or "none"; `hide` names extensions to leave out of EHLO.
    """

    def __init__(self, security="tls", context=None, hide=(), size_limit=50_000_000, password=PASSWORD):
        super().__init__()
        self.security, self.hide, self.size_limit, self.password = security, hide, size_limit, password
        self.context = context or AUTHORITY.server_context()
        self.host = HOST
        self.deliveries, self.commands, self.logins, self.sessions = [], [], [], []

    def __enter__(self):
        tls = self.context if self.security == "tls" else None
        self.listener = background.run(background.loop().create_server(lambda: Session(self), HOST, 0, ssl=tls))
        self.port = self.listener.sockets[0].getsockname()[1]
        self.url = f"{'smtps' if tls else 'smtp'}://{HOST}:{self.port}"
        return self

    def __exit__(self, *_):
        background.loop().call_soon_threadsafe(self.listener.close)
        self.cut()

    @property
    def connections(self):
        return self.commands.count("CONNECT")

    def cut(self):
        """Closes every connection, as a provider does with idle ones."""

        async def cut_all():
            for session in self.sessions:
                session.cut()

        background.run(cut_all())

    def check_login(self, user, secret):
        self.logins.append((user.decode(), secret.decode()))
        return AuthResult(success=secret.decode() == self.password, handled=False)

    async def auth_XOAUTH2(self, server, arguments):
        fields = dict(field.split(b"=", 1) for field in b64decode(arguments[1]).split(b"\1") if field)
        return self.check_login(fields[b"user"], fields[b"auth"].removeprefix(b"Bearer "))

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name = hostname
        lines = [responses[0], "250-PIPELINING", *responses[1:]]
        return [line for line in lines if line[4:].split()[0] not in self.hide]

    async def handle_DATA(self, server, session, envelope):
        fault = await server.meet("MESSAGE")
        if not (fault.reply or fault.drop):
            self.deliveries.append(Delivery(envelope.mail_from, envelope.rcpt_tos, envelope.original_content))
        return fault.reply or "250 OK"


class Session(SMTP):
    def __init__(self, server):
        super().__init__(
            server,
            hostname="smtp.example.test",
            tls_context=server.context if server.security == "starttls" else None,
            auth_require_tls=False,
            authenticator=lambda _smtp, _session, _envelope, _mechanism, login: server.check_login(*login),
            data_size_limit=server.size_limit,
            enable_SMTPUTF8="SMTPUTF8" not in server.hide,
            loop=background.loop(),
        )
        self.muted = False
        self._smtp_methods = {verb: self.scripted(verb, method) for verb, method in self._smtp_methods.items()}
        server.sessions.append(self)

    def cut(self):
        if self.transport:
            self.transport.abort()

    async def meet(self, command):
        self.event_handler.commands.append(command)
        fault = self.event_handler.take_fault(command)
        if fault.callback:
            await asyncio.to_thread(fault.callback)
        self.muted = fault.drop or fault.drop_reply
        return fault

    async def push(self, status):
        if self.muted:
            self.cut()
            raise asyncio.CancelledError
        await super().push(status)

    def scripted(self, verb, method):
        async def handle(argument):
            fault = await self.meet(f"{verb} {argument or ''}".strip())
            await (self.push(fault.reply) if fault.reply or fault.drop else method(argument))

        return handle

    async def _handle_client(self):
        fault = await self.meet("CONNECT")
        if fault.reply or self.muted:
            await self.push(fault.reply)
            self.transport.close()
        else:
            await super()._handle_client()
