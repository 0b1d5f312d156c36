from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from ironbrain.accounts.access import ORGANIZATION_SESSION_KEY, Caller, signed_in_caller
from ironbrain.accounts.models import Membership
from ironbrain.catalog.errors import Refusal

View = Callable[..., HttpResponseBase]


def member_page(view: View) -> View:
    """For a signed-in member, never a token: calls `view(request, caller, …)` and shows a refusal as a page."""

    @never_cache
    @login_required
    @wraps(view)
    def page(request: HttpRequest, /, **kwargs: Any) -> HttpResponseBase:
        caller = signed_in_caller(request)
        if caller is None:
            return render(request, "accounts/no_organization.html", status=403)
        try:
            return view(request, caller, **kwargs)
        except Refusal as refusal:
            if refusal.code == "not_found":
                if elsewhere := _found_elsewhere(request, caller, partial(view, request, **kwargs)):
                    work_in(request, elsewhere)
                    return redirect(request.get_full_path())
                raise Http404 from refusal
            if refusal.code == "forbidden":
                raise PermissionDenied(str(refusal)) from refusal
            return render(request, "ui/refusal.html", {"refusal": refusal}, status=refusal.status)

    return page


def work_in(request: HttpRequest, membership: Membership) -> None:
    request.session[ORGANIZATION_SESSION_KEY] = str(membership.organization_id)
    messages.success(request, _("You are now working in %(name)s.") % {"name": membership.organization})


def _found_elsewhere(request: HttpRequest, caller: Caller, show: Callable[[Caller], object]) -> Membership | None:
    """The person's other organization to which a link leads. A review link is a bare id, and does not name it."""
    if request.method != "GET" or "HX-Request" in request.headers:
        return None
    for membership in caller.person.memberships.exclude(id=caller.membership.id):
        with suppress(Refusal, Http404):
            show(Caller(membership))
            return membership
    return None


@contextmanager
def refusal_shown(where: BaseForm | HttpRequest) -> Iterator[None]:
    """Shows a refusal that the person can act on: as the form's error, or as a message on the next page."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code in ("not_found", "forbidden"):
            raise
        if isinstance(where, BaseForm):
            where.add_error(None, str(refusal))
        else:
            messages.error(where, str(refusal))
