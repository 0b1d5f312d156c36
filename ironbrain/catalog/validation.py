from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import Arguments

ArgumentsT = TypeVar("ArgumentsT", bound=Arguments)
MOST_PROBLEMS_NAMED = 8
# Pydantic describes all or none, and each description takes a kilobyte.
MOST_PROBLEMS_READ = 1000
HINT = "Nothing was done. Correct the arguments and call again."


def validate(model: type[ArgumentsT], given: dict[str, Any]) -> ArgumentsT:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        if (count := error.error_count()) > MOST_PROBLEMS_READ:
            raise Refusal("invalid_arguments", f"{count:,} arguments or items are unknown or invalid.", HINT) from None
        problems = error.errors(include_input=False, include_url=False)[:MOST_PROBLEMS_NAMED]
    message = " ".join(_describe(problem) for problem in problems)
    valid = ", ".join(field.alias or name for name, field in model.model_fields.items()) or "none"
    if any(problem["type"] == "extra_forbidden" for problem in problems):
        message += f" Valid arguments: {valid}."
    raise Refusal("invalid_arguments", message, HINT)


def _describe(problem: ErrorDetails) -> str:
    place = ".".join(str(step)[:60] for step in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"Unknown or repeated argument {place}."
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place}: {cause}." if place else f"{cause}."
