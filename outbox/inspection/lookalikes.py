"""Domains that could be taken for one that a person knows."""

import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from string import ascii_lowercase, digits

import idna

# Cyrillic and Greek letters, and digits, that pass for Latin ones; a capital I passes for l.
SHAPES = str.maketrans("асԁеһіјӏорԛѕԝхуαικνορυ\u0131i01", "acdehljlopqswxyalkvopullol", "-")
PAIRS = (("rn", "m"), ("vv", "w"), ("cl", "d"))
MIXED_WITH_LATIN = {"CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL", "IDEOGRAPHIC"}
SHORTEST_WITH_TYPOS = 5  # gmx.de and gmx.ch, or web.de and wdr.de, are honest neighbours
LONGEST_WITH_TYPOS = 60


class Domains:
    """Known domains. Finding a twin takes the same time however many there are."""

    def __init__(self, domains: Iterable[str] = ()) -> None:
        self._known: set[str] = set()
        self._by_outline: dict[str, str] = {}
        self.add(domains)

    def add(self, domains: Iterable[str]) -> None:
        for domain in set(domains) - self._known:
            self._known.add(domain)
            self._by_outline[_outline(domain)] = domain

    def covers(self, domain: str) -> bool:
        """Whether it is one of them, or below one."""
        labels = domain.split(".")
        return any(".".join(labels[start:]) in self._known for start in range(len(labels) - 1))

    def twin(self, shapes: list[str]) -> str | None:
        """The known domain that has one of these outlines, which `resemblances` gave."""
        exact = self._by_outline.get(shapes[0])
        near = sorted(self._by_outline[shape] for shape in self._by_outline.keys() & shapes)
        return exact or next((known for known in near if len(known.split(".")[0]) >= SHORTEST_WITH_TYPOS), None)


def resemblances(domain: str) -> list[str]:
    """Its own outline first; then its beginnings, as in bank.com.evil.test, and all that one typo would make."""
    outline = _outline(domain)
    labels = outline.split(".")
    beginnings = [".".join(labels[:end]) for end in range(2, len(labels) - 1)]
    return [outline, *beginnings, *(_slips(outline) if len(outline) <= LONGEST_WITH_TYPOS else ())]


def mixes_scripts(domain: str) -> bool:
    def scripts(label: str) -> set[str]:
        return {unicodedata.name(letter, "?").split()[0] for letter in label if letter.isalpha()} - MIXED_WITH_LATIN

    return "xn--" in domain and any(len(scripts(label)) > 1 for label in _readable(domain).split("."))


def _slips(outline: str) -> Iterator[str]:
    for at in range(len(outline) + 1):
        head, tail = outline[:at], outline[at:]
        rest = tail[1:]
        yield head + rest
        yield head + rest[:1] + tail[:1] + rest[1:]
        for letter in ascii_lowercase + digits + ".":
            yield head + letter + tail
            yield head + letter + rest


def _outline(domain: str) -> str:
    if "xn--" in domain:
        domain = "".join(c for c in unicodedata.normalize("NFKD", _readable(domain)) if not unicodedata.combining(c))
    for pair, like in PAIRS:
        domain = domain.replace(pair, like)
    return domain.translate(SHAPES)


def _readable(domain: str) -> str:
    with suppress(UnicodeError):
        return idna.decode(domain)
    return domain
