"""Inboxes and their emails."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ironbrain.accounts.access import Caller
from ironbrain.accounts.decorators import member_page, refusal_shown
from outbox.managed.pages import FamilyPages, filter_form, filters_of, show

from ..models import Email, Inbox
from ..stream import content, intake, operations
from ..stream.family import INBOXES
from .downloads import as_file
from .runs import run_rows


def _email_rows(caller: Caller, filters: operations.EmailFilters) -> dict[str, Any]:
    return {"page": operations.emails_list(caller, filters)}


def _details(request: HttpRequest, caller: Caller, inbox: Inbox) -> dict[str, Any]:
    pipe_url = settings.PUBLIC_URL + reverse("inbox-pipe", args=[inbox.id])
    pipe = f'curl --fail-with-body -H "Authorization: Bearer $TOKEN" --data-binary @- {pipe_url}'
    return _email_rows(caller, operations.EmailFilters(inbox_id=inbox.id, limit=10)) | {"pipe": pipe}


def _starting_values(request: HttpRequest, caller: Caller) -> dict[str, Any]:
    return {"account_id": next((str(account.id) for account in caller.accounts_of("mail", "imap")), "")}


inboxes = FamilyPages(INBOXES, "inboxes/inboxes", _details, _starting_values)


@member_page
def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    filters = filter_form(
        request,
        dated=True,
        inbox_id=(_("All inboxes"), dict(INBOXES.visible(caller).order_by("name").values_list("id", "name"))),
        status=(_("Any status"), dict(Email.Status.choices)),
    )
    rows = _email_rows(caller, filters_of(request, operations.EmailFilters))
    return show(request, caller, "inboxes/emails/list.html", rows | {"filters": filters})


@member_page
def detail(request: HttpRequest, caller: Caller, email_id: UUID) -> HttpResponse:
    email = operations.access_email(caller, email_id)
    said = content.contents(caller, [email], with_text=True).get(email.id)
    context = {"email": email, "said": said} | run_rows(caller, email_id=email.id)
    return show(request, caller, "inboxes/emails/detail.html", context)


@member_page
def download(request: HttpRequest, caller: Caller, email_id: UUID) -> HttpResponse:
    return as_file(caller, email_id)


@require_POST
@member_page
def reprocess(request: HttpRequest, caller: Caller, email_id: UUID) -> HttpResponse:
    with refusal_shown(request):
        intake.reprocess(caller, operations.access_email(caller, email_id))
    return redirect("inbox-email", email_id)


@require_POST
@member_page
def delete(request: HttpRequest, caller: Caller, email_id: UUID) -> HttpResponse:
    intake.delete(caller, operations.access_email(caller, email_id))
    messages.success(request, _("The email was deleted from the inbox."))
    return redirect("inbox-emails")
