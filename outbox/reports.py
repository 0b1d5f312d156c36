"""What an agent is told about an action."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.signing import Signer
from django.db.models import UUIDField
from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.catalog.fitting import ROOM_FOR_ITEMS, room_beside, text_window
from ironbrain.catalog.schemas import Illustrated
from ironbrain.prepared import Prepared
from outbox.access import access_action
from outbox.kinds import KINDS
from outbox.models import OPEN_STATUSES, Action, Status
from outbox.output import output_images, output_text
from outbox.policy import Policy

GRANT_LIFETIME = timedelta(minutes=15)
GRANT_SIGNER_SALT = "outbox.grant"
MOST_OUTCOMES = 100
QUICK_SECONDS = 3
UNDER_WAY = (Status.APPROVED, Status.RUNNING)

HINTS: dict[str, str] = {
    Status.PENDING: "Nothing has happened yet. Give your user the reviewUrl; get_action tells you the decision.",
    Status.APPROVED: "Approved, and waiting for its turn. Do not propose it again; get_action tells you the result.",
    Status.RUNNING: "Being carried out. get_action tells you the result.",
    Status.UNKNOWN: "It may or may not have happened. Do not propose it again: a person will check and settle it.",
    Status.SUCCEEDED: "Done. Do not repeat it.",
    Status.FAILED: "It failed; see error. Tell your user, and propose it again only once the cause is fixed.",
    Status.REJECTED: "Rejected, so nothing was done. Do not propose the same again; follow the reason if there is one.",
    Status.CHANGES_REQUESTED: "A person wants changes; see reason. Propose it again with replacesActionId.",
    Status.EXPIRED: "Nobody decided in time, so nothing was done. Ask your user before you propose it again.",
    Status.CANCELLED: "Cancelled. Do not propose it again unless your user asks.",
}
_status = Prepared(lambda id: Action.objects.filter(id=id).values_list("status", flat=True), id=UUIDField())

# Waiting holds a web thread, so half of them always stay free for other requests.
_waiters = threading.BoundedSemaphore(max(settings.WEB_THREADS // 2, 1))


class ActionReport(Illustrated):
    id: UUID
    kind: str
    status: Status
    terminal: bool
    revision: int
    review_url: str
    expires_at: datetime
    hint: str
    created_at: datetime
    title: str | None = None
    summary: str | None = None
    not_before: datetime | None = None
    duplicate_of: UUID | None = None
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    reason: str | None = None
    edits: list[dict[str, Any]] | None = None
    grant_token: str | None = None


def report(caller: Caller, action: Action, offset: int = 0) -> ActionReport:
    """With the action's output, which a list leaves out."""
    (described,) = report_all(caller, [action])
    if action.output and described.title is not None:
        window = text_window(output_text(action), offset, room_beside(described), most=ROOM_FOR_ITEMS)
        if window["text"]:
            described.result = (described.result or {}) | {"text": window["text"], "nextOffset": window["next_offset"]}
        described.images().extend([] if offset else output_images(action))
    return described


def report_all(caller: Caller, actions: Sequence[Action]) -> list[ActionReport]:
    readable: set[str] = set()
    if any(action.quoted_account_ids for action in actions):
        policy = Policy(caller.organization.id)
        readable = {str(account.id) for account in caller.accounts if policy.lets_read(caller, account)}
    return [_report(caller, action, readable.issuperset(action.quoted_account_ids)) for action in actions]


def recall(caller: Caller, action_id: UUID) -> ActionReport:
    return report(caller, access_action(caller, action_id))


def await_end(caller: Caller, action_id: UUID, seconds: float, offset: int = 0) -> ActionReport:
    """The action once it has ended or the time is up; at once, if too many others are waiting."""
    action = access_action(caller, action_id)
    if seconds and _can_end_by_itself(action) and _waiters.acquire(blocking=False):
        try:
            _wait(action, seconds)
        finally:
            _waiters.release()
        action = access_action(caller, action_id)
    return report(caller, action, offset)


def await_quick_result(caller: Caller, proposed: ActionReport) -> ActionReport:
    """Spares the agent a second call when a rule allowed the action."""
    if proposed.status == Status.APPROVED and not proposed.not_before:
        return await_end(caller, proposed.id, QUICK_SECONDS)
    return proposed


def _can_end_by_itself(action: Action) -> bool:
    return action.status in (Status.PENDING, *UNDER_WAY) and not action.is_overtime


def _wait(action: Action, seconds: float) -> None:
    status, changed = action.status, time.monotonic()
    deadline = changed + seconds
    while status in (Status.PENDING, *UNDER_WAY) and (now := time.monotonic()) < deadline:
        # A worker usually needs a moment and a person minutes, so look less often the longer nothing changes.
        time.sleep(min(max((now - changed) / 20, 0.001), 0.25, deadline - now))
        if (latest := _status.first(id=action.id) or "") != status:
            status, changed = latest, time.monotonic()


def _report(caller: Caller, action: Action, readable: bool) -> ActionReport:
    status = Status.EXPIRED if action.is_overtime else Status(action.status)
    zone, now = caller.person.zone, timezone.now()
    start = action.due_at if status == Status.PENDING else action.not_before if status == Status.APPROVED else None
    later = start if start and start > now else None
    own_duplicate = action.duplicate_of if action.duplicate_of_id and _is_fresh(action) else None
    described = ActionReport(
        id=action.id,
        kind=action.kind,
        status=status,
        terminal=status not in OPEN_STATUSES,
        revision=action.revision,
        review_url=action.review_url,
        expires_at=action.expires_at.astimezone(zone).replace(microsecond=0),
        created_at=action.created_at.astimezone(zone).replace(microsecond=0),
        not_before=later and later.astimezone(zone).replace(microsecond=0),
        hint=HINTS[status],
        title=action.title,
        # Whom it goes to, and when. That of a move could name a hidden folder.
        summary=(action.summary or None) if KINDS[action.kind].reaches_others else None,
        result=_result(action),
        error=action.error,
        reason=action.reason or None,
        edits=action.edits or None,
    )
    if status in (Status.FAILED, Status.CANCELLED) and any(o["status"] == "succeeded" for o in action.outcomes):
        described.hint += " Some or all of it was done before it stopped; see result, and do not repeat that."
    if action.edits:
        described.hint += " A person edited it, and their version is the one that counts; see edits."
    if readable and own_duplicate and own_duplicate.agent_id == action.agent_id:
        described.duplicate_of = own_duplicate.id
        described.hint += (
            f" It equals your earlier action, which is {own_duplicate.status}."
            " Unless your user wants it twice, withdraw this one with reject_action."
        )
    if status == Status.SUCCEEDED and KINDS[action.kind].is_read and caller.agent:
        _add_grant(described, action)
    if not readable:
        _withhold_content(described)
    return described


def _is_fresh(action: Action) -> bool:
    return action.status == Status.PENDING and not action.is_overtime


def _result(action: Action) -> dict[str, Any] | None:
    result, outcomes = dict(action.result or {}), action.outcomes
    if len(outcomes) > MOST_OUTCOMES:
        result["outcomeCounts"] = Counter(outcome["status"] for outcome in outcomes)
        outcomes = [outcome for outcome in outcomes if outcome["status"] != "succeeded"][:MOST_OUTCOMES]
    if outcomes:
        result["outcomes"] = [{key: outcome[key] for key in outcome if key != "label"} for outcome in outcomes]
    return result or None


def _add_grant(described: ActionReport, action: Action) -> None:
    if timezone.now() < action.changed_at + GRANT_LIFETIME:
        described.grant_token = Signer(salt=GRANT_SIGNER_SALT).sign(action.id.hex)
        described.hint = "Allowed. Within 15 minutes of the approval, make the same call again with this grantToken."
    else:
        described.hint = "The read was allowed, but its grant has run out. Make the call again to ask anew."


def _withhold_content(described: ActionReport) -> None:
    """Leaves ids, counts and codes, for an agent that may not read the account that the action quotes."""
    described.title = described.summary = None
    described.edits = described.edits and [{"field": edit["field"]} for edit in described.edits]
    if described.error:
        described.error = {"code": described.error["code"], "message": "The review page has the details.", "hint": ""}
    if result := described.result:
        counts = result.get("outcomeCounts") or Counter(outcome["status"] for outcome in result.get("outcomes", []))
        kept = {key: value for key, value in result.items() if key in ("emailId", "appointmentId", "calendarId")}
        described.result = (kept | {"outcomeCounts": counts} if counts else kept) or None
