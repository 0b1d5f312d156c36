from collections.abc import Callable
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from ironbrain.accounts.access import Caller, access_own_account
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Permission
from ironbrain.accounts.pages.connecting import connected
from ironbrain.catalog.errors import Refusal
from outbox.fields import VERBATIM

from . import companions, connecting, status
from .connecting import Connected, Paused, SignIn
from .models import IServAccount
from .modules import module_matrix

MODULE_LABELS = {
    "timetable": _("Timetable"),
    "exercise": _("Exercises"),
    "messenger": _("Messenger"),
    "news": _("News"),
    "calendar": _("Calendar"),
    "mail": _("Mail"),
    "files": _("Files"),
    "poll": _("Polls"),
    "forums": _("Forums"),
    "course_selection": _("Course selection"),
    "mailing_lists": _("Mailing lists"),
    "etherpad": _("Shared texts"),
    "print": _("Printing"),
    "groupview": _("Groups"),
    "conference": _("Video conferences"),
    "office": _("Office"),
}


class PasswordForm(forms.Form):
    password = forms.CharField(
        label=_("Password"),
        strip=False,
        max_length=1000,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text=_("It is stored encrypted, and no agent sees it."),
    )


class ConnectForm(PasswordForm):
    school = forms.CharField(
        label=_("School"),
        widget=forms.TextInput({"placeholder": "school.example", "inputmode": "url", **VERBATIM}),
        help_text=_("The address of your school's IServ."),
    )
    username = forms.CharField(label=_("Account"), widget=forms.TextInput({"placeholder": _("first.last"), **VERBATIM}))
    with_mail = forms.BooleanField(label=_("Also connect the school's mail"), required=False, initial=True)
    with_calendars = forms.BooleanField(label=_("Also connect the school's calendars"), required=False, initial=True)
    field_order = ["school", "username"]

    def clean_school(self) -> str:
        return self._read("school", connecting.read_school)

    def clean_username(self) -> str:
        return self._read("username", connecting.read_username)

    def _read(self, name: str, read: Callable[[str], str]) -> str:
        try:
            return read(self.cleaned_data[name])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def sign_in(self) -> SignIn:
        typed = dict(self.cleaned_data)
        return SignIn(origin=typed.pop("school"), **typed)


class CodeForm(forms.Form):
    code = forms.CharField(
        label=_("Code"),
        max_length=20,
        widget=forms.TextInput({"inputmode": "numeric", "autocomplete": "one-time-code", "autofocus": True}),
        help_text=_("The six digits that your authenticator app shows for IServ."),
    )


@sensitive_post_parameters()
@member_page
def connect(request: HttpRequest, caller: Caller) -> HttpResponse:
    caller.require(Permission.CONNECT)
    form = ConnectForm(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            return _go_on(request, connecting.begin(caller, form.sign_in()))
    return render(request, "iserv/connect.html", {"form": form})


@require_POST
@sensitive_post_parameters()
@member_page
def second_factor(request: HttpRequest, caller: Caller) -> HttpResponse:
    try:
        paused = connecting.unpause(caller, request.POST.get("paused", ""))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("iserv-connect")
    form = CodeForm(request.POST)
    if form.is_valid():
        with refusal_shown(form):
            step = connecting.enter_code(caller, paused, form.cleaned_data["code"])
            if isinstance(step, Connected):
                return _go_on(request, step)
            paused = step
            form.add_error("code", _("IServ did not accept this code. Try the next one."))
    return _ask_for_code(request, paused, form)


@sensitive_post_parameters()
@member_page
def detail(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, IServAccount, account_id)
    form = PasswordForm(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            again = SignIn(origin=account.origin, username=account.username, password=form.cleaned_data["password"])
            return _go_on(request, connecting.begin(caller, again))
    matrix = module_matrix(account.segments)
    context = {
        "account": account,
        "form": form,
        "modules": [label for name, label in MODULE_LABELS.items() if matrix[name] == "available"],
        "missing": [label for name, label in MODULE_LABELS.items() if matrix[name] == "not-installed"],
        "mail": companions.mail_of(account),
        "calendars": companions.calendars_of(account),
    }
    return render(request, "iserv/account.html", context)


@require_POST
@member_page
def check(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, IServAccount, account_id)
    try:
        status.refresh(account)
        messages.success(request, _("The login works."))
    except Refusal as refusal:
        if not account.problem:  # which the page shows anyway
            messages.error(request, str(refusal))
    return redirect("iserv-account", account.id)


@require_POST
@member_page
def add_companion(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account, wanted = access_own_account(caller, IServAccount, account_id), request.POST.get("add")
    caller.require(Permission.CONNECT)
    for shortfall in companions.connect(caller, account, mail=wanted == "mail", calendars=wanted == "calendars"):
        messages.error(request, shortfall)
    return redirect("iserv-account", account.id)


def _go_on(request: HttpRequest, step: Connected | Paused) -> HttpResponse:
    if isinstance(step, Paused):
        return _ask_for_code(request, step, CodeForm())
    response = connected(request, step.account)
    for shortfall in step.shortfalls:
        messages.warning(request, shortfall)
    return response


def _ask_for_code(request: HttpRequest, paused: Paused, form: CodeForm) -> HttpResponse:
    return render(request, "iserv/code.html", {"form": form, "paused": paused.sealed()})
