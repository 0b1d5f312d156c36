from typing import Any, ClassVar

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from rest_framework.request import Request

from ironbrain.accounts.access import Caller
from ironbrain.accounts.authentication import authenticate
from ironbrain.accounts.models import Audience
from ironbrain.api.views import OperationView, arguments_of
from ironbrain.catalog.calls import perform
from ironbrain.catalog.registry import OPERATIONS


class DownloadView(OperationView):
    """A file's bytes, for whoever the read named `operation` answers: one grant covers both."""

    http_method_names = ["get"]
    operation: ClassVar[str]

    def get(self, request: Request, **path_arguments: str) -> HttpResponse:
        self.caller, operation = authenticate(request._request, Audience.API), OPERATIONS[self.operation]
        answer = perform(self.caller, operation, arguments_of(request._request, operation, path_arguments))
        if not isinstance(answer.result, operation.output):  # The read is held.
            return HttpResponse(answer.text, content_type="application/json", status=202)
        return self.file(self.caller, answer.result)

    def file(self, caller: Caller, result: Any) -> HttpResponse:
        raise NotImplementedError


def file_response(name: str, data: bytes) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(data, content_type="application/octet-stream", headers=headers)
