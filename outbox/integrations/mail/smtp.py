"""Submitting a message over SMTP, on a kept connection."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from uuid import UUID

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.network.endpoints import Endpoint
from ironbrain.network.failures import connection_refusal
from outbox.integrations.mail.login import Credentials, log_in, require_working_login
from outbox.integrations.mail.models import MailAccount
from outbox.integrations.mail.smtp_session import Session, Verdict, settle

KEPT_FOR = 60.0


_kept: dict[UUID, Session] = {}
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
        return settle(verdicts, final)
    finally:
        if reusable:
            _keep(account, session)
        else:
            session.close()


def _offer(
    account: MailAccount, sender: str, recipients: Sequence[str], size: int
) -> tuple[Session, dict[str, Verdict]]:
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


def _open(account: MailAccount) -> Session:
    if account.smtp is None:
        message = _("%(address)s has no SMTP server.") % {"address": account.address}
        raise Refusal("missing_smtp", message, _("Its owner can add one on the account's page."))
    session = log_in(account, partial(_connect, account.smtp))
    session.login_used = _login(account)
    return session


def _connect(endpoint: Endpoint, credentials: Credentials) -> Session:
    session = Session(endpoint, credentials)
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


def _take(account: MailAccount) -> Session | None:
    with _kept_lock:
        session = _kept.pop(account.id, None)
    if session is None:
        return None
    session.closer.cancel()
    if session.login_used != _login(account):
        session.leave()
        return None
    return session


def _keep(account: MailAccount, session: Session) -> None:
    session.closer = threading.Timer(KEPT_FOR, _let_go, [account.id, session])
    session.closer.daemon = True
    with _kept_lock:
        if _kept.setdefault(account.id, session) is session:
            session.closer.start()
            return
    session.leave()


def _let_go(account_id: UUID, session: Session) -> None:
    with _kept_lock:
        if _kept.get(account_id) is not session:
            return
        del _kept[account_id]
    session.leave()


def _anyone_accepted(verdicts: dict[str, Verdict]) -> bool:
    return any(verdict.status == "accepted" for verdict in verdicts.values())
