"""Times, zones, recurrence and reminders as people and agents type them. What is ambiguous is refused, by name."""

from ironbrain.catalog.errors import Refusal


def invalid(message: str, hint: object = "") -> Refusal:
    return Refusal("invalid_arguments", message, hint)
