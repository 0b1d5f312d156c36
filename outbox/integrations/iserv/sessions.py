"""Each process keeps a link per account. Its session is sealed in the database, so that processes share one login."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller, access_account, specific
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.accounts.problems import report_problem
from ironbrain.accounts.sealing import seal, unseal
from ironbrain.catalog.errors import Refusal

from .models import KIND, IServAccount
from .wire.link import Link
from .wire.login import LoginRefused

IDLE_SECONDS = 30 * 60


@dataclass
class _Kept:
    link: Link
    stored: str = ""
    stored_at: datetime | None = None
    used: float = 0


_kept: dict[tuple[UUID, str], _Kept] = {}
_lock = threading.Lock()


def choose_school(caller: Caller, account_id: UUID | None, module: str = "") -> ConnectedAccount:
    """The named account, or the only one with that module."""
    having = [account.id for account in caller.accounts_of(KIND, module)]
    account = access_account(caller, KIND, account_id or (having[0] if len(having) == 1 else None))
    if module and module not in account.features:
        hint = "iserv_auth_status shows its modules, and looks for new ones."
        raise Refusal(
            "missing_module", _("This school's IServ does not have the module %(module)s.") % {"module": module}, hint
        )
    return account


def access_school(caller: Caller, account_id: UUID | None, module: str = "") -> IServAccount:
    return specific(choose_school(caller, account_id, module), IServAccount)


@contextmanager
def visiting(account: IServAccount) -> Iterator[Link]:
    """The database is used only on entering and leaving. In between, any thread may use the link."""
    if account.problem:
        raise _needs_repair(account, account.problem)
    kept = _keep(account)
    renewals = kept.link.renewals
    try:
        yield kept.link
    except Exception as error:
        _forget_status(account)
        if not isinstance(error, LoginRefused):
            raise
        report_problem(account, error.message)
        raise _needs_repair(account, error.message) from None
    finally:
        if kept.link.renewals != renewals:
            _forget_status(account)
        _store(account, kept)


def forget(account_id: UUID | None = None) -> None:
    """Drops this process's links to the account, or all of them."""
    with _lock:
        for key in [key for key in _kept if account_id in (None, key[0])]:
            _kept.pop(key).link.browser.http.close()


@receiver(post_delete, sender=IServAccount)
def _forget_removed(instance: IServAccount, **_: object) -> None:
    forget(instance.id)


def _keep(account: IServAccount) -> _Kept:
    key, now = (account.id, account.sealed_secret), time.monotonic()
    with _lock:
        for idle in [other for other, kept in _kept.items() if now - kept.used > IDLE_SECONDS]:
            _kept.pop(idle).link.browser.http.close()
        kept = _kept[key] = _kept.get(key) or _Kept(Link(account.origin, account.username, account.secret))
        kept.used = now
        if account.session_at and (kept.stored_at is None or account.session_at > kept.stored_at):
            kept.link.resume(unseal(account.sealed_session))
            kept.stored, kept.stored_at = kept.link.session, account.session_at
        return kept


def _store(account: IServAccount, kept: _Kept) -> None:
    with _lock:
        session = kept.link.session
        if session == kept.stored:
            return
        kept.stored, kept.stored_at = session, timezone.now()
        fields = {"sealed_session": seal(session), "session_at": kept.stored_at}
    # After a repair, the old login's session must not replace the new one.
    IServAccount.objects.filter(id=account.id, sealed_secret=account.sealed_secret).update(**fields)


def _forget_status(account: IServAccount) -> None:
    IServAccount.objects.filter(id=account.id).update(checked_at=None)


def _needs_repair(account: IServAccount, problem: str) -> Refusal:
    return Refusal(
        "auth_failed", problem, _("Its owner can sign in again at %(page_url)s.") % {"page_url": account.page_url}
    )
