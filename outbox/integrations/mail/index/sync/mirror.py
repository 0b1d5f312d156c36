"""One account's index, being brought up to date over one connection."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from imapclient.exceptions import IMAPClientError
from more_itertools import sliced

from outbox.integrations.mail.folders import folders_in
from outbox.integrations.mail.imap import Client
from outbox.integrations.mail.imap_client import LIST_COMMAND, Replies
from outbox.integrations.mail.imap_login import is_drop
from outbox.integrations.mail.index import store
from outbox.integrations.mail.index.models import Folder
from outbox.integrations.mail.index.sync import filling, folders, listing, protocol
from outbox.integrations.mail.index.sync.protocol import State
from outbox.integrations.mail.models import MailAccount

Choice = Callable[[list[Folder]], list[Folder]]

FILLED_AT_ONCE = 500


def everything(known: list[Folder]) -> list[Folder]:
    return [folder for folder in known if not folder.hidden]


class Mirror:
    def __init__(self, client: Client, account: MailAccount, known: list[Folder], seconds: float) -> None:
        self.client, self.account, self.folders = client, account, known
        self.deadline = time.monotonic() + seconds
        self.unchecked: set[str] = set()  # the folders that could not be compared with the server

    @property
    def has_time(self) -> bool:
        return time.monotonic() < self.deadline

    def refresh(self, choose: Choice, *, all_flags: bool = False) -> None:
        """Compares the chosen folders with the server: in one round trip, if nothing has changed.

        Without CONDSTORE, STATUS shows no change of flags but in the number of unread. `all_flags` opens each folder.
        """
        for _attempt in range(4):
            with suppress(listing.Overtaken):
                if self._refresh(self._with_hidden(choose(self.folders)), all_flags):
                    return
            self.folders = folders.stored(self.account)
        self.unchecked.update(folder.name for folder in choose(self.folders))

    def _with_hidden(self, chosen: list[Folder]) -> list[Folder]:
        """A hidden folder is watched for the sake of the views, and once to learn its UIDVALIDITY."""
        secret = store.secret_folders(self.folders) if store.has_views(chosen) else []
        hidden = [folder for folder in self.folders if folder in secret or (folder.hidden and not folder.uid_validity)]
        return sorted([*chosen, *hidden], key=priority)

    def _refresh(self, chosen: list[Folder], all_flags: bool) -> bool:
        watched = self._to_watch(chosen)
        others = [folder for folder in chosen if folder is not watched]
        replies, examined = self._ask(watched, others)
        listed = folders_in(self.client.note_listing(replies), self.account)
        if folders.follow(self.client, self.account, self.folders, listed):
            return False
        statuses = protocol.statuses(self.client, replies.untagged)
        if watched and not listing.is_vouched_for(watched, self.client.selection):
            self._catch_up(watched, fresh=not examined)
        for folder in others:
            self._follow_status(folder, statuses.get(folder.name), all_flags)
        return True

    def _to_watch(self, chosen: list[Folder]) -> Folder | None:
        """The folder to have open. STATUS must not be used on that one (RFC 3501, 6.3.10): it misses changes."""
        shown = sorted(everything(chosen), key=priority)
        inbox_is_open = self.client.selection and self.client.selection.name == "INBOX"
        if not shown or (inbox_is_open and shown[0].role != "inbox" and shown[0].modseq):
            return None
        return shown[0]

    def _ask(self, watched: Folder | None, others: list[Folder]) -> tuple[Replies, bool]:
        commands = [LIST_COMMAND, *(protocol.status_command(self.client, folder.name) for folder in others)]
        if watched and not listing.is_vouched_for(watched, self.client.selection):
            try:
                return self.client.pipeline(commands, examine=watched.name), True
            except IMAPClientError as error:
                if is_drop(error):
                    raise
        replies = self.client.pipeline([b"NOOP", *commands])
        if self.client.selection and not replies.ok[0]:
            self.client.selection.changed = True
        return replies, False

    def _follow_status(self, folder: Folder, status: dict[bytes, Any] | None, all_flags: bool) -> None:
        state = State.of(status or {})
        if folder.hidden and folder not in store.secret_folders(self.folders):
            if state.uid_validity != folder.uid_validity:
                listing.reset(folder, state.uid_validity)
            return
        same_flags = state.modseq or folder.hidden or not state.on_server
        same_flags = same_flags or (not all_flags and (status or {}).get(b"UNSEEN") == folder.unseen_on_server)
        if not (status and listing.matches(folder, state) and same_flags):
            self._catch_up(folder)

    def _catch_up(self, folder: Folder, fresh: bool = True) -> None:
        if not self.has_time and fresh:
            self.unchecked.add(folder.name)
            return
        try:
            listing.catch_up(self.client, folder, self.client.select(folder.name, fresh=fresh), self.deadline)
        except IMAPClientError as error:
            if is_drop(error):
                raise
            self.unchecked.add(folder.name)

    def fill(self, folder: Folder, uids: Iterable[int]) -> None:
        """Fetches these pending messages; a view's only once we know what is hidden."""
        if not (wanted := list(uids)) or folder.name in self.unchecked:
            return
        with suppress(listing.Overtaken):
            if not folder.is_view or self.learn_secrets(compare=True):
                for some in sliced(wanted, FILLED_AT_ONCE):
                    filling.fill(self.client, self.account, self.folders, folder, list(some))

    def fill_newest(self, folder: Folder, count: int) -> None:
        if folder.pending:
            self.fill(folder, filling.newest_pending(folder, count))

    def learn_secrets(self, compare: bool = False) -> bool:
        """Takes the fingerprints of hidden mail. False if some are still unknown."""
        secret = store.secret_folders(self.folders)
        for folder in secret:
            if compare:  # a view's row may be newer than our last look at the hidden folders
                self._catch_up(folder)
            before = None
            while folder.pending and folder.pending != before and self.has_time:
                before = folder.pending
                self.fill_newest(folder, FILLED_AT_ONCE)
        for view in (folder for folder in self.folders if secret and folder.is_view):
            vars(view).update(*Folder.objects.filter(id=view.id).values("total", "unread", "pending"))  # veils moved
        return all(folder.listed and not folder.pending and folder.name not in self.unchecked for folder in secret)


def priority(folder: Folder) -> tuple[bool, bool, bool, bool]:
    """Views come last, when most of their mail is known from other folders."""
    return folder.is_view, folder.role != "inbox", folder.role != "sent", folder.role in ("trash", "junk")
