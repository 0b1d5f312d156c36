"""Asks the servers what has changed before a read, and notes what the answer cannot vouch for."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

from django.db import connections

from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail import imap
from outbox.integrations.mail.index import lookup
from outbox.integrations.mail.index.models import Folder
from outbox.integrations.mail.index.sync import folders
from outbox.integrations.mail.index.sync.mirror import Choice, Mirror
from outbox.integrations.mail.models import MailAccount

Fetch = Callable[[Mirror, list[Folder]], None]

SECONDS = 3.0  # that a read spends on catching up; the worker does the rest
FETCHED_OUTRIGHT = 200
INDEXING = "Not all mail is indexed yet, so some may be missing here and counts may be low. Ask again later."

_overdue: dict[UUID, Future["Survey"]] = {}


@dataclass
class Survey:
    """The chosen folders that agents may read, and every reason to doubt their rows."""

    folders: list[Folder] = field(default_factory=list)
    known: list[Folder] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    partial: bool = False
    refusal: Refusal | None = None

    def caveats(self) -> dict[str, bool | str | None]:
        hint = " ".join([*self.stale[:5], *([INDEXING] if self.partial else [])])
        return {"stale": bool(self.stale) or None, "partial": self.partial or None, "hint": hint or None}


def survey(
    accounts: Sequence[MailAccount], choose: Choice, fetch: Fetch | None = None, all_flags: bool = False
) -> Survey:
    """`fetch` fills the pending rows that the read is likely to need, where there are too many to fill them all."""
    stored = [(account, folders.stored(account)) for account in accounts]
    ask = partial(_survey, choose=choose, fetch=fetch, all_flags=all_flags)
    surveys = [ask(*stored[0])] if len(stored) == 1 else _side_by_side(stored, ask, choose)
    if all(each.refusal and not each.known for each in surveys) and surveys[0].refusal:
        raise surveys[0].refusal
    return Survey(
        folders=[folder for each in surveys for folder in each.folders],
        known=[folder for each in surveys for folder in each.known],
        stale=[reason for each in surveys for reason in each.stale],
        partial=any(each.partial for each in surveys),
    )


def _survey(account: MailAccount, known: list[Folder], choose: Choice, fetch: Fetch | None, all_flags: bool) -> Survey:
    def catch_up(client: imap.Client) -> Mirror:
        mirror = Mirror(client, account, known, SECONDS)
        mirror.refresh(choose, all_flags=all_flags)
        chosen = choose(mirror.folders)
        if any(folder.is_view for folder in chosen):
            mirror.learn_secrets()
        if sum(folder.pending for folder in chosen) <= FETCHED_OUTRIGHT:
            for folder in sorted(chosen, key=lambda folder: folder.is_view):
                mirror.fill_newest(folder, FETCHED_OUTRIGHT)
        elif fetch:
            fetch(mirror, [folder for folder in chosen if folder.pending])
        return mirror

    try:
        mirror = imap.read(account, catch_up, "INBOX")
    except Refusal as refusal:
        return _from_memory(account, folders.stored(account), choose, refusal)
    result = _described(mirror.folders, choose)
    if unchecked := [folder.name for folder in result.folders if folder.name in mirror.unchecked]:
        result.stale.append(f"{account.address}: {', '.join(unchecked[:5])} could not be checked for changes just now.")
    return result


def _described(known: list[Folder], choose: Choice) -> Survey:
    chosen, readable = choose(known), lookup.readable(known)
    incomplete = any(folder not in readable or not folder.listed for folder in chosen)
    return Survey([folder for folder in chosen if folder in readable], known, partial=incomplete)


def _from_memory(account: MailAccount, known: list[Folder], choose: Choice, refusal: Refusal) -> Survey:
    result = _described(known, choose)
    result.stale, result.refusal = [f"{account.address} is shown as it last was. {refusal.message}"], refusal
    result.partial |= not known
    return result


def _side_by_side(
    stored: list[tuple[MailAccount, list[Folder]]], ask: Callable[..., Survey], choose: Choice
) -> list[Survey]:
    """A server that hangs is waited for once, and then not again until that attempt is over."""
    started = {
        account.id: _in_thread(ask, account, known)
        for account, known in stored
        if account.id not in _overdue or _overdue[account.id].done()
    }
    wait(started.values(), timeout=SECONDS)
    _overdue.update({account_id: future for account_id, future in started.items() if not future.done()})
    slow = Refusal("connection_failed", "Its server is slow to answer.", "Try again in a moment.")
    return [
        future.result()
        if (future := started.get(account.id)) and future.done()
        else _from_memory(account, folders.stored(account), choose, slow)
        for account, _known in stored
    ]


def _in_thread(work: Callable[..., Survey], *arguments: object) -> Future[Survey]:
    future: Future[Survey] = Future()

    def run() -> None:
        try:
            try:
                result = work(*arguments)
            finally:
                connections.close_all()
            future.set_result(result)
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
