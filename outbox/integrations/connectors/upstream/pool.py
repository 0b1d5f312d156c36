"""Sessions are kept between calls, one for each connector, and shared by the threads of a process."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar
from uuid import UUID

from django.utils.translation import gettext as _

from ironbrain.accounts.problems import report_problem

from ..models import Connector
from .failures import Failure, Fate
from .targets import Target, target_of

if TYPE_CHECKING:
    from .sessions import Session

T = TypeVar("T")

IDLE_SECONDS = 300.0
# Half the worker's threads, so that a server that hangs does not hold up the mail.
MOST_AT_ONCE = 4
PATIENCE_SECONDS = 2.0


@dataclass
class Kept:
    session: Session
    users: int = 0
    used_at: float = 0


@dataclass
class Slot:
    room: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MOST_AT_ONCE))
    lock: threading.Lock = field(default_factory=threading.Lock)
    kept: Kept | None = None

    def borrow(self, target: Target) -> Kept:
        with self.lock:
            if self.kept and (self.kept.session.is_over or self.kept.session.target != target):
                self._retire()
            if self.kept is None:
                self.kept = Kept(_open(target))
                self._watch(self.kept)
            self.kept.session.renew(target)
            self.kept.users += 1
            return self.kept

    def give_back(self, kept: Kept, *, is_sound: bool) -> None:
        with self.lock:
            kept.users, kept.used_at = kept.users - 1, time.monotonic()
            if kept is self.kept and not is_sound:
                self.kept = None
            if kept is not self.kept and not kept.users:
                kept.session.close()

    def _retire(self) -> None:
        """Calls under way finish first."""
        if self.kept and not self.kept.users:
            self.kept.session.close()
        self.kept = None

    def _watch(self, kept: Kept) -> None:
        timer = threading.Timer(IDLE_SECONDS, self._close_if_idle, [kept])
        timer.daemon = True
        timer.start()

    def _close_if_idle(self, kept: Kept) -> None:
        with self.lock:
            if kept is not self.kept:
                return
            if kept.users or time.monotonic() - kept.used_at < IDLE_SECONDS:
                self._watch(kept)
            else:
                self._retire()


_slots: dict[UUID, Slot] = {}


def with_kept_session(connector: Connector, work: Callable[[Session], T]) -> T:
    return _with_retries(connector, work, _kept_session)


def with_new_session(connector: Connector, work: Callable[[Session], T]) -> T:
    """For a test. The connector need not be saved."""
    return _with_retries(connector, work, _new_session)


def _with_retries(
    connector: Connector, work: Callable[[Session], T], session_for: Callable[[Target], AbstractContextManager[Session]]
) -> T:
    """Repeats `work` only where the server has certainly not acted: once for its session, once for its token."""
    target, tried = target_of(connector), set()
    while True:
        try:
            with session_for(target) as session:
                return work(session)
        except Failure as failure:
            is_first = failure.fate not in tried
            tried.add(failure.fate)
            if is_first and failure.fate is Fate.UNAUTHORIZED and target.oauth_token:
                target = target_of(connector, rejected_token=target.oauth_token)
            elif not (is_first and failure.fate is Fate.SESSION_LOST):
                _note_failed_login(connector, failure)
                raise


def _note_failed_login(connector: Connector, failure: Failure) -> None:
    # The test of settings that are not saved yet says nothing about those that are.
    if failure.fate is Fate.UNAUTHORIZED:
        stored = Connector.objects.filter(pk=connector.id, sealed_url=connector.sealed_url, auth=connector.auth)
        if stored.exists():
            report_problem(connector, failure.message)


@contextmanager
def _kept_session(target: Target) -> Iterator[Session]:
    slot = _slots.get(target.connector_id) or _slots.setdefault(target.connector_id, Slot())
    if not slot.room.acquire(timeout=PATIENCE_SECONDS):
        raise Failure(
            Fate.NOT_RUN, "connection_failed", _("%(host)s is busy with other calls.") % {"host": target.place}
        )
    try:
        kept, is_sound = slot.borrow(target), True
        try:
            yield kept.session
        except Failure as failure:
            is_sound = failure.fate in (Fate.ANSWERED, Fate.UNAUTHORIZED)
            raise
        finally:
            slot.give_back(kept, is_sound=is_sound)
    finally:
        slot.room.release()


@contextmanager
def _new_session(target: Target) -> Iterator[Session]:
    session = _open(target)
    try:
        yield session
    finally:
        session.close()


def _open(target: Target) -> Session:
    from .sessions import Session

    return Session(target)
