"""The OAuth endpoints that programs call. None of them reads a cookie."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe
from oauth2_provider import views
from pydantic import ValidationError

from ironbrain.accounts.models import Audience
from ironbrain.accounts.oauth import clients
from ironbrain.accounts.oauth.config import GRANT_TYPES
from ironbrain.accounts.oauth.resources import AUDIENCES, PATHS, audience_of, client_origin, resource_url
from ironbrain.accounts.scopes import OAUTH_SCOPES

View = Callable[..., HttpResponse]

CORS_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, MCP-Protocol-Version",
}


def from_any_origin(view: View) -> View:
    @csrf_exempt
    @wraps(view)
    def answer(request: HttpRequest, **path: Any) -> HttpResponse:
        response = HttpResponse(status=204) if request.method == "OPTIONS" else view(request, **path)
        for header, value in CORS_HEADERS.items():
            response[header] = value
        return response

    return answer


server_metadata = from_any_origin(views.OAuthServerMetadataView.as_view())


@from_any_origin
@require_safe
def resource_metadata(request: HttpRequest, path: str = PATHS[Audience.MCP]) -> HttpResponse:
    if path.removesuffix("/") not in AUDIENCES:
        raise Http404
    return JsonResponse(
        {
            "resource": client_origin(request) + path,
            "resource_name": "Ironbrain",
            "authorization_servers": [settings.PUBLIC_URL],
            "scopes_supported": OAUTH_SCOPES,
            "bearer_methods_supported": ["header"],
        }
    )


@from_any_origin
@require_POST
@never_cache
def register(request: HttpRequest) -> HttpResponse:
    if len(request.body) > clients.MAX_METADATA_BYTES:
        return _error("invalid_client_metadata", f"Client metadata is limited to {clients.MAX_METADATA_BYTES} bytes.")
    try:
        metadata = clients.ClientMetadata.model_validate_json(request.body)
    except ValidationError as error:
        first = error.errors()[0]
        code = "invalid_redirect_uri" if first["loc"][:1] == ("redirect_uris",) else "invalid_client_metadata"
        return _error(code, ": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")]))
    if clients.too_many_registrations():
        limit = f"At most {clients.REGISTRATIONS_A_MINUTE} clients can register in a minute."
        return _error("too_many_requests", limit, status=429, headers={"Retry-After": "60"})
    return JsonResponse(clients.register_client(metadata), status=201)


@from_any_origin
@require_POST
def token(request: HttpRequest) -> HttpResponse:
    if request.POST.get("grant_type") not in GRANT_TYPES:
        return _error("unsupported_grant_type", f"Post a form with the grant_type {' or '.join(GRANT_TYPES)}.")
    audiences = [audience_of(resource, request) for resource in request.POST.getlist("resource") if resource]
    if None in audiences:
        return _error("invalid_target", "Tokens are issued for this server alone.")
    form = request.POST.copy()
    form.setlist("resource", [resource_url(audience) for audience in audiences if audience])
    # Clients repeat the scopes they first asked for, of which the person may have granted fewer (RFC 6749, 3.3).
    form.pop("scope", None)
    request.POST = form  # type: ignore[assignment]
    return _by_toolkit(views.TokenView, request)


@from_any_origin
@require_POST
def revoke(request: HttpRequest) -> HttpResponse:
    return _by_toolkit(views.RevokeTokenView, request)


def _by_toolkit(view: Any, request: HttpRequest) -> HttpResponse:
    if request.META.get("QUERY_STRING") or "\0" in "".join(map(str, request.POST.values())):
        return _error("invalid_request", "Parameters belong in the body, and hold no null character.")
    with transaction.atomic():
        response: HttpResponse = view.as_view()(request)
    response["Content-Type"] = "application/json"  # The toolkit labels some of its errors as HTML.
    return response


def _error(code: str, description: str, status: int = 400, **options: Any) -> HttpResponse:
    return JsonResponse({"error": code, "error_description": description}, status=status, **options)
