"""Several actions as one review. Each decision is still bound to the revision that the page showed."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page
from ironbrain.accounts.models import Permission
from ironbrain.catalog.errors import Refusal
from outbox import decisions
from outbox.access import access_action, is_waiting, visible_actions
from outbox.inspection import news
from outbox.kinds import KINDS
from outbox.models import Action, Status
from outbox.pages.deciding import typed_reason
from outbox.pages.queue import Queue
from outbox.pages.receipt import move_on, take_receipt
from outbox.pages.sheet import sheet

MOST_ACTIONS = 200
MOST_SUBJECTS = 1000
REASON_KEY = "reason:together"


class Ticked(NamedTuple):
    action: Action
    revision: int
    digest: str


@require_safe
@member_page
def together(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Shows the actions named by `id`, and the bursts that hold those named by `burst`."""
    queue = Queue(caller)
    singles, bursts = (_ids(request.GET.getlist(name)) for name in ("id", "burst"))
    ids = {member.id for id in bursts if (stop := queue.stop_of(id)) for member in stop.members} | set(singles)
    waiting = visible_actions(caller).filter(is_waiting(), id__in=ids).select_related("agent", "account")
    actions = _one_page_of(sorted(waiting, key=lambda action: action.created_at))
    if not actions:
        messages.info(request, _("None of these waits any longer.") if singles or bursts else _("Tick some first."))
        return redirect("outbox")
    is_burst = len(bursts) == 1 and not singles
    context = {
        "sheets": [sheet(request, caller, action) for action in actions],
        "burst": queue.stop_of(bursts[0]) if is_burst else None,
        "place": queue.place_of(bursts[0]) if is_burst else None,
        "actions": actions,
        "claims": "\n".join(dict.fromkeys(action.rationale for action in actions if action.rationale)),
        "left_out": len(waiting) - len(actions),
        "gone": len(ids) - len(waiting),
        "may_decide": caller.may(Permission.DECIDE),
        "receipt": take_receipt(request, caller),
        "typed_reason": request.session.pop(REASON_KEY, ""),
        "longest_reason": decisions.LONGEST_REASON,
    }
    return render(request, "outbox/together.html", context)


def _confirm(caller: Caller, ticked: Ticked, form: QueryDict) -> None:
    news.acknowledge(caller, ticked.action, form.getlist("news"))
    decisions.confirm(caller, ticked.action, ticked.revision, ticked.digest)


def _reject(caller: Caller, ticked: Ticked, form: QueryDict) -> None:
    decisions.reject(caller, ticked.action, typed_reason(form), ticked.revision)


DECISIONS = {"confirm": _confirm, "reject": _reject}


@require_POST
@member_page
def decide(request: HttpRequest, caller: Caller, decision: str) -> HttpResponse:
    if decision not in DECISIONS:
        raise Http404
    ticked, reason = [_ticked(caller, value) for value in request.POST.getlist("shown")], typed_reason(request.POST)
    refused = _each(request, ticked, lambda each: DECISIONS[decision](caller, each, request.POST))
    if ticked and not refused:
        return move_on(request, caller, [each.action for each in ticked])
    if reason:
        request.session[REASON_KEY] = reason
    again = [each.action.id for each in refused] if ticked else _ids(request.POST.getlist("id"))
    if not ticked:
        messages.error(request, _("Nothing was ticked, so nothing was decided."))
    return redirect(reverse("outbox-together", query={"id": again}))


@require_POST
@member_page
def take_back(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Stops what has not started, and undoes what is done, the latest first."""
    actions = [access_action(caller, id) for id in _ids(request.POST.getlist("id"))]
    actions.sort(key=lambda action: action.changed_at, reverse=True)
    refused = _each(request, actions, lambda action: _reverse(caller, action))
    if Action.objects.filter(undoes__in=actions, status=Status.PENDING).exists():
        messages.info(request, _("A second person has to confirm the undo."))
    elif actions and not refused:
        messages.success(request, ngettext("Taken back.", "All of them were taken back.", len(actions)))
    stop = Queue(caller).stop_of(actions[0].id) if actions else None
    return redirect(stop.url if stop else "outbox")


def _reverse(caller: Caller, action: Action) -> None:
    if action.status == Status.RUNNING and KINDS[action.kind].tidies:
        raise Refusal("conflict", _("It is being carried out. Undo it on its page once it is done."))
    (decisions.undo if decisions.can_undo(action) else decisions.take_back)(caller, action)


def _each(request: HttpRequest, items: list[Any], act: Callable[[Any], object]) -> list[Any]:
    """One refusal holds up no other item. Gives those refused, and tells the person why."""
    refused, causes = [], Counter[str]()
    for item in items:
        try:
            act(item)
        except Refusal as refusal:
            if refusal.code == "forbidden":
                raise
            refused.append(item)
            causes[str(refusal)] += 1
    for cause, count in causes.items():
        message = _("%(count)d of %(all)d left unchanged: %(cause)s") if len(items) > 1 else "%(cause)s"
        messages.error(request, message % {"count": count, "all": len(items), "cause": cause})
    return refused


def _one_page_of(actions: list[Action]) -> list[Action]:
    subjects = 0
    for count, action in enumerate(actions):
        subjects += len(action.subject_ids)
        if count == MOST_ACTIONS or (count and subjects > MOST_SUBJECTS):
            return actions[:count]
    return actions


def _ticked(caller: Caller, value: str) -> Ticked:
    try:
        id, revision, digest = value.split(":")
        return Ticked(access_action(caller, UUID(id)), int(revision), digest)
    except ValueError as error:
        raise BadRequest("The form does not say which revisions it showed.") from error


def _ids(values: Iterable[str]) -> list[UUID]:
    try:
        return list(dict.fromkeys(map(UUID, values)))
    except ValueError as error:
        raise Http404 from error
