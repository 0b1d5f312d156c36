"""Leaves out of a reply what it repeats from earlier mail."""

import re

from outbox.text import shorten

from .words import tokens

QUOTED = re.compile(r" {0,3}>")
# Outlook and its like quote without ">", below a rule or a block of headers.
RULE = re.compile(r"\s*(?:-{2,} ?\w[^-]{3,40}-{2,}|_{10,})\s*")
FROM_HEADER = re.compile(r"\*?(?:From|Von|De|Da|Van|Från|Fra|Od|От|发件人|差出人|보낸 사람) ?[:\uff1a]")
HEADER = re.compile(r"\*?\w[\w -]{0,15} ?[:\uff1a]")
PHRASE = 4


class Conversation:
    """Is given a thread's texts, oldest first. A quote goes only if we have read it: it may be the only copy."""

    def __init__(self) -> None:
        self._phrases: set[int] = set()

    def without_repeats(self, text: str) -> str:
        lines = text.split("\n")
        own = self._without_quotes(lines[: self._start_of_history(lines)])
        words = tokens(text)
        for length in range(1, PHRASE + 1):
            self._phrases.update(_phrases(words, length))
        return re.sub(r"\n{3,}", "\n\n", "\n".join(own)).strip()

    def _start_of_history(self, lines: list[str]) -> int:
        start = next((at for at in range(len(lines)) if _opens_history(lines, at)), None)
        if start is None:
            return len(lines)
        history = [line for line in lines[start:] if not RULE.fullmatch(line) and not HEADER.match(line)]
        return start if all(map(self._is_known, history)) else len(lines)

    def _without_quotes(self, lines: list[str]) -> list[str]:
        kept: list[str] = []
        for line in lines:
            if not QUOTED.match(line) or not self._is_known(line):
                kept.append(line)
            elif kept[-1:] != ["> […]"]:
                kept.append("> […]")
        return _without_last_quote(kept)

    def _is_known(self, line: str) -> bool:
        # Quoting HTML as text adds the targets of links.
        words = tokens(re.sub(r"<(?:https?|mailto):[^<>]*>", "", line))
        return self._phrases.issuperset(_phrases(words, min(PHRASE, len(words)))) if words else True


def _phrases(words: list[str], length: int) -> set[int]:
    return set(map(hash, zip(*(words[skipped:] for skipped in range(length)), strict=False)))


def _opens_history(lines: list[str], at: int) -> bool:
    following = [line for line in lines[at + 1 : at + 4] if line]
    if RULE.fullmatch(lines[at]):
        return bool(following and HEADER.match(following[0]))
    return bool(FROM_HEADER.match(lines[at]) and following and HEADER.match(following[0]))


def _without_last_quote(lines: list[str]) -> list[str]:
    """A quote at the end answers nothing, so its mark and its "… wrote:" go too."""
    end = len(lines)
    while end and lines[end - 1] in ("", "> […]"):
        end -= 1
    if end and "> […]" in lines[end:] and _is_attribution(lines[end - 1]):
        end -= 1
    return lines[:end]


def _is_attribution(line: str) -> bool:
    return line.endswith((":", "\uff1a")) and bool(re.search(r"@|\d\d|wrote|schrieb|écrit|escribió|写道", line))


def opening(text: str, length: int) -> str:
    """The first words that are the writer's own."""
    lines = text[: length * 10].split("\n")
    own = [line for line in lines if not QUOTED.match(line) and not _is_attribution(line)]
    return shorten(" ".join(re.sub(r"<(?:https?|mailto):[^<>]*>?", "", " ".join(own or lines)).split()), length)
