"""Reading a JSON request within the stated limits, for MCP and REST alike."""

from itertools import chain
from typing import Any

from django.http import HttpRequest
from pydantic_core import from_json, to_json

from ironbrain.catalog.errors import Refusal

MEGABYTE = 1024 * 1024
MAX_BODY = MEGABYTE
# 25 MB of attachments in base64 with line breaks, and the rest of a message.
MAX_BODY_WITH_ATTACHMENTS = 36 * MEGABYTE
MAX_DEPTH = 64
BULKY_ARGUMENTS = ("attachments", "raw", "rawBase64", "raw_base64")


class NotJson(Refusal):
    pass


def read_body(request: HttpRequest, limit: int) -> bytes:
    if announced := request.META.get("CONTENT_LENGTH"):
        check_size(int(announced), limit)
        return request.read()
    # Django sees an empty body when a request comes in chunks.
    body = request.META["wsgi.input"].read(limit + 1) if "HTTP_TRANSFER_ENCODING" in request.META else b""
    check_size(len(body), limit)
    return body


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(
            "too_large",
            f"The request exceeds the limit of {limit // MEGABYTE} MB.",
            "A message can carry 25 MB of attachments; any other request is at most 1 MB.",
        )


def check_size_without_attachments(given: dict[str, Any]) -> None:
    check_size(len(to_json({name: given[name] for name in given if name not in BULKY_ARGUMENTS})), MAX_BODY)


def parse_json(request: HttpRequest, body: bytes) -> Any:
    if request.content_type != "application/json":
        raise Refusal("unsupported_media_type", "The body must be JSON.", "Send Content-Type: application/json.")
    return read_json(body, "The body")


def read_json(body: bytes, what: str) -> Any:
    # Only attachments justify a large body, and they are a few long strings. Parsed, millions of small
    # values would take a hundred times the body's size in memory.
    if len(body) > MAX_BODY and sum(body.count(mark) for mark in b",[{") > MAX_BODY // 4:
        check_size(len(body), MAX_BODY)
    try:
        value = from_json(body, allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep() from None
        raise NotJson("invalid_arguments", f"{what} is not valid JSON: {error}.") from None
    check_values(value)
    return value


def check_values(value: Any, depth: int = 1) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise Refusal("invalid_arguments", "Text cannot hold the character U+0000.")
    elif isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise _too_deep()
        for inner in chain(value, value.values()) if isinstance(value, dict) else value:
            check_values(inner, depth + 1)


def _too_deep() -> Refusal:
    return Refusal("too_large", f"The JSON is nested deeper than the limit of {MAX_DEPTH}.")
