"""Pages reached by a one-time link."""

from uuid import UUID

from allauth.account.signals import password_reset
from allauth.account.utils import perform_login
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from ironbrain.accounts import invitations, people, resets
from ironbrain.accounts.access import ORGANIZATION_SESSION_KEY
from ironbrain.accounts.decorators import refusal_shown
from ironbrain.accounts.models import Invitation, Person
from ironbrain.accounts.pages.forms import JoinForm, NewPasswordForm


@never_cache
@sensitive_post_parameters()
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = invitations.find(token)
    if invitation is None:
        return render(request, "accounts/dead_link.html", status=404)
    if request.user.is_authenticated:
        return _join_as(request.user, request, invitation)
    if Person.objects.filter(email=invitation.email).exists():
        messages.info(request, _("Sign in as %(email)s to accept the invitation.") % {"email": invitation.email})
        return redirect_to_login(request.path)
    return _join_as_newcomer(request, invitation)


def _join_as(person: Person, request: HttpRequest, invitation: Invitation) -> HttpResponse:
    if request.method == "POST":
        with refusal_shown(request):
            request.session[ORGANIZATION_SESSION_KEY] = str(invitations.accept(invitation, person).organization_id)
            return redirect("/")
    return render(request, "accounts/join.html", {"invitation": invitation})


def _join_as_newcomer(request: HttpRequest, invitation: Invitation) -> HttpResponse:
    form = JoinForm(invitation, request.POST or None)
    if form.is_valid():
        data = form.cleaned_data
        with refusal_shown(form):
            person = people.new_person(data["email"], data["password"], name=data["name"], time_zone=data["time_zone"])
            invitations.accept(invitation, person, data.get("organization", ""))
            return _sign_in(request, person)
    return render(request, "accounts/join.html", {"invitation": invitation, "form": form})


@never_cache
@sensitive_post_parameters()
def reset_password(request: HttpRequest, person_id: UUID, token: str) -> HttpResponse:
    reset = resets.find(person_id, token)
    if reset is None:
        return render(request, "accounts/dead_link.html", status=404)
    form = NewPasswordForm(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            person = resets.complete(reset, form.cleaned_data["password"])
            password_reset.send(Person, request=request, user=person)
            logout(request)
            messages.success(request, _("Your new password is set."))
            return _sign_in(request, person)
    return render(request, "accounts/reset_password.html", {"reset": reset, "form": form})


def _sign_in(request: HttpRequest, person: Person) -> HttpResponse:
    response: HttpResponse = perform_login(request, person)
    return response
