from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import get_language_from_request, override
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ironbrain.accounts import people
from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown, work_in
from ironbrain.accounts.models import Person
from ironbrain.accounts.pages.forms import ProfileForm


@member_page
def profile(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = ProfileForm(request.POST or None, instance=Person.objects.get(id=caller.person.id))
    if form.is_valid():
        form.instance.save(update_fields=list(form.fields))
        with override(form.instance.language or get_language_from_request(request)):
            messages.success(request, _("Your profile is saved."))
        return redirect("profile")
    memberships = caller.person.memberships.select_related("organization").order_by("created_at")
    return render(request, "accounts/profile.html", {"form": form, "caller": caller, "memberships": memberships})


@require_POST
@member_page
def switch_organization(request: HttpRequest, caller: Caller, organization_id: UUID) -> HttpResponse:
    membership = get_object_or_404(caller.person.memberships, organization_id=organization_id)
    work_in(request, membership)
    return redirect("/")


@require_POST
@member_page
def leave(request: HttpRequest, caller: Caller, organization_id: UUID) -> HttpResponse:
    membership = get_object_or_404(caller.person.memberships, organization_id=organization_id)
    with refusal_shown(request):
        people.remove_member(Caller(membership), membership)
        messages.success(request, _("You have left %(name)s.") % {"name": membership.organization})
    return redirect("profile")
