"""Settings → Security, around django-allauth's pages that add and check a second factor."""

from allauth.account.decorators import reauthentication_required
from allauth.mfa.base.internal.flows import delete_and_cleanup
from allauth.mfa.models import Authenticator
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from ironbrain.accounts import second_factor
from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.middleware import RETURN_SESSION_KEY
from ironbrain.accounts.models import Permission


@member_page
def security(request: HttpRequest, caller: Caller) -> HttpResponse:
    factors = second_factor.factors().filter(user=caller.person).order_by("created_at")
    codes = Authenticator.objects.filter(user=caller.person, type=Authenticator.Type.RECOVERY_CODES).first()
    members = caller.organization.memberships.filter(person__is_active=True)
    context = {
        "factors": factors,
        "has_app": any(factor.type == Authenticator.Type.TOTP for factor in factors),
        "codes_left": codes and len(codes.wrap().get_unused_codes()),
        "organization": caller.organization,
        "may_manage": caller.may(Permission.MANAGE),
        "lacking": members.exclude(person__in=second_factor.factors().values("user")).select_related("person"),
    }
    return render(request, "accounts/security.html", context)


@never_cache
@login_required
def required(request: HttpRequest) -> HttpResponse:
    if second_factor.factors().filter(user=request.user).exists():
        return redirect("second-factor-done")
    organization = second_factor.requiring().filter(memberships__person=request.user.pk).first()
    return render(request, "accounts/second_factor_required.html", {"organization": organization})


@never_cache
@login_required
def done(request: HttpRequest) -> HttpResponse:
    """Back to the page that was asked for, which may be a client's consent page."""
    wanted = request.session.pop(RETURN_SESSION_KEY, "")
    return redirect(wanted if url_has_allowed_host_and_scheme(wanted, None) else "mfa_index")


@require_POST
@reauthentication_required  # type: ignore[untyped-decorator]
def remove(request: HttpRequest, factor_id: int) -> HttpResponse:
    """One view for both kinds: allauth's for passkeys never asks whether this one may go."""
    factor = get_object_or_404(second_factor.factors(), user=request.user, id=factor_id)
    if second_factor.may_remove(factor):
        delete_and_cleanup(request, factor)
        messages.success(request, _("It no longer signs you in."))
    else:
        messages.error(request, _("Your organization requires a second factor. Add another before you remove this."))
    return redirect("mfa_index")


@require_POST
@member_page
def require(request: HttpRequest, caller: Caller) -> HttpResponse:
    wanted = request.POST.get("required") == "yes"
    with refusal_shown(request):
        second_factor.set_required(caller, required=wanted)
        messages.success(
            request, _("A second factor is now required.") if wanted else _("A second factor is optional.")
        )
    return redirect("mfa_index")
