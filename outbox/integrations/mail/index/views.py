from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from rest_framework.request import Request

from ironbrain.accounts.access import Caller, access_account
from ironbrain.accounts.authentication import authenticate
from ironbrain.accounts.decorators import member_page
from ironbrain.accounts.models import Audience
from ironbrain.api.views import OperationView
from ironbrain.catalog.calls import perform
from ironbrain.catalog.registry import OPERATIONS
from outbox.integrations.mail.index import originals
from outbox.integrations.mail.index.operations import email_of
from outbox.integrations.mail.index.reading.results import AttachmentContent
from outbox.integrations.mail.index.templatetags.mailindex import sync_progress


class Download(OperationView):
    """An attachment's bytes, for whoever `get_attachment` answers: one grant covers both."""

    http_method_names = ["get"]

    def get(self, request: Request, **path_arguments: str) -> HttpResponse:
        self.caller = authenticate(request._request, Audience.API)
        grant = {"grantToken": token} if (token := request.headers.get("X-Ironbrain-Read-Grant")) else {}
        answer = perform(self.caller, OPERATIONS["get_attachment"], request.GET.dict() | grant | path_arguments)
        if not isinstance(attachment := answer.result, AttachmentContent):
            return HttpResponse(answer.text, content_type="application/json", status=202)
        data = originals.fetch_attachment(*email_of(self.caller, attachment.email_id), attachment.id)
        headers = {"Content-Disposition": content_disposition_header(True, attachment.name)}
        return HttpResponse(data, content_type="application/octet-stream", headers=headers)


@member_page
def progress(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    return render(request, "mailindex/progress.html", sync_progress(access_account(caller, "mail", account_id)))
