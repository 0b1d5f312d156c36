"""All that a person is shown before deciding on an action, on its own page or among several."""

from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone

from outbox import content, warnings
from outbox.kinds import KINDS
from outbox.models import Action, Status
from outbox.pages.standing import standing


def sheet(request: HttpRequest, action: Action) -> dict[str, Any]:
    kind, revision = KINDS[action.kind], action.current_revision()
    frozen = content.thaw(action, revision)
    preview = {"action": action, "content": frozen} | kind.preview(action, frozen)
    return {
        "action": action,
        "kind": kind,
        "content": frozen,
        "standing": standing(action),
        "digest": content.digest(action, revision.content),
        "preview": render_to_string(kind.preview_template, preview, request),
        "has_recipients": bool(revision.facts.get("recipients")),
        "secret_form": kind.secret_form(action, frozen) if action.status == Status.PENDING else None,
        "duplicate": action.duplicate_of and standing(action.duplicate_of),
        "warnings": warnings.loaded(action.warnings),
        "now": timezone.now(),
    }
