"""Takes an account's secrets out of whatever its server says."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

MARK = "[secret]"
SHORTEST_PART = 8
KEY_LIKE = re.compile(r"(?=.*\d).{16,}|(?=.*[a-z])(?=.*[A-Z]).{16,}|.{32,}")


class Scrubber:
    def __init__(self, secrets: Iterable[str], mark: str = MARK) -> None:
        self._mark = mark
        spellings = {spelling for secret in secrets if secret for spelling in _spellings(secret)}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, self._mark)
        return text

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.json(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.json(inner) for inner in value]
        if isinstance(value, str):
            return self.text(value)
        return self._mark if str(value) in self._spellings else value

    def finds(self, data: bytes) -> bool:
        return any(spelling.encode() in data for spelling in self._spellings)


def keys_in(url: str) -> list[str]:
    """The parts of a URL that look like a key."""
    parts = urlsplit(url)
    values = [*map(unquote, parts.path.split("/")), *(value for _, value in parse_qsl(parts.query))]
    named = [value for name, value in parse_qsl(parts.query) if re.search("(?i)key|token|secret|pass|auth", name)]
    return [*filter(KEY_LIKE.fullmatch, values), *(value for value in named if len(value) >= SHORTEST_PART)]


def _spellings(secret: str) -> set[str]:
    # A header such as "Basic dXNlcg==" is echoed without its first word, too.
    wholes = {secret, *(word for word in secret.split()[1:] if len(word) >= SHORTEST_PART)}
    return {
        spelling
        for whole in wholes
        for spelling in (
            whole,
            quote(whole),
            quote_plus(whole),
            json.dumps(whole)[1:-1],
            b64encode(whole.encode()).decode().rstrip("="),
        )
    }
