"""The OpenAPI document. Pydantic already writes JSON Schema in the dialect of OpenAPI 3.1."""

from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_GET
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

import ironbrain
from ironbrain.api.views import HEADER_ARGUMENTS
from ironbrain.catalog.registry import OPERATIONS, Operation
from ironbrain.catalog.schemas import Schema


class Error(Schema):
    code: str
    message: str
    hint: str


class Failure(Schema):
    error: Error


@require_GET
def openapi(request: HttpRequest) -> JsonResponse:
    return JsonResponse(document())


@cache
def document() -> dict[str, Any]:
    action = OPERATIONS["get_action"].output
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Failure, "serialization")]
    for operation in OPERATIONS.values():
        models += [(operation.input, "validation"), (operation.output, "serialization")]
    found, schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")
    references = {model: reference for (model, _), reference in found.items()}
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS.values():
        method, route = operation.route.split()
        result = references[operation.output]
        arguments = schemas["$defs"][references[operation.input]["$ref"].rpartition("/")[2]]
        paths.setdefault(f"/api/{route}", {})[method.lower()] = {
            "operationId": operation.name,
            "description": operation.description,
            "tags": [route.partition("/")[0]],
            "security": [{"bearer": [operation.scope] if operation.scope else []}],
            **_inputs(operation, arguments),
            "responses": {
                "200": _json("The result, or for a held read an action.", {"anyOf": [result, references[action]]})
                if operation.is_gated
                else _json("The result.", result),
                "default": _json("A failure.", references[Failure]),
            },
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Ironbrain", "version": ironbrain.VERSION},
        "servers": [{"url": settings.PUBLIC_URL}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _inputs(operation: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
    properties, required = dict(arguments["properties"]), arguments.get("required", [])
    parameters: list[dict[str, Any]] = [
        {"name": header, "in": "header", "schema": {"type": "string"}}
        for header, name in HEADER_ARGUMENTS.items()
        if name in operation.input.model_fields
    ]
    for name in list(properties):
        place = "path" if f"{{{name}}}" in operation.route else "query" if operation.route.startswith("GET") else None
        if place:
            parameters.append({"name": name, "in": place, "required": name in required, "schema": properties.pop(name)})
    if not properties:
        return {"parameters": parameters}
    body = arguments | {"properties": properties, "required": [name for name in required if name in properties]}
    return {"parameters": parameters, "requestBody": _json("The arguments.", body) | {"required": True}}


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
