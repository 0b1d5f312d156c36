"""Connecting a mailbox with a password, and repairing its login."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from ironbrain.accounts.access import Caller, access_own_account
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Permission
from ironbrain.accounts.pages.connecting import connected
from ironbrain.accounts.providers.clients import PROVIDERS
from ironbrain.accounts.providers.presets import PRESETS, Preset, preset_for_servers
from ironbrain.catalog.errors import Refusal
from ironbrain.network.failures import has_unknown_issuer
from outbox.integrations.mail.connecting import services
from outbox.integrations.mail.connecting.discovery import discover, from_preset
from outbox.integrations.mail.connecting.login_forms import AddressForm, LoginForm
from outbox.integrations.mail.models import MailAccount


@sensitive_post_parameters()
@member_page
def connect(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Two steps, so that a password is only ever typed beside the hosts that it goes to."""
    caller.require(Permission.CONNECT)
    form = AddressForm(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            services.require_new(caller, form.cleaned_data["address"])
            if "password" in request.POST:
                return _log_in(request, caller, form.cleaned_data["address"])
            return _show_servers(request, **form.cleaned_data)
    return render(request, "mail/connect.html", {"form": form})


def _show_servers(request: HttpRequest, address: str, provider: str) -> HttpResponse:
    chosen = PRESETS.get(provider)
    servers = from_preset(chosen, address) if chosen else None if provider else discover(address)
    context: dict[str, Any] = {"address": address, "found": servers, "found_nothing": not (servers or provider)}
    if servers and not servers.preset:
        context["foreign_hosts"] = servers.hosts_outside(address.rpartition("@")[2])
    return _login_page(request, LoginForm(known=servers), servers.preset if servers else None, context)


def _log_in(request: HttpRequest, caller: Caller, address: str) -> HttpResponse:
    form = LoginForm(request.POST)
    outcome = _attempt(form, partial(services.add_account, caller, address))
    if isinstance(outcome, MailAccount):
        return connected(request, outcome)
    preset = form.preset() if form.is_valid() else None
    return _login_page(request, form, preset, {"address": address, "refusal": outcome})


@sensitive_post_parameters()
@member_page
def change_login(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, MailAccount, account_id)
    # A token is for the provider's own servers, so an account that has one has no servers to edit.
    form = LoginForm(None if account.oauth else request.POST or None, known=account)
    outcome = _attempt(form, partial(services.change_login, caller, account))
    if isinstance(outcome, MailAccount):
        return connected(request, account, _("The login works, and is saved."))
    context = {"account": account, "address": account.address, "refusal": outcome}
    return _login_page(request, form, preset_for_servers(account.imap_url, account.smtp_url), context)


@require_POST
@member_page
def test_login(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, MailAccount, account_id)
    try:
        services.retry_login(caller, account)
        messages.success(request, _("The login works."))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("mail-account", account.id)


def _attempt(form: LoginForm, use: Callable[[services.Login], MailAccount]) -> MailAccount | Refusal | None:
    if not form.is_valid():
        return None
    try:
        return use(form.login())
    except Refusal as refusal:
        if has_unknown_issuer(refusal):
            form.offer_certificates()
        return refusal


def _login_page(request: HttpRequest, form: LoginForm, preset: Preset | None, context: dict[str, Any]) -> HttpResponse:
    account = context.get("account")
    wants_password = not (account and account.oauth) and (preset is None or preset.takes_passwords or form.is_bound)
    context |= {"form": form, "preset": preset, "wants_password": wants_password}
    context["provider"] = PROVIDERS.get(preset.oauth) if preset else None
    return render(request, "mail/login.html", context)
