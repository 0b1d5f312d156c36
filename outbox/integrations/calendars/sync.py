"""Keeps our copy of each calendar current. Every read asks the server first, and fetches only what has changed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from threading import Lock
from uuid import UUID, uuid4

from django.db import connections, transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from more_itertools import sliced

from ironbrain.catalog.errors import Refusal

from .dav.collection import BATCH, Collection, Listing, Stored
from .dav.server import Server, noting_failed_login
from .ical.blocks import Broken, parse
from .ical.series import FOREVER, Series
from .ical.values import DAY, instant, read_moment
from .models import BEGINNING, Calendar, Entry, entry_id
from .subscriptions import Subscription

Source = Collection | Subscription
PARALLEL_CHECKS = 8
ENTRY_FIELDS = ("etag", "uid", "text", "not_before", "not_after", "is_broken")
# Only spares the server a second download; two processes that sync at once come to the same result.
_downloading: defaultdict[UUID, Lock] = defaultdict(Lock)


def refresh_all(calendars: Sequence[Calendar]) -> dict[UUID, Refusal]:
    """Asks all their servers at once. Returns why, for each calendar that could not be brought up to date."""
    failures: dict[UUID, Refusal] = {}
    checks: list[tuple[Calendar, Source, Callable[[], Listing]]] = []
    with ThreadPoolExecutor(PARALLEL_CHECKS) as pool:
        for calendar in calendars:
            try:
                source = source_of(calendar)
            except Refusal as refusal:
                failures[calendar.id] = refusal
                continue
            check = partial(source.since, calendar.state)
            checks.append((calendar, source, pool.submit(_aside, check).result if len(calendars) > 1 else check))
        for calendar, source, answer in checks:
            try:
                with noting_failed_login(calendar.account):
                    take_over(calendar, source, answer())
            except Refusal as refusal:
                failures[calendar.id] = refusal
    return failures


def source_of(calendar: Calendar) -> Source:
    account = calendar.account
    return Subscription(account) if account.is_subscription else Collection(Server(account), calendar.url)


def _aside(check: Callable[[], Listing]) -> Listing:
    try:
        return check()
    finally:
        connections.close_all()


def take_over(calendar: Calendar, source: Source, listing: Listing) -> None:
    if not (listing.etags or listing.removed or listing.is_complete):
        if listing.state != calendar.state:
            calendar.state = listing.state
            Calendar.objects.filter(id=calendar.id, version=calendar.version).update(state=listing.state)
        return
    with _downloading[calendar.id]:
        known = dict(calendar.entries.values_list("name", "etag"))
        changed = [name for name, etag in listing.etags.items() if not etag or known.get(name) != etag]
        for batch in source.fetch(changed):
            keep(calendar, batch)
        removed = known.keys() - listing.etags.keys() if listing.is_complete else listing.removed
        calendar.state, calendar.synced_at = listing.state, timezone.now()
        keep(calendar, [Stored(name, "", "") for name in removed])


def keep(calendar: Calendar, objects: Iterable[Stored]) -> None:
    """An object with neither ETag nor text is gone.

    The state we started from is stored with each batch, so that whatever a slower sync overwrites is asked for again.
    """
    present, gone = [], []
    for stored in objects:
        if stored.etag or stored.text:
            present.append(_entry(calendar, stored))
        else:
            gone.append(entry_id(calendar.id, stored.name))
    calendar.version = uuid4()
    with transaction.atomic():
        row = Calendar.objects.filter(id=calendar.id)
        if not row.update(version=calendar.version, state=calendar.state, synced_at=calendar.synced_at):
            raise Refusal("not_found", _("The calendar was removed."))
        Entry.objects.bulk_create(present, update_conflicts=True, unique_fields=["id"], update_fields=ENTRY_FIELDS)
        for batch in sliced(gone, BATCH):
            Entry.objects.filter(id__in=batch).delete()


def _entry(calendar: Calendar, stored: Stored) -> Entry:
    text = stored.text.replace("\0", "")
    entry = Entry(
        id=entry_id(calendar.id, stored.name), calendar=calendar, name=stored.name, etag=stored.etag, text=text
    )
    entry.not_before = entry.not_after = BEGINNING
    try:
        content = parse(text)
        # Tasks and notes share calendars with events. They are kept for their ETag, outside every window.
        if content.named("VEVENT"):
            series = Series(content)
            entry.uid, (entry.not_before, entry.not_after) = series.uid, series.span()
    except Broken:
        entry.is_broken, (entry.not_before, entry.not_after) = True, _rough_span(text)
    return entry


def _rough_span(text: str) -> tuple[datetime, datetime]:
    """Where a broken event might be, so that it is reported there and not in every other week as well."""
    event = text.upper().partition("BEGIN:VEVENT")[2]
    with suppress(ValueError):
        days = [instant(read_moment(day), UTC) for day in re.findall(r"(?m)^DT(?:START|END)\b.*:(\d{8})", event)]
        return min(days) - DAY, FOREVER if re.search(r"(?m)^(RRULE|RDATE|DURATION)", event) else max(days) + 2 * DAY
    return BEGINNING, FOREVER
