"""A mail account's own pages: its state, identities, folders and habits."""

from functools import partial
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ironbrain.accounts.access import Caller, access_own_account
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.pages.connecting import connected
from ironbrain.accounts.providers.clients import PROVIDERS
from ironbrain.catalog.errors import Refusal
from ironbrain.stored_text import translated
from outbox.integrations.mail import imap
from outbox.integrations.mail.connecting import services
from outbox.integrations.mail.connecting.settings_forms import ROLES, FoldersForm, IdentityForm, SettingsForm
from outbox.integrations.mail.folders import list_folders
from outbox.integrations.mail.models import Identity, MailAccount


@member_page
def overview(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    """Asks no server, so that it opens at once when one is down."""
    account = access_own_account(caller, MailAccount, account_id)
    form = SettingsForm(request.POST or None, account)
    if form.is_valid():
        services.change_settings(caller, account, **form.cleaned_data)
        return connected(request, account, _("Saved."))
    context = {
        "account": account,
        "form": form,
        "provider": PROVIDERS[account.oauth.provider] if account.oauth else None,
        "servers": [("IMAP", account.imap), ("SMTP", account.smtp)],
        "chosen_roles": [(ROLES[role], name) for role, name in account.folder_roles.items()],
    }
    return render(request, "mail/account.html", context)


@member_page
def folders(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    account = access_own_account(caller, MailAccount, account_id)
    try:
        listed = imap.read(account, partial(list_folders, account=MailAccount()))  # with no overrides
    except Refusal as refusal:
        messages.error(
            request, _("The folders could not be listed. %(cause)s") % {"cause": translated(refusal.message)}
        )
        return redirect("mail-account", account.id)
    form = FoldersForm(request.POST if request.method == "POST" else None, account, listed)
    if form.is_valid():
        services.change_settings(caller, account, **form.settings())
        return connected(request, account, _("Saved."))
    return render(request, "mail/folders.html", {"account": account, "form": form})


@member_page
def identity(request: HttpRequest, caller: Caller, account_id: UUID, identity_id: UUID | None = None) -> HttpResponse:
    account = access_own_account(caller, MailAccount, account_id)
    edited = get_object_or_404(account.identities.all(), id=identity_id) if identity_id else Identity(account=account)
    removable = bool(identity_id) and not edited.is_default
    form = IdentityForm(request.POST or None, instance=edited)
    if form.is_valid():
        with refusal_shown(form):
            services.save_identity(caller, edited)
            return connected(request, account, _("Saved."))
    context = {"account": account, "form": form, "identity_id": identity_id, "removable": removable}
    return render(request, "mail/identity.html", context)


@require_POST
@member_page
def remove_identity(request: HttpRequest, caller: Caller, account_id: UUID, identity_id: UUID) -> HttpResponse:
    account = access_own_account(caller, MailAccount, account_id)
    with refusal_shown(request):
        services.remove_identity(caller, get_object_or_404(account.identities.all(), id=identity_id))
        messages.success(request, _("The identity is removed."))
    return redirect("mail-account", account.id)
