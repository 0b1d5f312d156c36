"""/outbox/{id}: one action, as a person sees and edits it."""

from base64 import b64encode
from io import BytesIO
from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from django_htmx.http import trigger_client_event

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from outbox import content, decisions, output, warnings
from outbox.access import access_action, may_decide, require_decider
from outbox.kinds import KINDS
from outbox.models import Status
from outbox.pages import listing
from outbox.pages.standing import standing, version
from outbox.pages.timeline import timeline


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
        "secret_form": kind.secret_form(action, frozen) if action.status == Status.PENDING else None,
        "undoable": decisions.can_undo(action),
        "duplicate": action.duplicate_of and standing(action.duplicate_of),
        "replacement": action.replacements.order_by("created_at").last(),
        "undoing": action.undos.order_by("created_at").last(),
        "outcomes": sorted(action.outcomes, key=lambda outcome: outcome["status"] == "succeeded"),
        "warnings": warnings.loaded(action.warnings),
        "output": output.output_text(action),
        "pictures": [f"data:{type};base64,{b64encode(data).decode()}" for type, data in output.output_images(action)],
        "now": timezone.now(),
        "timeline": timeline(action),
        "next_waiting": listing.waiting_for(caller).exclude(id=action.id).values_list("id", flat=True).first(),
        "typed_reason": request.session.pop(f"reason:{action.id}", ""),
        "longest_reason": decisions.LONGEST_REASON,
    }
    return render(request, "outbox/review.html", context)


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
