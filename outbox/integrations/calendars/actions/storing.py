"""Carry out a frozen write: at most once, and never over someone else's change."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.utils.translation import gettext_noop

from ironbrain.catalog.errors import Refusal
from outbox.attempts import Attempt

from ..access import require_writable
from ..dav.collection import GONE, Collection, Stored
from ..dav.server import Server, Unanswered, noting_failed_login, refusal_for
from ..ical.blocks import Broken, parse
from ..ical.merging import carried_over, meaning
from ..ical.series import Series
from ..ical.values import read_moment
from ..models import Calendar
from ..sync import keep
from .content import Write

ACCEPTED = (HTTPStatus.OK, HTTPStatus.CREATED, HTTPStatus.NO_CONTENT, HTTPStatus.SEE_OTHER)


def calendar_for(write: Write) -> Calendar:
    calendar = Calendar.objects.filter(id=write.calendar_id, is_shown=True).select_related("account").first()
    if calendar is None:
        raise Refusal("not_found", gettext_noop("The calendar is gone, or no longer shown to agents."))
    return require_writable(calendar)


def require_unchanged(write: Write) -> None:
    calendar = calendar_for(write)
    with noting_failed_login(calendar.account):
        _text_for(write, Collection(Server(calendar.account), calendar.url).get(write.name))


def store(attempt: Attempt[Any], write: Write, *, tells_others: bool) -> None:
    """Leaves `replaced` in the attempt's progress and, if the result was seen, `stored` and `etag`, for an undo."""
    calendar = calendar_for(write)
    with noting_failed_login(calendar.account):
        collection = Collection(Server(calendar.account), calendar.url)
        current = collection.get(write.name)
        if not _is_done(attempt, write, current):
            text = _text_for(write, current)
            attempt.checkpoint(sent=text, replaced=current and current.text, replaced_etag=current and current.etag)
            _write(attempt, collection, write, current, tells_others=tells_others)
    try:
        result = collection.get(write.name)
        keep(calendar, [result or Stored(write.name, "", "")])
    except Refusal:
        return  # It is done all the same, and the next read will fetch it.
    if "sent" in attempt.progress and _means(result, attempt.progress["sent"]):
        attempt.checkpoint(stored=result and result.text, etag=result.etag if result else "")


def _write(
    attempt: Attempt[Any], collection: Collection, write: Write, current: Stored | None, *, tells_others: bool
) -> None:
    text = attempt.progress["sent"]
    if tells_others:
        attempt.point_of_no_return()
    try:
        response = collection.write(
            write.name, text and parse(text).folded(), replacing=(current.etag or "*") if current else None
        )
        if response.status_code == HTTPStatus.PRECONDITION_FAILED:
            raise _changed_meanwhile()
        if response.status_code not in (*ACCEPTED, *(() if text else GONE)):
            raise refusal_for(response)
    except Refusal as refusal:
        # After a lost reply, look. If even that fails, the point of no return stands.
        if not (isinstance(refusal, Unanswered) and _is_done(attempt, write, collection.get(write.name))):
            attempt.checkpoint()
            raise
    attempt.checkpoint(written=True)


def _is_done(attempt: Attempt[Any], write: Write, current: Stored | None) -> bool:
    progress = attempt.progress
    if progress.get("written") or (current is None and write.after is None):
        return True
    if "sent" not in progress or current is None:
        return False
    # Nobody else knows the name that we chose for a new event.
    is_new = write.before is None and write.name.startswith(Series.read(write.after or "").uid)
    is_untouched = (current.etag, current.text) == (progress["replaced_etag"], progress["replaced"])
    return is_new or (not is_untouched and _means(current, progress["sent"]))


def _means(stored: Stored | None, text: str | None) -> bool:
    with suppress(Broken):
        return (
            meaning(Series.read(stored.text)) == meaning(Series.read(text)) if stored and text else not (stored or text)
        )
    return False


def _text_for(write: Write, current: Stored | None) -> str | None:
    if current is None and write.before is None:
        return write.after
    if current and write.before and (current.etag == write.etag if write.etag else current.text == write.before):
        return write.after
    # Proposals for different occurrences of one series do not stand in each other's way.
    if current and write.before and write.after and write.apply_to == "occurrence" and write.key:
        with suppress(Broken):
            versions = map(Series.read, (write.before, write.after, current.text))
            if merged := carried_over(read_moment(write.key), *versions):
                return str(merged)
    raise _changed_meanwhile()


def _changed_meanwhile() -> Refusal:
    message = gettext_noop(
        "The appointment was changed or deleted by someone else in the meantime, so nothing was written."
    )
    return Refusal("conflict", message, "Read it again, and propose the change anew if it is still wanted.")
