"""Checks arguments against a tool's schema. Outsiders wrote both, so neither may fetch anything or take long."""

import json
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry
from referencing.exceptions import Unresolvable

from ironbrain.catalog.errors import Refusal

Keyword = Callable[[Any, Any, Any, Any], Any]

MOST_PROBLEMS_NAMED = 5
MOST_CPU_SECONDS = 1.0
_deadline: ContextVar[float] = ContextVar("deadline")


def check_arguments(schema: dict[str, Any], arguments: dict[str, Any]) -> None:
    if problems := _problems(schema, arguments):
        hint = "Nothing was done. list_connector_tools gives the tool's inputSchema."
        raise Refusal("invalid_arguments", " ".join(problems), hint)


def _problems(schema: dict[str, Any], arguments: dict[str, Any]) -> list[str]:
    _deadline.set(time.thread_time() + MOST_CPU_SECONDS)
    try:
        dialect = _bounded(validators.validator_for(schema, default=Draft202012Validator))
        # `$schema` would lead a `$ref` back to the library's own class. An empty registry fetches nothing.
        validator = dialect({key: schema[key] for key in schema if key != "$schema"}, registry=Registry())
        return [_describe(error) for error in islice(validator.iter_errors(arguments), MOST_PROBLEMS_NAMED)]
    except Unresolvable:
        message = _("The tool's schema has a $ref to something outside itself, which is never fetched.")
    except (TimeoutError, RecursionError):
        raise Refusal("too_large", _("Checking these arguments against the tool's schema takes too long.")) from None
    except Exception:  # The library assumes a valid schema, and fails in any way on another.
        message = _("The tool's schema is not valid JSON Schema.")
    raise Refusal("server_refused", message, _("The arguments cannot be checked, so the tool cannot be called."))


def _describe(error: ValidationError) -> str:
    error = best_match([error])
    place = ".".join(["arguments", *(str(step)[:60] for step in error.absolute_path)])
    # The message starts with the value, and ends with what is wrong with it.
    message = error.message if len(error.message) <= 300 else f"{error.message[:80]}…{error.message[-200:]}"
    return f"{place}: {message}."


@cache
def _bounded(dialect: Any) -> Any:
    """Python's `re` can backtrack for hours, and the library compares every pair of items."""

    def additional_properties(validator: Any, rule: Any, instance: Any, schema: Any) -> Any:
        if isinstance(instance, dict) and (patterns := schema.get("patternProperties")):
            instance = {key: instance[key] for key in instance if not any(_may_match(p, key) for p in patterns)}
            schema = {"properties": schema.get("properties", {})}
        return dialect.VALIDATORS["additionalProperties"](validator, rule, instance, schema)

    keywords = dialect.VALIDATORS | {
        "additionalProperties": additional_properties,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "uniqueItems": _unique_items,
    }
    return validators.extend(dialect, {name: _timed(keyword) for name, keyword in keywords.items()})  # type: ignore[no-untyped-call]


def _timed(keyword: Keyword) -> Keyword:
    def timed(*arguments: Any) -> Any:
        if time.thread_time() > _deadline.get():
            raise TimeoutError
        return keyword(*arguments)

    return timed


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _may_match(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    for pattern, rule in patterns.items() if isinstance(instance, dict) else ():
        for key in instance:
            if _expression(pattern) and _may_match(pattern, key):
                yield from validator.descend(instance[key], rule, path=key)


def _unique_items(validator: Any, unique: bool, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if unique and isinstance(instance, list) and len({json.dumps(i, sort_keys=True) for i in instance}) < len(instance):
        yield ValidationError("The items are not unique")


def _may_match(pattern: str, text: str) -> bool:
    expression = _expression(pattern)
    return expression is None or expression.isinstance_python(text)


@lru_cache(maxsize=256)
def _expression(pattern: str) -> SchemaValidator | None:
    """Matches in linear time. None for a look-around or back-reference, which is left for the server to check."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return None
