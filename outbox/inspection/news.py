"""Warnings that arise while an action waits. The page shows them, so that whoever confirms there is not asked twice."""

from collections.abc import Collection

from ironbrain.accounts.access import Caller
from outbox import content, warnings
from outbox.access import require_decider
from outbox.kinds import KINDS
from outbox.models import Action, Status
from outbox.warnings import Finding


def unseen(action: Action) -> dict[str, Finding]:
    """What no approver has been shown yet, by a key that a form can return."""
    found = KINDS[action.kind].news(action, content.thaw(action, action.current_revision()))
    known = warnings.loaded(action.warnings)
    return {content.sha256(each.model_dump_json().encode())[:16]: each for each in found if each not in known}


def acknowledge(caller: Caller, action: Action, keys: Collection[str]) -> None:
    """Adds to the action's warnings the news that the page of a confirming person showed."""
    require_decider(caller, action)
    if keys and (shown := [finding for key, finding in unseen(action).items() if key in keys]):
        action.warnings += warnings.stored(shown)
        unchanged = Action.objects.filter(id=action.id, status=Status.PENDING, revision=action.revision)
        unchanged.update(warnings=action.warnings)
