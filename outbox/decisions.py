"""What people do with an action. Each function takes one that `access_action` gave to that caller."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.accounts.scopes import CONFIRM
from ironbrain.accounts.sealing import seal
from ironbrain.catalog.errors import Refusal
from outbox import content, policy, states, warnings
from outbox.access import approvers_of, require_decider
from outbox.kinds import KINDS
from outbox.models import LIFETIME, Action, Decision, Mode, Revision, Status

LONGEST_REASON = 2000
NOT_CARRIED_OUT = (Status.FAILED, Status.CANCELLED, Status.REJECTED, Status.EXPIRED)


def objection_to_confirming(caller: Caller) -> Refusal | None:
    if caller.agent is None or (caller.organization.allow_mcp_confirm and caller.has_scope(CONFIRM)):
        return None
    return Refusal(
        "forbidden",
        "Agents cannot confirm actions in this organization (allowMcpConfirm is off).",
        "Give your user the action's reviewUrl.",
    )


@transaction.atomic
def confirm(caller: Caller, action: Action, revision: int, digest: str | None = None, *, secret: str = "") -> None:
    """Approves the revision that was shown. A page also passes the digest of what it showed.

    Where two approvers are needed, the first one's confirmation leaves the action pending.
    """
    if objection := objection_to_confirming(caller):
        raise objection
    require_decider(caller, action)
    action.refresh_from_db(from_queryset=Action.objects.select_for_update(no_key=True))
    current = _pending_revision(action, revision)
    shown = content.digest(action, current.content)
    if current.digest != shown or digest not in (None, shown):
        raise Refusal("conflict", _("The content is not what was shown."), _("Look at it again."))
    setting = policy.setting_of(action, current)
    if setting.mode == Mode.DENY:
        raise Refusal("denied_by_policy", _("A rule does not allow this action."))
    needed = approvers_needed(action, setting)
    fields: dict[str, Any] = {"approvers": needed} | ({"sealed_secret": seal(secret)} if secret else {})
    others = approvers_of(action, current) if needed > 1 else set()
    if caller.person.id in others and len(others) < needed:
        raise Refusal("conflict", _("You have confirmed this already. A second person has to confirm it too."))
    if len(others | {caller.person.id}) < needed:
        states.move(action, Status.PENDING, by=caller, event="endorsed", **fields)
        _note(current, Decision.Verdict.APPROVED, caller)
    else:
        approve(action, current, by=caller, **fields)


def approvers_needed(action: Action, setting: policy.Setting) -> int:
    """What took two people to do takes two to undo."""
    return max(setting.approvers, action.undoes.approvers if action.undoes else 1)


def approve(
    action: Action,
    revision: Revision,
    *,
    by: Caller | None = None,
    setting: policy.Setting | None = None,
    **fields: Any,
) -> None:
    """Approves in the name of a person or, with `setting`, of policy."""
    kind = KINDS[action.kind]
    if kind.is_read:
        states.move(action, Status.SUCCEEDED, by=by, event="approved", **fields)
    else:
        start = timezone.now()
        if by and policy.Case.of(action, revision.facts).reaches_others:
            start += timedelta(seconds=by.membership.take_back_seconds)
        start = max(start, action.due_at or start)
        fields |= {"not_before": start, "expires_at": start + LIFETIME, "may_have_happened": False, "error": None}
        states.move(action, Status.APPROVED, by=by, event="allowed" if setting else "approved", **fields)
    decision = _note(revision, Decision.Verdict.APPROVED, by, setting.mode if setting else "")
    if setting and (capped := setting.capped_rules):
        decision.rules.add(*capped)


@transaction.atomic
def reject(caller: Caller, action: Action, reason: str = "", revision: int | None = None) -> None:
    """A person turns it down, or its agent withdraws it."""
    if caller.agent is None:
        require_decider(caller, action)
    current = _pending_revision(action, revision or action.revision)
    states.move(action, Status.REJECTED, by=caller, reason=_checked(reason))
    _note(current, Decision.Verdict.REJECTED, caller)


@transaction.atomic
def request_changes(caller: Caller, action: Action, note: str, revision: int) -> None:
    """Returns the action to its agent, whose next proposal names it in `replacesActionId`."""
    _require_person(caller, action)
    _require_proposal(action)
    current = _pending_revision(action, revision)
    if not note.strip():
        raise Refusal("invalid_arguments", _("Say what should change."))
    states.move(action, Status.CHANGES_REQUESTED, by=caller, reason=_checked(note))
    _note(current, Decision.Verdict.CHANGES_REQUESTED, caller)


def cancel(caller: Caller, action: Action, reason: str = "") -> None:
    """Stops an approved action that is waiting for its time or for its next attempt."""
    if caller.agent is None:
        require_decider(caller, action)
    _require_status(action, Status.APPROVED)
    states.move(action, Status.CANCELLED, by=caller, reason=_checked(reason))


def take_back(caller: Caller, action: Action) -> None:
    """Withdraws a confirmation. An action that was never started waits again, so that it can still be edited."""
    _require_person(caller, action)
    if action.status in (Status.RUNNING, Status.SUCCEEDED):
        raise Refusal("conflict", _("It is too late to take this back."))
    _require_status(action, Status.APPROVED)
    if action.attempts or action.agent_id is None:
        cancel(caller, action)
    else:
        states.reopen(action, "taken_back", by=caller, sealed_secret="", not_before=None)


def withdraw(caller: Caller, action: Action, reason: str) -> None:
    """An agent takes back what has not started yet."""
    (cancel if action.status == Status.APPROVED else reject)(caller, action, reason)


def edit(caller: Caller, action: Action, revision: int, form: Any) -> None:
    """Makes a new revision from the kind's valid edit form. It still has to be confirmed."""
    _require_person(caller, action)
    _require_proposal(action)
    kind = KINDS[action.kind]
    current = content.thaw(action, _pending_revision(action, revision))
    proposal = kind.edit(caller, action, current, form)
    if (proposal.account and proposal.account.id) != action.account_id:
        raise Refusal("invalid_arguments", _("An edit cannot move an action to another account."))
    edited = content.freeze(action, proposal.content, number=revision + 1, editor=caller.person)
    proposed = current if revision == 1 else content.thaw(action, action.revisions.get(number=1))
    fields = content.listing_fields(proposal)
    fields["edits"] = content.describe_edits(kind.editable(proposed), kind.editable(proposal.content))
    fields["quoted_account_ids"] = sorted({*action.quoted_account_ids, *fields["quoted_account_ids"]})
    fields["warnings"] = warnings.stored(kind.warnings(action, proposal.content))
    setting = policy.setting_of(action, edited)
    fields["approvers"] = setting.approvers
    fields["ruling"] = setting.as_ruling() | ({"must_ask": True} if action.ruling.get("must_ask") else {})
    with transaction.atomic():
        states.move(action, Status.PENDING, by=caller, event="edited", revision=edited.number, **fields)
        edited.save()
        content.keep_blobs(action, proposal.blobs)


def settle(caller: Caller, action: Action, *, happened: bool) -> None:
    """A person has looked, and says how an action with an unknown outcome ended."""
    _require_person(caller, action)
    _require_status(action, Status.UNKNOWN)
    error = None if happened else Refusal("not_done", gettext_noop("A person found that it did not happen.")).as_json()
    status = Status.SUCCEEDED if happened else Status.FAILED
    settled = {"status": status.value, "detail": ""}
    outcomes = [outcome | settled if outcome["status"] == "unknown" else outcome for outcome in action.outcomes]
    states.move(action, status, by=caller, event="settled", error=error, outcomes=outcomes)


@transaction.atomic
def run_again(caller: Caller, action: Action, attempts: int) -> None:
    """Repeats an action whose outcome is unknown. `attempts` is the count that the person was shown."""
    _require_person(caller, action)
    _require_status(action, Status.UNKNOWN)
    if attempts != action.attempts:
        raise states.Overtaken
    current = action.current_revision()
    if len(approvers_of(action, current) | {caller.person.id}) < action.approvers:
        states.reopen(action, "asked_again", by=caller, error=None, may_have_happened=False)
    else:
        approve(action, current, by=caller)


def can_undo(action: Action) -> bool:
    if action.status != Status.SUCCEEDED or action.account_id is None:
        return False
    frozen = content.thaw(action, action.current_revision())
    return KINDS[action.kind].can_undo(action, frozen) and not _is_undone(action)


def undo(caller: Caller, action: Action) -> Action:
    """Takes an action back with a new one, which the person's click confirms. It may then wait for a second person."""
    _require_person(caller, action)
    refusal = Refusal("conflict", _("This action cannot be undone, or has been undone already."))
    if not can_undo(action):
        raise refusal
    kind, proposal = KINDS[action.kind].undo(caller, action, content.thaw(action, action.current_revision()))
    undoing = Action(
        organization=caller.organization,
        owner_id=action.owner_id,
        account_id=action.account_id,
        kind=kind,
        undoes=action,
        expires_at=timezone.now() + LIFETIME,
        **content.listing_fields(proposal),
    )
    revision = content.freeze(undoing, proposal.content, number=1, editor=caller.person)
    setting = policy.setting_of(undoing, revision)
    if setting.mode == Mode.DENY:
        message = _("A rule does not allow the change that would undo this.")
        raise Refusal("denied_by_policy", message, _("Nothing was changed."))
    if approvers_needed(undoing, setting) > 1:
        undoing.ruling = setting.as_ruling() if setting.approvers > 1 else action.ruling
    with transaction.atomic():
        if _is_undone(Action.objects.select_for_update(no_key=True).get(id=action.id)):
            raise refusal
        undoing.save(force_insert=True)
        revision.save()
        content.keep_blobs(undoing, proposal.blobs)
        states.log(undoing, "proposed", by=caller)
        confirm(caller, undoing, revision.number)
    return undoing


def close_actions_of(account: ConnectedAccount) -> None:
    """Ends what waits for an account that is being removed."""
    waiting = Action.objects.filter(status__in=[Status.PENDING, Status.APPROVED], account=account.id)
    for action in list(waiting.select_for_update(no_key=True)):
        closed = Status.REJECTED if action.status == Status.PENDING else Status.CANCELLED
        states.move(action, closed, reason="The account was removed.")


def _is_undone(action: Action) -> bool:
    return action.undos.exclude(status__in=NOT_CARRIED_OUT).exists()


def _note(revision: Revision, verdict: Decision.Verdict, by: Caller | None, mode: str = "") -> Decision:
    person, agent = (by.person, by.agent) if by else (None, None)
    return Decision.objects.create(
        revision=revision, verdict=verdict, digest=revision.digest, person=person, agent=agent, mode=mode
    )


def _pending_revision(action: Action, number: int) -> Revision:
    if action.is_overtime or action.status == Status.EXPIRED:
        raise Refusal("conflict", _("This action has expired."), _("The agent has to propose it again."))
    _require_status(action, Status.PENDING)
    if number != action.revision:
        message = _("This action was edited: its revision is now %(number)d.") % {"number": action.revision}
        raise Refusal("conflict", message, _("Look at it again."))
    return action.current_revision()


def _require_status(action: Action, status: Status) -> None:
    if action.status != status:
        message = _("That is not possible now. This action's status is: %(status)s.")
        raise Refusal("conflict", message % {"status": Status(action.status).label})


def _require_person(caller: Caller, action: Action) -> None:
    caller.require_person()
    require_decider(caller, action)


def _require_proposal(action: Action) -> None:
    if action.agent_id is None:
        raise Refusal("conflict", _("An undo can only be confirmed or rejected."))


def _checked(reason: str) -> str:
    if len(reason) > LONGEST_REASON:
        raise Refusal("too_large", _("A reason can have at most %(most)d characters.") % {"most": LONGEST_REASON})
    return reason.strip()
