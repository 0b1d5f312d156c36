"""The buttons on an action's page."""

from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.catalog.errors import Refusal
from outbox import content, decisions
from outbox.access import access_action
from outbox.inspection import news
from outbox.kinds import KINDS
from outbox.models import Action
from outbox.pages.receipt import move_on
from outbox.text import plain_breaks


class Shown(forms.Form):
    """What the page showed when its button was pressed."""

    revision = forms.IntegerField(min_value=1)
    digest = forms.CharField()
    attempts = forms.IntegerField()
    news = forms.Field(required=False, widget=forms.MultipleHiddenInput)

    def value(self, name: str) -> Any:
        return self.cleaned_data[name]


def typed_reason(data: Mapping[str, Any]) -> str:
    return plain_breaks(data.get("reason", "")).replace("\x00", "").strip()


def _confirm(caller: Caller, action: Action, shown: Shown) -> None:
    form = KINDS[action.kind].secret_form(action, content.thaw(action, action.current_revision()), shown.data)
    if form and not form.is_valid():
        problems = (f"{field.label}: {error}" for field in form for error in field.errors)
        raise Refusal("invalid_arguments", " ".join([*problems, *map(str, form.non_field_errors())]))
    secret = form.cleaned_data["secret"] if form else ""
    news.acknowledge(caller, action, shown.value("news"))
    decisions.confirm(caller, action, shown.value("revision"), shown.value("digest"), secret=secret)


DECISIONS: dict[str, Callable[[Caller, Action, Shown], Action | None]] = {
    "confirm": _confirm,
    "reject": lambda caller, action, shown: decisions.reject(
        caller, action, typed_reason(shown.data), shown.value("revision")
    ),
    "request-changes": lambda caller, action, shown: decisions.request_changes(
        caller, action, typed_reason(shown.data), shown.value("revision")
    ),
    "take-back": lambda caller, action, shown: decisions.take_back(caller, action),
    "cancel": lambda caller, action, shown: decisions.cancel(caller, action),
    "mark-done": lambda caller, action, shown: decisions.settle(caller, action, happened=True),
    "mark-failed": lambda caller, action, shown: decisions.settle(caller, action, happened=False),
    "run-again": lambda caller, action, shown: decisions.run_again(caller, action, shown.value("attempts")),
    "undo": lambda caller, action, shown: decisions.undo(caller, action),
}


@require_POST
@sensitive_post_parameters()
@member_page
def decide(request: HttpRequest, caller: Caller, action_id: UUID, decision: str) -> HttpResponse:
    if decision not in DECISIONS:
        raise Http404
    action, shown = access_action(caller, action_id), Shown(request.POST)
    if not shown.is_valid():
        raise BadRequest("The form does not say which revision it showed.")
    with refusal_shown(request):
        follow_up = DECISIONS[decision](caller, action, shown)
        here = reverse("outbox-action", args=[(follow_up or action).id])
        return move_on(request, caller, [action], otherwise=here) if "next" in request.POST else redirect(here)
    # Refused. The next page gives back what was typed.
    if reason := typed_reason(shown.data):
        request.session[f"reason:{action.id}"] = {decision.replace("-", "_"): reason}
    return redirect("outbox-action", action.id)
