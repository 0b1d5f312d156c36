from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ironbrain.accounts import invitations, people, resets
from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Permission
from ironbrain.accounts.pages.forms import InviteForm, OrganizationForm, RoleForm


@member_page
def members(request: HttpRequest, caller: Caller) -> HttpResponse:
    form, link = InviteForm(caller.membership, request.POST or None), None
    if form.is_bound:
        caller.require(Permission.MANAGE)
    if form.is_valid():
        with refusal_shown(form):
            link = invitations.invite(caller, **form.cleaned_data)
    context = {
        "organization": caller.organization,
        "members": caller.organization.memberships.select_related("person").order_by("person__email"),
        "manageable": people.grantable_roles(caller.membership),
        "invitations": invitations.open_invitations().filter(organization=caller.organization).order_by("email"),
        "form": InviteForm(caller.membership) if link else form,
        "organization_form": OrganizationForm(instance=caller.organization),
        "link": link,
        "invited": link and form.cleaned_data["email"],
    }
    return render(request, "accounts/members.html", context)


@require_POST
@member_page
def withdraw_invitation(request: HttpRequest, caller: Caller, invitation_id: UUID) -> HttpResponse:
    invitations.withdraw(caller, invitation_id)
    messages.success(request, _("The invitation link no longer works."))
    return redirect("members")


@require_POST
@member_page
def rename_organization(request: HttpRequest, caller: Caller) -> HttpResponse:
    with refusal_shown(request):
        people.rename_organization(caller, request.POST.get("name", ""))
        messages.success(request, _("The organization is renamed."))
    return redirect("members")


@member_page
def member(request: HttpRequest, caller: Caller, membership_id: UUID) -> HttpResponse:
    member = people.access_member(caller, membership_id)
    form = RoleForm(caller.membership, request.POST or None, initial={"role": member.role})
    if form.is_valid():
        with refusal_shown(form):
            people.change_role(caller, member, form.cleaned_data["role"])
            messages.success(request, _("The role is changed."))
            return redirect("members")
    context = {
        "member": member,
        "form": form,
        "may_reset": resets.may_reset(caller.membership, member.person),
        "estate": people.estate(caller, member),
    }
    return render(request, "accounts/member.html", context)


@require_POST
@member_page
def remove_member(request: HttpRequest, caller: Caller, membership_id: UUID) -> HttpResponse:
    member = people.access_member(caller, membership_id)
    with refusal_shown(request):
        people.remove_member(caller, member)
        messages.success(request, _("%(name)s is no longer a member.") % {"name": member.person})
    return redirect("members")


@require_POST
@member_page
def reset_link(request: HttpRequest, caller: Caller, membership_id: UUID) -> HttpResponse:
    member = people.access_member(caller, membership_id)
    link = resets.link_from_admin(caller, member)
    return render(request, "accounts/reset_link.html", {"member": member, "link": link})
