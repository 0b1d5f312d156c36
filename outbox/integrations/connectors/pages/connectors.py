from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from ironbrain.accounts.access import Caller, access_own_account
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Permission
from ironbrain.accounts.pages.connecting import connected

from .. import connecting
from ..forms import ChangeForm, SettingsForm, SignInForm
from ..models import Connector, Login
from ..oauth import flow
from .tools import tool_listing


@sensitive_post_parameters()
@member_page
def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    caller.require(Permission.CONNECT)
    form = SettingsForm(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            name, url = form.cleaned_data["name"], form.cleaned_data["url"]
            return _connected(request, connecting.add_remote(caller, name=name, url=url, token=form.token()))
    return render(request, "connectors/add.html", {"form": form})


@sensitive_post_parameters()
@member_page
def detail(request: HttpRequest, caller: Caller, connector_id: UUID) -> HttpResponse:
    connector = access_own_account(caller, Connector, connector_id)
    has_login = connector.auth != Connector.Auth.NONE
    form = ChangeForm(
        request.POST or None, name=connector.name, url=connector.url, header=connector.header, has_login=has_login
    )
    if form.is_valid():
        with refusal_shown(form):
            name, url = form.cleaned_data["name"], form.cleaned_data.get("url", "")
            connecting.update(caller, connector, name=name, url=url, token=form.new_token())
            return _connected(request, connector, _("Saved."))
        connector.refresh_from_db()
    context = {"account": connector, "form": form, **tool_listing(request, caller, connector)}
    return render(request, "connectors/connector.html", context)


@require_POST
@member_page
def test(request: HttpRequest, caller: Caller, connector_id: UUID) -> HttpResponse:
    connector = access_own_account(caller, Connector, connector_id)
    with refusal_shown(request):
        connecting.check(caller, connector)
        messages.success(request, _("%(name)s answers, and its tools were listed anew.") % {"name": connector.name})
    return redirect("connector", connector.id)


@sensitive_post_parameters()
@member_page
def sign_in(request: HttpRequest, caller: Caller, connector_id: UUID) -> HttpResponse:
    """Shows where the server sends the person, and for which scopes, before they go there."""
    connector = access_own_account(caller, Connector, connector_id)
    caller.require(Permission.CONNECT)
    login = Login.objects.filter(connector=connector).first()
    initial = {"client_id": login.client.client_id} if login and login.client.is_hand_registered else {}
    form = SignInForm(request.POST if request.method == "POST" else None, initial=initial)
    context = {"connector": connector, "form": form, "redirect_uri": flow.redirect_uri(connector)}
    if form.is_valid():
        with refusal_shown(form):
            context["departure"] = flow.begin(request.session, connector, **form.cleaned_data)
    return render(request, "connectors/sign_in.html", context)


@require_GET
@member_page
def signed_in(request: HttpRequest, caller: Caller, connector_id: UUID) -> HttpResponse:
    connector = access_own_account(caller, Connector, connector_id)
    with refusal_shown(request):
        flow.finish(request.session, caller, connector, request.GET)
        connecting.check(caller, connector)
        return _connected(request, connector)
    return redirect("connector", connector.id)


def _connected(request: HttpRequest, connector: Connector, message: str = "") -> HttpResponse:
    if connector.problem and connector.auth == Connector.Auth.OAUTH:
        return redirect("connector-sign-in", connector.id)
    return connected(request, connector, message)
