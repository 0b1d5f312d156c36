"""Errors and problems are stored in English, since agents read them too. `{{ text|translated }}` is for pages."""

import re
from functools import cache
from gettext import translation as load_catalog

from django import template
from django.conf import settings
from django.utils.translation import get_language

LONGEST = 2000
PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?[sdr]")

register = template.Library()


@register.filter
def translated(text: str) -> str:
    """Each of the catalog's sentences in it, in the reader's language. What fills their placeholders stays as it is."""
    if not text or len(text) > LONGEST or get_language() == settings.LANGUAGE_CODE:
        return text
    for literal, english, translation in _sentences(get_language()):
        if literal in text and (found := _pattern(english).search(text)):
            text = text[: found.start()] + _filled(translation, found) + text[found.end() :]
    return text


def _filled(translation: str, found: re.Match[str]) -> str:
    return PLACEHOLDER.sub(lambda placeholder: found[placeholder[1] or 1], translation)


@cache
def _sentences(language: str) -> list[tuple[str, str, str]]:
    """With their longest fixed part, by which they are sorted, so that none is mistaken for a part of another."""
    catalog = vars(load_catalog("django", settings.LOCALE_PATHS[0], [language]))["_catalog"]
    texts = (text for text in catalog if isinstance(text, str) and "%%" not in text)
    sentences = (text for text in texts if text.endswith(".") or re.search(r" \w+: “?%\(\w+\)s”?$", text))
    found = [(max(PLACEHOLDER.split(text)[::2], key=len), text, catalog[text]) for text in sentences]
    return sorted(found, key=lambda each: -len(each[0]))


@cache
def _pattern(english: str) -> re.Pattern[str]:
    first, *rest = PLACEHOLDER.split(english)
    pattern = re.escape(first)
    for name, literal in zip(rest[::2], rest[1::2], strict=True):
        # At the start only a word, or it would take the sentence before with it.
        value = r"\S+" if not pattern else ".+?" if literal else ".+"
        pattern += (f"(?P<{name}>{value})" if name else f"({value})") + re.escape(literal)
    return re.compile(rf"(?<!\S){pattern}(?!\S)")
