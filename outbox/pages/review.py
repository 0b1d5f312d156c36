"""/outbox/{id}: one action, and what a person can do with it."""

from collections.abc import Callable
from io import BytesIO
from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import BadRequest
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import trigger_client_event

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from outbox import content, decisions
from outbox.access import access_action, may_decide, require_decider
from outbox.kinds import KINDS
from outbox.models import Action, Status
from outbox.pages import listing
from outbox.pages.standing import standing, version
from outbox.pages.timeline import timeline


class Shown(forms.Form):
    """What the page showed when its button was pressed."""

    revision = forms.IntegerField(min_value=1)
    digest = forms.CharField()
    attempts = forms.IntegerField()
    reason = forms.CharField(required=False)


DECISIONS: dict[str, Callable[[Caller, Action, dict[str, Any]], Action | None]] = {
    "confirm": lambda caller, action, shown: decisions.confirm(caller, action, shown["revision"], shown["digest"]),
    "reject": lambda caller, action, shown: decisions.reject(caller, action, shown["reason"], shown["revision"]),
    "cancel": lambda caller, action, shown: decisions.cancel(caller, action),
    "mark-done": lambda caller, action, shown: decisions.settle(caller, action, happened=True),
    "mark-failed": lambda caller, action, shown: decisions.settle(caller, action, happened=False),
    "run-again": lambda caller, action, shown: decisions.run_again(caller, action, shown["attempts"]),
    "undo": lambda caller, action, shown: decisions.undo(caller, action),
}


@require_safe
@member_page
def review(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponse:
    action = access_action(caller, action_id)
    kind, revision = KINDS[action.kind], action.current_revision()
    frozen = content.thaw(action, revision)
    preview = {"action": action, "content": frozen} | kind.preview(action, frozen)
    context = {
        "action": action,
        "kind": kind,
        "standing": standing(action),
        "seen": version(action),
        "digest": content.digest(action, revision.content),
        "preview": render_to_string(kind.preview_template, preview, request),
        "has_recipients": bool(revision.facts.get("recipients")),
        "may_decide": may_decide(caller.membership, action),
        "editable": action.status == Status.PENDING and kind.form(action, frozen) is not None,
        "undoable": decisions.can_undo(action),
        "duplicate": action.duplicate_of and standing(action.duplicate_of),
        "replacement": action.replacements.order_by("created_at").last(),
        "undoing": action.undos.order_by("created_at").last(),
        "outcomes": sorted(action.outcomes, key=lambda outcome: outcome["status"] == "succeeded"),
        "timeline": timeline(action),
        "next_waiting": listing.waiting_for(caller).exclude(id=action.id).values_list("id", flat=True).first(),
        "typed_reason": request.session.pop(f"reason:{action.id}", ""),
        "longest_reason": decisions.LONGEST_REASON,
    }
    return render(request, "outbox/review.html", context)


@require_POST
@member_page
def decide(request: HttpRequest, caller: Caller, action_id: UUID, decision: str) -> HttpResponse:
    if decision not in DECISIONS:
        raise Http404
    action, shown = access_action(caller, action_id), Shown(request.POST)
    if not shown.is_valid():
        raise BadRequest("The form does not say which revision it showed.")
    # Browsers count a line break as one character, and send it as two.
    shown.cleaned_data["reason"] = shown.cleaned_data["reason"].replace("\r\n", "\n")
    with refusal_shown(request):
        follow_up = DECISIONS[decision](caller, action, shown.cleaned_data)
        return redirect("outbox-action", (follow_up or action).id)
    if reason := shown.cleaned_data["reason"]:
        request.session[f"reason:{action.id}"] = reason
    return redirect("outbox-action", action.id)


@member_page
def edit(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponse:
    action = access_action(caller, action_id)
    require_decider(caller, action)
    kind, bound = KINDS[action.kind], (request.POST, request.FILES) if request.method == "POST" else ()
    form = kind.form(action, content.thaw(action, action.current_revision()), *bound)
    if form is None or (not bound and standing(action).name != Status.PENDING):
        return redirect("outbox-action", action.id)
    if form.is_valid() and request.POST.get("revision") != str(action.revision):
        form.add_error(
            None, _("Another version was saved meanwhile. Yours is still here, and saving it replaces that.")
        )
    if form.is_valid():
        with refusal_shown(form):
            if form.has_changed():
                decisions.edit(caller, action, action.revision, form)
            return redirect("outbox-action", action.id)
    return render(request, "outbox/edit.html", {"action": action, "kind": kind, "form": form, "seen": version(action)})


@require_safe
@member_page
def changes(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponse:
    """Tells an open page that it is out of date. Content that waits for a decision is never swapped unasked."""
    action = access_action(caller, action_id)
    if request.GET.get("seen") == version(action):
        return HttpResponse(status=204)
    now = standing(action)
    response = render(request, "outbox/changed.html", {"action": action, "standing": now})
    return response if now.name == Status.PENDING else trigger_client_event(response, "outdated")


@require_safe
@member_page
def download(request: HttpRequest, caller: Caller, action_id: UUID, key: str) -> FileResponse:
    action = access_action(caller, action_id)
    file = KINDS[action.kind].file(action, content.thaw(action, action.current_revision()), key)
    # Not the type that the agent claims: as text/javascript from our own origin, it would pass the CSP.
    return FileResponse(
        BytesIO(file.data), as_attachment=True, filename=file.name, content_type="application/octet-stream"
    )
