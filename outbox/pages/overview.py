"""/outbox: what waits and what happened."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from ironbrain.accounts.access import Caller, signed_in_caller
from ironbrain.accounts.decorators import member_page
from ironbrain.accounts.models import Permission
from outbox.access import access_action
from outbox.content import sha256
from outbox.pages import listing
from outbox.pages.queue import Queue
from outbox.pages.receipt import take_receipt


class Position(forms.Form):
    section = forms.ChoiceField(choices=[(name, name) for name in listing.OPEN_SECTIONS])
    after = forms.UUIDField()


@require_safe
@member_page
def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    """The page; or for its own poll, the lists if they differ from those `seen`."""
    queue = Queue(caller)
    sections = listing.overview(caller, queue)
    rows = [(row.action.id, row.version) for section in sections for row in section.rows]
    guide = None if rows else _guide(caller)
    needing = listing.count_needing(caller)
    seen = sha256(repr((rows, guide, needing, timezone.localdate())).encode())[:16]
    if request.GET.get("seen") == seen:
        return HttpResponse(status=204)
    context = {"sections": sections, "guide": guide, "needing": needing, "seen": seen, "first": queue.next_after()}
    context["may_decide"] = caller.may(Permission.DECIDE)
    if "HX-Request" in request.headers:
        return render(request, "outbox/lists.html", context)
    return render(request, "outbox/overview.html", context | {"receipt": take_receipt(request, caller)})


@require_safe
@member_page
def older(request: HttpRequest, caller: Caller) -> HttpResponse:
    position = Position(request.GET)
    if not position.is_valid():
        raise Http404
    after = access_action(caller, position.cleaned_data["after"])
    section = listing.continued(caller, position.cleaned_data["section"], after)
    return render(request, "outbox/older.html", {"section": section, "may_decide": caller.may(Permission.DECIDE)})


@require_safe
@member_page
def counter(request: HttpRequest, caller: Caller) -> HttpResponse:
    return HttpResponse(str(listing.count_needing(caller) or ""))


def count(request: HttpRequest) -> int:
    caller = signed_in_caller(request)
    return listing.count_needing(caller) if caller else 0


def _guide(caller: Caller) -> dict[str, Any]:
    return {
        "has_account": bool(caller.accounts),
        "has_agent": caller.membership.agents.filter(revoked_at=None).exclude(expires_at__lte=timezone.now()).exists(),
        "may_connect": caller.may(Permission.CONNECT),
    }
