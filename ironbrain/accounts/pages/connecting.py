"""For the pages on which an integration connects an account."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from ironbrain.accounts.kinds import ACCOUNT_KINDS
from ironbrain.accounts.models import ConnectedAccount


def connected(request: HttpRequest, account: ConnectedAccount, message: object = "") -> HttpResponse:
    messages.success(request, str(message) or _("%(name)s is connected.") % {"name": account.name})
    return redirect(ACCOUNT_KINDS[account.kind].detail_url, account.id)
