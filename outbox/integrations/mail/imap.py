"""Kept IMAP connections: at most two per account in a process, of which syncing may hold one."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar
from uuid import UUID

from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils.translation import gettext as _
from imapclient.exceptions import IMAPClientError, ProtocolError

from ironbrain.catalog.errors import Refusal
from ironbrain.network.failures import causes
from outbox.integrations.mail.imap_client import Client, Selection
from outbox.integrations.mail.imap_login import is_drop, open_client, refusal_for, require_imap
from outbox.integrations.mail.login import require_working_login
from outbox.integrations.mail.models import MailAccount

__all__ = ["Client", "Selection", "connection", "forget", "open_client", "read"]

T = TypeVar("T")

CONNECTIONS = 2
TRUSTED_FOR = 60.0  # seconds of silence after which a connection has to prove that it is alive
PROOF_TIMEOUT = 3.0
KEPT_FOR = 25 * 60.0  # servers may log a silent client out after 30 minutes (RFC 3501, 5.4)
REST_AFTER_TIMEOUT = 15.0


@dataclass
class _Slot:
    client: Client | None = None
    login: object = None
    used_at: float = 0
    busy: bool = False
    background: bool = False

    def selected(self) -> str | None:
        return self.client.selection.name if self.client and self.client.selection else None

    def empty(self) -> None:
        if self.client:
            self.client.drop()
        self.client = None


@dataclass
class _Pool:
    slots: list[_Slot] = field(default_factory=lambda: [_Slot() for _slot in range(CONNECTIONS)])
    turn: threading.Condition = field(default_factory=threading.Condition)
    spellings: dict[str, bytes] = field(default_factory=dict)
    # A server that hangs would tie up one thread per caller, so for a while they get its last answer at once.
    silence: tuple[object, float, Refusal] | None = None

    def take(self, folder: str | None, background: bool, timeout: float) -> _Slot:
        with self.turn:
            free = self.turn.wait_for(lambda: self._free(background), timeout)
            if not free:
                message = _("Both connections to this mail account are busy.")
                raise Refusal("connection_failed", message, _("Try again in a moment."))
            slot = max(free, key=lambda slot: _fitness(slot, folder))
            slot.busy, slot.background = True, background
            return slot

    def _free(self, background: bool) -> list[_Slot]:
        if background and any(slot.busy and slot.background for slot in self.slots):
            return []
        return [slot for slot in self.slots if not slot.busy]

    def give_back(self, slot: _Slot) -> None:
        with self.turn:
            slot.busy, slot.used_at = False, time.monotonic()
            self.turn.notify_all()

    def close_unused_since(self, moment: float) -> None:
        with self.turn:
            for slot in self.slots:
                if not slot.busy and slot.used_at <= moment:
                    slot.empty()

    def note(self, refusal: Refusal, error: BaseException, login: object) -> None:
        if any(isinstance(cause, TimeoutError) for cause in causes(error)):
            self.silence = (login, time.monotonic() + REST_AFTER_TIMEOUT, refusal)

    def require_answering(self, login: object) -> None:
        if (silence := self.silence) and silence[0] == login and time.monotonic() < silence[1]:
            raise Refusal(silence[2].code, silence[2].message, silence[2].hint)


_pools: dict[UUID, _Pool] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)


@contextmanager
def connection(
    account: MailAccount, folder: str | None = None, *, background: bool = False, timeout: float = 60
) -> Iterator[Client]:
    """Lends a logged-in connection, by preference the one that has `folder` selected. Never nest two.

    `timeout` bounds the wait for a connection and each wait for the server. Failures leave the block as refusals.
    """
    endpoint = require_imap(account)
    require_working_login(account)
    login = (endpoint, account.username)
    pool = _pools.get(account.id) or _pools.setdefault(account.id, _Pool())
    pool.require_answering(login)
    slot = pool.take(folder, background, timeout)
    try:
        client = _ready(pool, slot, account, login)
        client.socket().settimeout(timeout)
        yield client
    except (OSError, IMAPClientError) as error:
        if is_drop(error) or isinstance(error, ProtocolError):
            slot.empty()
        refusal = refusal_for(error, endpoint)
        if not background:  # a sync's slow command says little about an action's
            pool.note(refusal, error, login)
        raise refusal from error
    finally:
        pool.give_back(slot)


def read(
    account: MailAccount,
    work: Callable[[Client], T],
    folder: str | None = None,
    *,
    background: bool = False,
    timeout: float = 20,
) -> T:
    """Does work that is safe to repeat, and repeats it once if the connection drops under it."""
    began = False
    try:
        with connection(account, folder, background=background, timeout=timeout) as client:
            began = True
            return work(client)
    except Refusal as refusal:
        if not (began and is_drop(refusal.__cause__)):
            raise
    with connection(account, folder, background=background, timeout=timeout) as client:
        return work(client)


def forget(account_id: UUID) -> None:
    """Closes the account's idle connections in this process."""
    if pool := _pools.get(account_id):
        pool.silence = None
        pool.close_unused_since(time.monotonic())


@receiver(post_delete, sender=MailAccount)
def _hang_up(instance: MailAccount, **_details: object) -> None:
    forget(instance.id)


def _fitness(slot: _Slot, folder: str | None) -> tuple[bool, bool, bool]:
    """An open connection beats a login, and the inbox stays selected where there is a choice."""
    return (folder is not None and slot.selected() == folder, slot.client is not None, slot.selected() != "INBOX")


def _ready(pool: _Pool, slot: _Slot, account: MailAccount, login: object) -> Client:
    if slot.client and slot.login == login and _is_alive(slot.client, time.monotonic() - slot.used_at):
        slot.client.tidy()
        return slot.client
    slot.empty()
    pool.require_answering(login)
    for other in list(_pools.values()):
        other.close_unused_since(time.monotonic() - KEPT_FOR)
    try:
        slot.client, slot.login = open_client(account, pool.spellings), login
    except Refusal as refusal:
        pool.note(refusal, refusal, login)
        raise
    return slot.client


def _is_alive(client: Client, silent_for: float) -> bool:
    if client.is_broken:
        return False
    try:
        if silent_for > TRUSTED_FOR or client.has_unread_input():
            client.socket().settimeout(PROOF_TIMEOUT)
            client.poll()
    except (OSError, ValueError, IMAPClientError):
        return False
    return True
