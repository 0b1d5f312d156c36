"""REST: one thin view per route of the catalog."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ironbrain.accounts.access import Caller, signed_in_caller
from ironbrain.accounts.authentication import authenticate, challenge
from ironbrain.accounts.models import Audience
from ironbrain.catalog import bodies, ratelimit
from ironbrain.catalog.calls import perform
from ironbrain.catalog.errors import Refusal, invalid
from ironbrain.catalog.registry import Operation

HEADER_ARGUMENTS = {"Idempotency-Key": "idempotency_key", "X-Ironbrain-Read-Grant": "grant_token"}
# A query reads the "+" of a time's offset as a space, unless it was escaped.
LOST_PLUS = re.compile(r"^(\d{4}-\d\d-\d\dT[\d:.]+) (\d\d:\d\d)$")


class OperationView(APIView):
    operations: dict[str, Operation] = {}
    caller: Caller | None = None

    def get(self, request: Request, **path_arguments: str) -> HttpResponse:
        operation = self.operations.get(request.method or "")
        if operation is None:
            raise exceptions.MethodNotAllowed(request.method or "")
        self.caller = _identify(request)
        answer = perform(self.caller, operation, arguments_of(request._request, operation, path_arguments))
        return HttpResponse(answer.text, content_type="application/json")

    post = put = patch = delete = get

    @property
    def allowed_methods(self) -> list[str]:
        return list(self.operations)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, exceptions.APIException):
            exc = Refusal("forbidden" if exc.status_code == 403 else "method_not_allowed", exc.detail)
        if not isinstance(exc, Refusal):
            raise exc
        headers = {"WWW-Authenticate": challenge(self.request._request, Audience.API)} if exc.status == 401 else {}
        return Response({"error": exc.as_json()}, status=exc.status, headers=headers)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        self.headers |= {"Cache-Control": "no-store", **(ratelimit.headers(self.caller) if self.caller else {})}
        return super().finalize_response(request, response, *args, **kwargs)

    def perform_authentication(self, request: Request) -> None:
        """`_identify` does it; DRF would replace the session's user with nobody."""


@csrf_exempt
def no_such_route(request: HttpRequest, **_: str) -> HttpResponse:
    refusal = Refusal("not_found", "There is no such route.", "/api/openapi.json lists them.")
    return JsonResponse({"error": refusal.as_json()}, status=404)


def _identify(request: Request) -> Caller:
    if "HTTP_AUTHORIZATION" not in request.META and (caller := signed_in_caller(request._request)):
        SessionAuthentication().enforce_csrf(request._request)  # type: ignore[arg-type]
        return caller
    return authenticate(request._request, Audience.API)


def arguments_of(request: HttpRequest, operation: Operation, path_arguments: dict[str, str]) -> dict[str, Any]:
    query = {
        name: LOST_PLUS.sub(r"\1+\2", values[0]) if len(values) == 1 else values for name, values in request.GET.lists()
    }
    fields = operation.input.model_fields
    headers = {
        name: request.headers[header]
        for header, name in HEADER_ARGUMENTS.items()
        if header in request.headers and name in fields
    }
    given: dict[str, Any] = {}
    for source in (query, headers, path_arguments):
        bodies.check_values(source)
    for source in (_body(request, operation), query, headers, path_arguments):
        for spelling, value in source.items():
            name = (fields[spelling].alias or spelling) if spelling in fields else spelling
            if given.get(name) is None:
                given[name] = value
            elif value not in (None, given[name]):
                raise invalid(f"{name[:60]} is given twice, with different values.")
    return given


def _body(request: HttpRequest, operation: Operation) -> dict[str, Any]:
    limit = bodies.MAX_BODY_WITH_ATTACHMENTS if operation.takes_attachments else bodies.MAX_BODY
    body = bodies.read_body(request, limit)
    given = bodies.parse_json(request, body) if body else {}
    if not isinstance(given, dict):
        raise Refusal("invalid_arguments", "The body must be a JSON object.")
    return given
