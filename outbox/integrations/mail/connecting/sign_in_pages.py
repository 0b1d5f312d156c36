"""Connecting or repairing a mailbox by signing in at Google or Microsoft."""

from dataclasses import replace
from functools import partial
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller, access_own_account
from ironbrain.accounts.decorators import member_page
from ironbrain.accounts.models import Permission
from ironbrain.accounts.providers import flow
from ironbrain.accounts.providers.models import Grant, discard_unused_grants
from ironbrain.accounts.providers.presets import PRESETS, Preset
from ironbrain.catalog.errors import Refusal
from outbox.integrations.mail.connecting import services
from outbox.integrations.mail.models import MailAccount


@member_page
def sign_in(request: HttpRequest, caller: Caller, preset_key: str, account_id: UUID | None = None) -> HttpResponse:
    preset, account = _target(caller, preset_key, account_id)
    then = reverse("mail-signed-in", args=[account.id, preset.key] if account else [preset.key])
    address = account.address if account else request.GET.get("address", "")
    return flow.begin(request, preset.oauth, purpose="mail", then=then, address=address)


@member_page
def signed_in(request: HttpRequest, caller: Caller, preset_key: str, account_id: UUID | None = None) -> HttpResponse:
    preset, account = _target(caller, preset_key, account_id)
    try:
        account = _connect(request, caller, preset, flow.finished_grant(request), account)
        messages.success(request, _("%(address)s is connected.") % {"address": account.address})
    except Refusal as refusal:
        discard_unused_grants(caller.person.pk)
        messages.error(request, str(refusal))
    return redirect("mail-account", account.id) if account else redirect("mail-connect")


def _target(caller: Caller, preset_key: str, account_id: UUID | None) -> tuple[Preset, MailAccount | None]:
    preset = PRESETS.get(preset_key)
    if preset is None or not preset.oauth:
        raise Http404
    if account_id:
        return preset, access_own_account(caller, MailAccount, account_id)
    caller.require(Permission.CONNECT)
    return preset, None


def _connect(
    request: HttpRequest, caller: Caller, preset: Preset, grant: Grant, account: MailAccount | None
) -> MailAccount:
    if grant.provider != preset.oauth or (account and account.address.lower() != grant.address):
        message = _("You signed in as %(address)s, which is not this account.") % {"address": grant.address}
        raise Refusal("conflict", message, _("Sign in again, and choose the right one."))
    use = (
        partial(services.change_login, caller, account)
        if account
        else partial(services.add_account, caller, grant.address)
    )
    login = services.Login(oauth=grant, imap_url=preset.imap_url, smtp_url=preset.smtp_url)
    try:
        return use(login)
    except Refusal as refusal:
        if refusal.code != "auth_failed" or (account and account.smtp_url):
            raise
        # Many Microsoft 365 organizations have SMTP switched off. Reading and drafting still work there.
        account = use(replace(login, smtp_url=""))
        messages.warning(request, _("This account cannot send yet. %(cause)s") % {"cause": refusal})
        return account
