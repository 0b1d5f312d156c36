"""Watches folders for new mail: by IDLE (RFC 2177) where the server offers it, and else by asking."""

import selectors
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from django.db import connections, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from imapclient.exceptions import IMAPClientError

from ironbrain.accounts.models import Share
from ironbrain.catalog.errors import Refusal
from ironbrain.prepared import Prepared
from ironbrain.server.crews import Crew
from outbox.integrations.mail import imap
from outbox.integrations.mail.folders import find_folder, list_folders
from outbox.integrations.mail.imap_login import refusal_for, require_imap
from outbox.integrations.mail.index import models as index
from outbox.integrations.mail.index.content import mime
from outbox.integrations.mail.index.sync import download, folders
from outbox.integrations.mail.index.sync.mirror import Mirror, everything
from outbox.integrations.mail.models import MailAccount

from ..models import Email, Inbox
from . import intake
from .filters import Sieve

POLL_EVERY = 15.0
IDLE_FOR = 120.0  # Routers forget a silent connection long before the 29 minutes that the RFC allows.
FIRST_REST, LONGEST_REST = 1.0, 300.0
SECONDS_TO_LIST = 20.0
AT_ONCE = 100


class Place(NamedTuple):
    """One connection serves all inboxes on a folder. A new login makes it another place."""

    account_id: UUID
    mailbox: str
    imap_url: str
    username: str


def _watching() -> QuerySet[Inbox]:
    shared = Share.objects.filter(account=OuterRef("account"), membership=OuterRef("membership"))
    usable = Q(account__owner=F("membership__person")) | Q(Exists(shared))
    return Inbox.objects.filter(usable, enabled=True, account__problem="", membership__person__is_active=True)


_places = Prepared(
    lambda: _watching().values_list(
        "account", "mailbox", "account__mailaccount__imap_url", "account__mailaccount__username"
    )
)


def places() -> set[Place]:
    return {Place(*row) for row in _places()}


def starting_point(account: MailAccount, mailbox: str) -> dict[str, object]:
    """The folder's real name, and where its backlog ends."""

    def look(client: imap.Client) -> dict[str, object]:
        folder = find_folder([each for each in list_folders(client, account) if not each.hidden], mailbox)
        if folder is None:
            raise _no_such_folder(mailbox)
        selection = client.select(folder.name, fresh=True)
        next_uid = selection.response.get(b"UIDNEXT") or max(client.search(), default=0) + 1
        return {"mailbox": folder.name, "uid_validity": selection.uidvalidity, "next_uid": next_uid}

    return imap.read(account, look) | {"watched_since": timezone.now(), "renumbered_below": 0, "problem": ""}


def watch(place: Place, is_wanted: Callable[[], bool]) -> None:
    rest = FIRST_REST
    while is_wanted() and (account := MailAccount.objects.filter(id=place.account_id).first()):
        try:
            with _connected(account) as client:
                while is_wanted():
                    has_more = take_in(client, place)
                    connections.close_all()  # A thread for each folder would soon use up PostgreSQL's connections.
                    rest = FIRST_REST
                    if not has_more:
                        _await_news(client, place.mailbox, is_wanted)
        except (Refusal, OSError, IMAPClientError) as error:
            refusal = error if isinstance(error, Refusal) else refusal_for(error, require_imap(account))
            if rest > FIRST_REST:  # Servers drop connections now and then, which is no news.
                _inboxes_at(place).update(problem=refusal.message)
            connections.close_all()
            _pause(rest, is_wanted)
            rest = min(rest * 2, LONGEST_REST)


@contextmanager
def _connected(account: MailAccount) -> Iterator[imap.Client]:
    client = imap.open_client(account)
    try:
        yield client
    finally:
        client.drop()


def take_in(client: imap.Client, place: Place) -> bool:
    """Brings the index up to date, and gives each inbox what is new to it. True if more is left."""

    def choose(known: list[index.Folder]) -> list[index.Folder]:
        return [folder for folder in everything(known) if folder.name == place.mailbox]

    if (account := MailAccount.objects.filter(id=place.account_id).first()) is None:
        return False
    client.tidy()
    mirror = Mirror(client, account, folders.stored(account), SECONDS_TO_LIST)
    mirror.refresh(choose)
    if not (found := choose(mirror.folders)) or place.mailbox in mirror.unchecked:
        raise _no_such_folder(place.mailbox)
    inboxes = _inboxes_at(place).select_related("membership")
    return not found[0].listed or sum(_catch_up(mirror, found[0], inbox) for inbox in inboxes) > 0


def _inboxes_at(place: Place) -> QuerySet[Inbox]:
    return _watching().filter(account=place.account_id, mailbox=place.mailbox)


def _catch_up(mirror: Mirror, folder: index.Folder, inbox: Inbox) -> bool:
    # A row that one of our own moves has placed may lie beyond what was listed.
    rows = folder.emails.filter(uid__lt=folder.uid_next or 2**32).order_by("uid")
    if inbox.uid_validity != folder.uid_validity:
        # The old numbers mean nothing now. The digests keep out what was taken in before.
        end = max(rows.values_list("uid", flat=True).last() or 0, folder.uid_next - 1) + 1
        _advance(inbox, [], uid_validity=folder.uid_validity, next_uid=1, renumbered_below=end)
        return True
    rows = rows.exclude(uid__lt=inbox.renumbered_below, arrived__lt=int(inbox.watched_since.timestamp()))
    wanted = list(rows.filter(uid__gte=inbox.next_uid).values_list("uid", "pending")[:AT_ONCE])
    if not wanted:
        if inbox.problem:
            _advance(inbox, [])
        return False
    mirror.fill(folder, [uid for uid, pending in wanted if pending])
    batch = list(rows.filter(uid__range=(wanted[0][0], wanted[-1][0])))
    if any(row.pending for row in batch):
        raise _not_handed_over()
    advanced = _advance(inbox, _sifted(mirror.client, folder, inbox, batch), next_uid=wanted[-1][0] + 1)
    return len(wanted) == AT_ONCE or not advanced


def _sifted(client: imap.Client, folder: index.Folder, inbox: Inbox, batch: list[index.Email]) -> list[Email]:
    """The index lacks the header fields that tell an automatic reply."""
    shown = {row.uid: row for row in batch if row.message_id and not row.veiled and not row.deleted}
    client.select(folder.name)
    header_of, sieve = {head.uid: head.header for head in download.heads(client, shown)}, Sieve(inbox)
    if shown.keys() - header_of.keys():  # Unsifted, our own mail could start a run. The next look sees if it has left.
        raise _not_handed_over()
    return [
        sieve.sift(mime.read_header(header_of[uid]), digest=row.fingerprint, mail_id=row.public_id)
        for uid, row in shown.items()
    ]


@transaction.atomic
def _advance(inbox: Inbox, emails: list[Email], **position: int) -> bool:
    """False if the inbox has changed since it was read."""
    current = intake.lock(inbox)
    if not current or (current.changed_at, current.next_uid) != (inbox.changed_at, inbox.next_uid):
        return False
    Inbox.objects.filter(id=inbox.id).update(problem="", **position)
    intake.add(inbox, emails)
    return True


def _await_news(client: imap.Client, mailbox: str, is_wanted: Callable[[], bool]) -> None:
    selection = client.select(mailbox)
    if not client.has_capability("IDLE"):
        return _pause(POLL_EVERY, is_wanted)
    if selection.changed:
        return _pause(0.05, is_wanted)
    client.idle()
    with selectors.DefaultSelector() as selector:
        selector.register(client.socket(), selectors.EVENT_READ)
        _pause(IDLE_FOR, lambda: is_wanted() and not selection.changed, selector.select)
    client.idle_done()


def _pause(seconds: float, goes_on: Callable[[], bool], wait: Callable[[float], object] = time.sleep) -> None:
    until = time.monotonic() + seconds
    while goes_on() and (left := until - time.monotonic()) > 0 and not wait(min(left, 1)):
        pass


def _not_handed_over() -> Refusal:
    return Refusal("server_refused", _("The mail server does not hand over a new message."))


def _no_such_folder(name: str) -> Refusal:
    message = _("The account has no folder “%(name)s” that agents may read.") % {"name": name}
    return Refusal("invalid_arguments", message, _("Check its name, and that it is not hidden."))


crew: Crew[Place] = Crew(
    is_needed=lambda: Inbox.objects.filter(enabled=True).exclude(account=None).exists(),
    find_due=places,
    work=lambda place: watch(place, lambda: place in crew.due),
    interval=1,
)
