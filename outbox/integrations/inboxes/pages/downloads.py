"""Raw messages over HTTP, in both directions."""

from base64 import b64encode
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext as _
from rest_framework.request import Request

from ironbrain.accounts.access import Caller
from ironbrain.accounts.authentication import authenticate
from ironbrain.accounts.models import Audience
from ironbrain.api.downloads import DownloadView, file_response
from ironbrain.api.views import OperationView
from ironbrain.catalog import bodies
from ironbrain.catalog.calls import perform
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS

from ..stream import content, intake, operations


def as_file(caller: Caller, email_id: UUID) -> HttpResponse:
    return file_response(f"{email_id}.eml", content.original(caller, operations.access_email(caller, email_id)))


class Download(DownloadView):
    operation = "emails_get"

    def file(self, caller: Caller, result: operations.WholeEmail) -> HttpResponse:
        if result.gone:  # It may lie in an account that the inbox has left, whose rules were not asked.
            raise Refusal("not_found", _("The email has left the inbox's account, or is in a hidden folder."))
        return as_file(caller, result.id)


class Pipe(OperationView):
    """`emails_submit` with the message itself as the body, which is all that a mail server's pipe has to send."""

    http_method_names = ["post"]

    def post(self, request: Request, **path: Any) -> HttpResponse:
        self.caller = authenticate(request._request, Audience.API)
        raw = b64encode(bodies.read_body(request._request, intake.MAX_MESSAGE)).decode()
        bodies.check_values(query := request.GET.dict())
        answer = perform(self.caller, OPERATIONS["emails_submit"], query | path | {"rawBase64": raw})
        return HttpResponse(answer.text, content_type="application/json")
