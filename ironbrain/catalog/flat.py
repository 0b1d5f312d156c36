"""Input schemas in the plain form that every model provider accepts.

Gemini refuses null unions and `const` and skips untyped properties; some clients send arrays as strings
unless the type is stated directly.
"""

from functools import cache
from typing import Any

from ironbrain.catalog.schemas import Arguments

KEPT_KEYWORDS = ("type", "description", "enum", "default", "minimum", "maximum", "maxItems", "required")


@cache
def flat_schema(model: type[Arguments]) -> dict[str, Any]:
    schema = model.model_json_schema()
    flat = _flatten(schema, schema.get("$defs", {}))
    flat.pop("description", None)
    return flat


def _flatten(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "anyOf" in node:
        node = next(choice for choice in node["anyOf"] if choice.get("type") != "null") | node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | {"description": None} | node
    if "const" in node:
        node = node | {"enum": [node["const"]]}
    flat = {keyword: node[keyword] for keyword in KEPT_KEYWORDS if node.get(keyword) not in (None, "", [])}
    if "items" in node:
        flat["items"] = _flatten(node["items"], definitions)
    if "properties" in node:
        flat["properties"] = {name: _flatten(inner, definitions) for name, inner in node["properties"].items()}
    return flat
