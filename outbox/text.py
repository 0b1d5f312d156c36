"""The forms that typed and received text is brought into."""

from typing import Any

from outbox import invisible


def plain_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def one_line(text: str) -> str:
    """Also without the characters that a person cannot see."""
    return " ".join(invisible.strip(text).split())


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def without_nul(value: Any) -> Any:
    """JSON from another server, as PostgreSQL can store it."""
    if isinstance(value, dict):
        return {without_nul(key): without_nul(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [without_nul(inner) for inner in value]
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value
