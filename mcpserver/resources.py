"""The catalog's resources. Reading one is a call of its operation, so it passes the same gate."""

from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from mcp.shared.uri_template import UriTemplate
from mcp_types import INVALID_PARAMS

from ironbrain.accounts.access import Caller
from ironbrain.catalog.calls import is_offered, perform
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS, RESOURCES, Resource
from mcpserver.messages import ProtocolError, Request

MEDIA_TYPE = "application/json"
NOT_FOUND_BEFORE_2026 = -32002

_template = cache(UriTemplate.parse)


def offered_resources(caller: Caller) -> list[Resource]:
    return [resource for resource in RESOURCES if is_offered(caller, OPERATIONS[resource.operation])]


def list_resources(request: Request) -> dict[str, Any]:
    fixed = (each for each in offered_resources(request.caller) if not UriTemplate.is_template(each.uri))
    return {"resources": [{"uri": each.uri, **_describe(each)} for each in fixed]}


def list_templates(request: Request) -> dict[str, Any]:
    templates = (each for each in offered_resources(request.caller) if UriTemplate.is_template(each.uri))
    return {"resourceTemplates": [{"uriTemplate": each.uri, **_describe(each)} for each in templates]}


def read_resource(request: Request) -> dict[str, Any]:
    uri = request.params["uri"]
    try:
        resource, arguments = _find(uri)
        answer = perform(request.caller, OPERATIONS[resource.operation], arguments)
    except Refusal as refusal:
        if refusal.code not in ("not_found", "invalid_arguments"):
            raise ProtocolError.of(refusal) from None
        code = INVALID_PARAMS if request.is_modern else NOT_FOUND_BEFORE_2026
        raise ProtocolError(code, str(refusal), {"uri": uri, "error": refusal.as_json()}) from None
    return {"contents": [{"uri": uri, "mimeType": MEDIA_TYPE, "text": answer.text}]}


def _find(uri: str) -> tuple[Resource, dict[str, Any]]:
    """A query holds further arguments, such as `cursor`, `offset` or `grantToken`."""
    path, _, query = uri.partition("?")
    for resource in RESOURCES:
        if (named := _template(resource.uri).match(path)) is not None and "%00" not in uri:
            return resource, dict(parse_qsl(query)) | named
    raise Refusal("not_found", "There is no such resource.")


def _describe(resource: Resource) -> dict[str, str]:
    return {"name": resource.name, "description": resource.description, "mimeType": MEDIA_TYPE}
