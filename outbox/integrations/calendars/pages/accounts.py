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
from ironbrain.accounts.providers import flow
from ironbrain.accounts.providers.clients import PROVIDERS
from ironbrain.accounts.providers.models import discard_unused_grants
from ironbrain.accounts.providers.presets import PRESETS
from ironbrain.catalog.errors import Refusal

from .. import connecting, inventory
from ..models import CalendarAccount
from ..sync import refresh_all


def _providers() -> list[tuple[str, object]]:
    known = sorted((preset for preset in PRESETS.values() if preset.caldav and not preset.oauth), key=lambda p: p.key)
    return [("", _("Find it from my address, or use the server below")), *((p.key, p.name) for p in known)]


class CaldavForm(forms.Form):
    username = forms.CharField(label=_("Email address or user name"), max_length=200)
    password = forms.CharField(
        label=_("Password"),
        strip=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "off"}),
        help_text=_("iCloud, Fastmail and Yahoo need an app password. It is stored encrypted, and no agent sees it."),
    )
    provider = forms.ChoiceField(label=_("Provider"), choices=_providers, required=False)
    server = forms.CharField(
        label=_("Server address"),
        required=False,
        widget=forms.TextInput(attrs={"placeholder": "https://cloud.example.org", "inputmode": "url"}),
        help_text=_(
            "For Nextcloud, Radicale or another server of your own. The address of one calendar connects only that."
        ),
    )

    def connect(self, caller: Caller) -> CalendarAccount:
        username, password, provider, server = (self.cleaned_data[name] for name in self.fields)
        url = server or (
            connecting.preset_url(PRESETS[provider], username) if provider else connecting.server_for(username)
        )
        return connecting.connect_caldav(caller, url=url, username=username, password=password)


class SubscriptionForm(forms.Form):
    link = forms.CharField(
        label=_("ICS link"), widget=forms.TextInput(attrs={"placeholder": "https://…/calendar.ics", "inputmode": "url"})
    )
    name = forms.CharField(label=_("Name"), max_length=100, required=False, help_text=_("Empty: the calendar's own."))

    def connect(self, caller: Caller) -> CalendarAccount:
        return connecting.subscribe(caller, url=self.cleaned_data["link"], name=self.cleaned_data["name"])


class SecretForm(forms.Form):
    secret = forms.CharField(label=_("New password"), strip=False, widget=forms.PasswordInput({"autocomplete": "off"}))


@sensitive_post_parameters()
@member_page
def connect(request: HttpRequest, caller: Caller, subscription: bool = False) -> HttpResponse:
    caller.require(Permission.CONNECT)
    form: CaldavForm | SubscriptionForm = (SubscriptionForm if subscription else CaldavForm)(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            return connected(request, form.connect(caller))
    context = {"form": form, "subscription": subscription, "google": PROVIDERS["google"].is_configured}
    return render(request, "calendars/connect.html", context)


@member_page
def sign_in_with_google(request: HttpRequest, caller: Caller) -> HttpResponse:
    caller.require(Permission.CONNECT)
    address = request.GET.get("address", "")
    return flow.begin(request, "google", purpose="calendar", then="calendar-signed-in", address=address)


@member_page
def signed_in(request: HttpRequest, caller: Caller) -> HttpResponse:
    try:
        return connected(request, connecting.connect_google(caller, flow.finished_grant(request)))
    except Refusal as refusal:
        discard_unused_grants(caller.person.id)
        messages.error(request, str(refusal))
    return redirect("calendar-connect")


@sensitive_post_parameters()
@member_page
def detail(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, CalendarAccount, account_id)
    form = SecretForm(request.POST if request.POST and not account.oauth_id else None)
    if account.is_subscription:
        form.fields["secret"].label = _("New ICS link")
    if form.is_valid():
        with refusal_shown(form):
            connecting.repair(caller, account, secret=form.cleaned_data["secret"])
            return connected(request, account)
        account.refresh_from_db()
    return render(request, "calendars/account.html", {"account": account, "form": form})


@require_POST
@member_page
def arrange(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, CalendarAccount, account_id)
    shown, blocking = (set(request.POST.getlist(name)) for name in ("shown", "blocking"))
    inventory.arrange(caller, account, shown=shown, blocking=blocking, default=request.POST.get("default", ""))
    return connected(request, account, _("Saved."))


@require_POST
@member_page
def check(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, CalendarAccount, account_id)
    with refusal_shown(request):
        inventory.rediscover(account)
        for failure in refresh_all(list(account.calendars.filter(is_shown=True))).values():
            raise failure
        messages.success(request, _("The calendars are up to date."))
    return redirect("calendar-account", account.id)
