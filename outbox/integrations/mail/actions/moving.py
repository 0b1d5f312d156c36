"""Carrying out approved moves, one pair of folders at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from outbox import attempts
from outbox.attempts import Attempt, Outcome
from outbox.execution import PASSING_FAULTS
from outbox.integrations.mail import folders, imap
from outbox.integrations.mail.actions import bulk, store
from outbox.integrations.mail.actions.references import Reference, account_of, current_rows
from outbox.integrations.mail.index import changes
from outbox.integrations.mail.index.models import Email
from outbox.integrations.mail.models import MailAccount
from outbox.states import Overtaken


class Move(bulk.Item):
    target: str


class Moves(bulk.Batch[Move]):
    new_folders: list[str] = []  # the targets that may be created
    trash: str = ""  # the target that is the trash, where the kind does not say so


# By email id: `status`, perhaps `detail`, and `place` (folder, UIDVALIDITY, UID) for one that was moved.
Done = dict[str, dict[str, Any]]


def execute(attempt: Attempt[Moves]) -> Outcome:
    account, items = account_of(attempt.action), attempt.content.items
    todo = [item for item in items if item.email.email_id not in _done(attempt)]
    rows = current_rows(account, (item.email for item in todo))
    for group in bulk.grouped(((item.email.folder, item.target), _relocated(item, rows)) for item in todo):
        emails = [item.email for item in group]
        try:
            _move(attempt, account, rows, emails, group[0].target)
        except Overtaken:
            raise
        except Refusal as refusal:
            if attempt.action.may_have_happened:
                unknown = {email.email_id: {"status": "unknown"} for email in emails}
                return attempts.unknown(refusal, bulk.outcomes(items, _done(attempt) | unknown))
            if refusal.code in PASSING_FAULTS and not attempt.is_last:
                return attempts.try_later(refusal, bulk.outcomes(items, _done(attempt)))
            failed = {email.email_id: {"status": "failed", "detail": refusal.message} for email in emails}
            attempt.checkpoint(done=_done(attempt) | failed)
    return bulk.conclude(bulk.outcomes(items, _done(attempt)))


def record_move(rows: Mapping[str, Email], emails: Sequence[Reference], target: str, moved: store.Moved) -> None:
    """Tells the index, so that the emails keep their ids."""
    gone = [email for email in emails if email.uid in moved.arrived and not moved.left_behind]
    current = [row for email in gone if (row := rows.get(email.email_id)) and email.follow(row) == email]
    changes.record_move(current, target, moved.uid_validity or None, moved.new_uids)


def _done(attempt: Attempt[Moves]) -> Done:
    done: Done = attempt.progress.get("done", {})
    return done


def _relocated(item: Move, rows: Mapping[str, Email]) -> Move:
    """An email that left its folder and came back has a new UID. One that is elsewhere now is not followed there."""
    now = item.email.follow(rows.get(item.email.email_id))
    return Move(email=now, target=item.target) if now.folder == item.email.folder else item


def _move(
    attempt: Attempt[Moves], account: MailAccount, rows: Mapping[str, Email], emails: list[Reference], target: str
) -> None:
    done = _done(attempt) | {email.email_id: {"status": "failed", "detail": str(bulk.GONE)} for email in emails}
    with imap.connection(account, emails[0].folder) as client:
        present = store.verify(client, emails)
        emails = [email for email in emails if email.uid in present]
        if not emails or emails[0].folder == target:
            unmoved = {"status": "succeeded", "detail": _("It was there already.")}
            attempt.checkpoint(done=done | {email.email_id: unmoved for email in emails})
            return
        if target in attempt.content.new_folders:
            store.ensure_folder(client, folders.list_folders(client, account), target)
        attempt.point_of_no_return()
        moved = store.move(client, emails, target)
    attempt.checkpoint(done=done | {email.email_id: _fate(email, target, moved) for email in emails})
    record_move(rows, emails, target, moved)


def _fate(email: Reference, target: str, moved: store.Moved) -> dict[str, Any]:
    if email.uid not in moved.arrived:
        return {"status": "failed", "detail": moved.objection or _("The server did not move it.")}
    if moved.left_behind:
        return {"status": "failed", "detail": _("It was copied, but the server kept the original.")}
    return {"status": "succeeded", "place": [target, moved.uid_validity, moved.new_uids.get(email.uid, 0)]}
