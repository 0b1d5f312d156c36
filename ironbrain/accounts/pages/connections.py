from uuid import UUID

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ironbrain.accounts import sharing
from ironbrain.accounts.access import Caller, access_own_account, reachable_accounts
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.accounts.models import ConnectedAccount, Permission
from ironbrain.accounts.pages.forms import ShareForm


@member_page
def connections(request: HttpRequest, caller: Caller) -> HttpResponse:
    accounts = reachable_accounts(caller.membership).select_related("owner").annotate(share_count=Count("shares"))
    context = {
        "kinds": [(kind, [each for each in accounts if each.kind == name]) for name, kind in ACCOUNT_KINDS.items()],
        "may_connect": caller.may(Permission.CONNECT),
    }
    return render(request, "accounts/connections.html", context)


@require_POST
@member_page
def share(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, ConnectedAccount, account_id)
    form = ShareForm(account, request.POST)
    if form.is_valid():
        sharing.share_account(caller, account, **form.cleaned_data)
        messages.success(request, _("Shared with %(name)s.") % {"name": form.cleaned_data["member"].person})
    else:
        messages.error(request, _("Choose a member of your organization, and their access."))
    return _back_to(account)


@require_POST
@member_page
def stop_sharing(request: HttpRequest, caller: Caller, account_id: UUID, membership_id: UUID) -> HttpResponse:
    account = access_own_account(caller, ConnectedAccount, account_id)
    sharing.stop_sharing(caller, account, membership_id)
    messages.success(request, _("They no longer have access."))
    return _back_to(account)


@require_POST
@member_page
def hand_over(request: HttpRequest, caller: Caller, account_id: UUID, membership_id: UUID) -> HttpResponse:
    account = access_own_account(caller, ConnectedAccount, account_id)
    with refusal_shown(request):
        sharing.hand_over(caller, account, membership_id)
        messages.success(request, _("%(name)s owns it now, and you are an approver.") % {"name": account.owner})
    return redirect("connections")


@require_POST
@member_page
def remove(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, ConnectedAccount, account_id)
    sharing.remove_account(caller, account)
    messages.success(request, _("%(name)s is disconnected.") % {"name": account.name})
    return redirect("connections")


def _back_to(account: ConnectedAccount) -> HttpResponse:
    return redirect(ACCOUNT_KINDS[account.kind].detail_url, account.id)
