"""All that a person is shown before deciding on an action, on its own page or among several."""

from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Person
from outbox import content, decisions, policy, warnings
from outbox.access import approvers_of
from outbox.kinds import KINDS
from outbox.models import Action, Status
from outbox.pages import comparison
from outbox.pages.standing import standing


def sheet(request: HttpRequest, caller: Caller, action: Action) -> dict[str, Any]:
    kind, revision = KINDS[action.kind], action.current_revision()
    frozen = content.thaw(action, revision)
    preview = {"action": action, "content": frozen} | kind.preview(action, frozen)
    is_pending = action.status == Status.PENDING
    needs_two = is_pending and decisions.approvers_needed(action, policy.setting_of(action, revision)) > 1
    return {
        "action": action,
        "kind": kind,
        "content": frozen,
        "standing": standing(action),
        "digest": content.digest(action, revision.content),
        "preview": render_to_string(kind.preview_template, preview, request),
        "has_recipients": bool(revision.facts.get("recipients")),
        "secret_form": kind.secret_form(action, frozen) if is_pending else None,
        "duplicate": action.duplicate_of and standing(action.duplicate_of),
        "warnings": warnings.loaded(action.warnings),
        "replaced": comparison.with_replaced(caller, action, frozen),
        "needs_closer_look": is_pending and kind.needs_closer_look(action, frozen),
        "needs_two": needs_two,
        "endorser": Person.objects.filter(id__in=approvers_of(action, revision)).first() if needs_two else None,
        "now": timezone.now(),
    }
