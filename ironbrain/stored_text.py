"""Errors and problems are kept in English, since agents read them too. `{{ text|translated }}` is for pages."""

import re
from functools import cache
from gettext import translation as load_catalog

from django import template
from django.conf import settings
from django.utils.translation import get_language

LONGEST = 2000
PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?[sdr]")
SENTENCE = re.compile(r"(?:\.| \w+[.:] “?%\(\w+\)s”?)$")
WITHIN_A_SENTENCE = r"(?:(?![.:] ).)+?"

register = template.Library()


@register.filter
def translated(text: object) -> str:
    """Each of the catalog's sentences in it, in the reader's language. What fills their placeholders stays as it is."""
    return _reworded(str(text or ""), backwards=False)


def in_english(text: object) -> str:
    """The way back, for a text that was put together in the reader's language."""
    return _reworded(str(text), backwards=True)


def _reworded(text: str, *, backwards: bool) -> str:
    language = get_language()
    if not text or len(text) > LONGEST or language in (None, settings.LANGUAGE_CODE):
        return text
    for literal, source, target in _sentences(language, backwards):
        if literal in text and (found := _pattern(source).search(text)):
            text = text[: found.start()] + _filled(target, found) + text[found.end() :]
    return text


def _filled(target: str, found: re.Match[str]) -> str:
    return PLACEHOLDER.sub(lambda placeholder: found[placeholder[1] or 1], target)


@cache
def _sentences(language: str, backwards: bool) -> list[tuple[str, str, str]]:
    """With their longest fixed part. Longer ones come first, so that none is mistaken for a part of another."""
    catalog = vars(load_catalog("django", settings.LOCALE_PATHS[0], [language]))["_catalog"]
    texts = (text for text in catalog if isinstance(text, str) and "%%" not in text and "\x04" not in text)
    pairs = ((catalog[text], text) if backwards else (text, catalog[text]) for text in filter(SENTENCE.search, texts))
    found = [(max(PLACEHOLDER.split(source)[::2], key=len), source, target) for source, target in pairs]
    return sorted(found, key=lambda each: -len(PLACEHOLDER.sub("", each[1])))


@cache
def _pattern(source: str) -> re.Pattern[str]:
    first, *rest = PLACEHOLDER.split(source)
    pattern = re.escape(first)
    for number, (name, literal) in enumerate(zip(rest[::2], rest[1::2], strict=True), 1):
        # At the start it would otherwise take the sentence before with it.
        value = rf"(?=\S){WITHIN_A_SENTENCE}" if not pattern else ".+?" if literal else ".+"
        group = f"(?P={name})" if f"(?P<{name}>" in pattern else f"(?P<{name}>{value})" if name else f"({value})"
        # Only the last may try a later end. If all did, a text made for it would take minutes.
        pattern += f"(?{':' if number == len(rest) // 2 else '>'}{group}{re.escape(literal)})"
    return re.compile(rf"(?<!\S){pattern}(?!\S)")
