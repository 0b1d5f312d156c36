"""The forms that typed and received text is brought into."""

from outbox import invisible


def plain_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def one_line(text: str) -> str:
    """Also without the characters that a person cannot see."""
    return " ".join(invisible.strip(text).split())


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
