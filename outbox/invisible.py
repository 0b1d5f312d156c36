"""Characters that a reviewer cannot see, or that reorder the ones they can."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from django.utils.html import escape
from django.utils.safestring import SafeString

# Controls, and Unicode's Default_Ignorable_Code_Point and blank-looking characters.
SUSPECT = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e"
    r"\u2060-\u206f\u2800\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U00013430-\U0001343f"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
JOINERS = "\u200c\u200d"
EMOJI_STYLES = "\ufe0e\ufe0f"
KEYCAP = "\u20e3"
JOINING_SCRIPTS = re.compile(r"[\u0620-\u0dff]")  # Arabic to Sinhala


def first(text: str) -> str | None:
    """Names the first such character, as in "U+202E RIGHT-TO-LEFT OVERRIDE"."""
    return next((_name(match[0]) for match in _find(text)), None)


def strip(text: str) -> str:
    return _replace(text, lambda character: "")


def reveal(text: str) -> SafeString:
    """Escapes text for a page, with a marker in place of each such character."""
    return reveal_in_html(escape(str(text)))


def reveal_in_html(html: str) -> SafeString:
    """The same for markup that is already safe and has none of them inside a tag."""
    return SafeString(_replace(html, _marker))


def _marker(character: str) -> str:
    return f'<mark class="invisible" title="{_name(character)}">U+{ord(character):04X}</mark>'


def _name(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()


def _replace(text: str, replacement: Callable[[str], str]) -> str:
    return SUSPECT.sub(lambda match: match[0] if _shapes_neighbours(match) else replacement(match[0]), text)


def _find(text: str) -> Iterator[re.Match[str]]:
    return (match for match in SUSPECT.finditer(text) if not _shapes_neighbours(match))


def _shapes_neighbours(match: re.Match[str]) -> bool:
    """Emoji, Persian and the Indic scripts need a few of these, and there their effect shows."""
    text, at = match.string, match.start()
    before, after = text[max(at - 2, 0) : at], text[at + 1 : at + 2]
    if match[0] in EMOJI_STYLES:
        return _is_emoji(before[-1:]) or (after == KEYCAP and before[-1:] in tuple("#*0123456789"))
    if match[0] in JOINERS:
        in_word = JOINING_SCRIPTS.match(before[-1:]) and JOINING_SCRIPTS.match(after)
        return bool(in_word) or (_is_emoji(before.removesuffix("\ufe0f")[-1:]) and _is_emoji(after))
    return False


def _is_emoji(character: str) -> bool:
    if character < "\xa9" or SUSPECT.match(character):
        return False
    return (
        "\U0001f000" <= character <= "\U0001faff" or character in "‼⁉ℹ〰〽" or unicodedata.category(character)[0] == "S"
    )
