"""JSON from IServ. An answer of another shape is an error, and never an empty result."""

import re
from functools import cache
from typing import Any, TypeVar

import httpx2
from django.utils.translation import gettext as _
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from ironbrain.catalog.errors import Refusal

from ..markup import unrecognized
from .link import checked

T = TypeVar("T")
Json = dict[str, Any]
ACCEPT_JSON = {"Accept": "application/json"}
# PostgreSQL cannot store one, and an action keeps parts of answers as its result.
NUL = re.compile(rb"(\\\\)|\\u0000")

_adapter: Any = cache(TypeAdapter)


def json_of(response: httpx2.Response, shape: type[T]) -> T:
    """Some routes wrap their data in an envelope."""
    try:
        value = from_json(NUL.sub(rb"\1", checked(response).content), allow_inf_nan=False)
    except ValueError:
        raise unrecognized() from None
    if isinstance(value, dict) and value.get("status") == "error":
        raise Refusal("server_refused", _("IServ reports an error for this request."))
    if isinstance(value, dict) and value.get("status") == "success" and "data" in value:
        value = value["data"]
    return shaped(value, shape)


def shaped(value: Any, shape: type[T]) -> T:
    try:
        result: T = _adapter(shape).validate_python(value)
    except ValidationError:
        raise unrecognized() from None
    return result


def php_map(value: Any) -> Json:
    """PHP writes an empty map as an empty array."""
    return {} if value == [] else shaped(value, Json)


def picked(record: Json, names: tuple[str, ...]) -> Json:
    return {name: record[name] for name in names if record.get(name) not in (None, "")}
