"""/outbox/{id}: one action, as a person sees and edits it."""

from base64 import b64encode
from io import BytesIO
from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from django_htmx.http import trigger_client_event

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from outbox import content, decisions, output
from outbox.access import access_action, may_decide, require_decider
from outbox.kinds import KINDS
from outbox.models import Status
from outbox.pages import comparison
from outbox.pages.queue import Queue
from outbox.pages.receipt import take_receipt
from outbox.pages.sheet import sheet
from outbox.pages.standing import standing, version
from outbox.pages.timeline import timeline


@require_safe
@member_page
def review(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponse:
    action = access_action(caller, action_id)
    context, queue = sheet(request, caller, action), Queue(caller)
    kind, frozen = context["kind"], context["content"]
    context |= {
        "seen": version(action),
        "may_decide": may_decide(caller.membership, action),
        "editable": action.status == Status.PENDING and action.agent_id and kind.form(action, frozen) is not None,
        "undoable": decisions.can_undo(action),
        "replacement": action.replacements.order_by("created_at").last(),
        "edits": comparison.with_proposed(action, frozen),
        "undoing": action.undos.order_by("created_at").last(),
        "outcomes": sorted(action.outcomes, key=lambda outcome: outcome["status"] == "succeeded"),
        "output": output.output_text(action),
        "pictures": [f"data:{type};base64,{b64encode(data).decode()}" for type, data in output.output_images(action)],
        "timeline": timeline(action),
        "stop": queue.stop_of(action.id),
        "place": queue.place_of(action.id),
        "next_waiting": queue.next_after(action),
        "receipt": take_receipt(request, caller),
        "typed": request.session.pop(f"reason:{action.id}", {}),
        "longest_reason": decisions.LONGEST_REASON,
    }
    return render(request, "outbox/review.html", context)


@member_page
def edit(request: HttpRequest, caller: Caller, action_id: UUID) -> HttpResponse:
    action = access_action(caller, action_id)
    require_decider(caller, action)
    kind, bound = KINDS[action.kind], (request.POST, request.FILES) if request.method == "POST" else ()
    form = kind.form(action, content.thaw(action, action.current_revision()), *bound)
    if form is None or action.agent_id is None or (not bound and standing(action).name != Status.PENDING):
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
    """Tells an open page that it is out of date. One that offers a decision, or would, is never swapped unasked."""
    action, seen = access_action(caller, action_id), request.GET.get("seen", "")
    if seen == version(action):
        return HttpResponse(status=204)
    now = standing(action)
    response = render(request, "outbox/changed.html", {"action": action, "standing": now})
    to_decide = now.name == Status.PENDING or seen.endswith((Status.PENDING, Status.UNKNOWN))
    return response if to_decide else trigger_client_event(response, "outdated")


@require_safe
@member_page
def download(request: HttpRequest, caller: Caller, action_id: UUID, key: str) -> FileResponse:
    action = access_action(caller, action_id)
    file = KINDS[action.kind].file(action, content.thaw(action, action.current_revision()), key)
    # Not the type that the agent claims: as text/javascript from our own origin, it would pass the CSP.
    return FileResponse(
        BytesIO(file.data), as_attachment=True, filename=file.name, content_type="application/octet-stream"
    )
