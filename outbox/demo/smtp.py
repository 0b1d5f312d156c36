"""The demo's SMTP server, which delivers everything into one local folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session

from outbox.demo.servers import HOST, Authority, free_port

logging.getLogger("mail.log").disabled = True  # aiosmtpd logs each login, and a warning with it.


class Recipients:
    """Refuses nobody@… for good and busy@… for now, and accepts all others."""

    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: object
    ) -> str:
        if address.startswith("nobody@"):
            return "550 5.1.1 No such user"
        if address.startswith("busy@"):
            return "451 4.3.0 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"


class Handler(Recipients, Mailbox):
    pass


@contextmanager
def smtp_server(maildir: Path, authority: Authority, password: str) -> Iterator[int]:
    """Requires STARTTLS and a login. Yields its port."""
    controller = Controller(
        Handler(maildir),
        hostname=HOST,
        port=free_port(),
        server_hostname="localhost",
        tls_context=authority.server_context(),
        auth_required=True,
        authenticator=lambda *given: AuthResult(success=given[-1].password == password.encode(), handled=False),
        data_size_limit=50_000_000,
    )
    controller.start()
    try:
        yield controller.port
    finally:
        controller.stop()
