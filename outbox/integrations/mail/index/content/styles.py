"""Whether CSS hides an element's text from the person who reads the mail."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

Colour = tuple[int, int, int]

MAX_RULES = 300
RELEVANT = re.compile(r"display|visibility|opacity|font|color|background|height|width|left|top|indent|clip|transform")
COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
LENGTH = re.compile(r"(-?\d{0,9}\.?\d{1,9})\s*([a-z%]*)")
PIXELS = {"em": 16.0, "rem": 16.0, "%": 0.16, "pt": 4 / 3, "cm": 38.0, "mm": 3.8, "in": 96.0, "vw": 10.0, "vh": 10.0}
COLOUR = re.compile(r"#([0-9a-f]{6}|[0-9a-f]{3})\b|rgba?\(\s*(\d{1,3})[ ,]+(\d{1,3})[ ,]+(\d{1,3})|\b(white|black)\b")
TRANSPARENT = re.compile(r"transparent|(?:rgb|hsl)a?\((?:[^,/)]+[,/ ]){3}\s*0?(?:\.0\d*)?%?\s*\)|#[0-9a-f]{6}0[0-9a-f]")
ALWAYS = re.compile(r"@media(?: only)? (?:all|screen)")
BACKGROUNDS = ("background-image", "background-color", "background")
AS_CSS = {
    "hidden": "display:none",
    "color": "color:{}",
    "text": "color:{}",
    "bgcolor": "background-color:{}",
    "background": "background-image:url()",
}
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


class Look(NamedTuple):
    """What an element inherits. A colour is None where we cannot tell it, as over a background image."""

    removed: bool = False
    invisible: bool = False
    font_size: float = 16
    transparent: bool = False
    colour: Colour | None = BLACK
    background: Colour | None = WHITE

    @property
    def hides_text(self) -> bool:
        return self.removed or self.invisible or self.transparent or self.font_size < 3 or self._blends_in

    @property
    def _blends_in(self) -> bool:
        if not self.colour or not self.background:
            return False
        return all(abs(ink - paper) < 16 for ink, paper in zip(self.colour, self.background, strict=True))

    def within(self, attributes: dict[str, str | None], sheet: str) -> "Look":
        """The look of a child that has these attributes, and these declarations from style sheets."""
        css = f"{_presentational(attributes)};{sheet};{attributes.get('style') or ''}"
        return _styled(self, css) if len(css) < 1000 else self.styled(css)

    def styled(self, css: str) -> "Look":
        if not (style := _declarations(css)):
            return self
        colour, visibility = style.get("color", "inherit"), style.get("visibility")
        inherits = colour in ("inherit", "currentcolor")
        return Look(
            removed=self.removed or _removes(style),
            invisible=visibility in ("hidden", "collapse") if visibility else self.invisible,
            font_size=self._font_size(style),
            transparent=self.transparent if inherits else bool(TRANSPARENT.fullmatch(colour)),
            colour=self.colour if inherits else _colour(colour),
            background=self._background(style),
        )

    def _font_size(self, style: dict[str, str]) -> float:
        value = style.get("font-size") or next((word for word in style.get("font", "").split() if _is_size(word)), "")
        if not (length := LENGTH.match(value)):
            return self.font_size if value in ("", "inherit") else 16
        relative = self.font_size / 16 if length[2] in ("em", "%") else 1
        return float(length[1]) * PIXELS.get(length[2], 1) * relative

    def _background(self, style: dict[str, str]) -> Colour | None:
        value = " ".join(style[name] for name in BACKGROUNDS if name in style)
        if "url(" in value or "gradient(" in value:
            return None
        value = value.removeprefix("none").strip()
        return self.background if value in ("", "inherit") or TRANSPARENT.fullmatch(value) else _colour(value)


_styled = lru_cache(maxsize=2000)(Look.styled)  # mail repeats the same few styles on every cell


def _is_size(word: str) -> bool:
    return bool((length := LENGTH.match(word)) and (length[2] or float(length[1]) == 0))


def _presentational(attributes: dict[str, str | None]) -> str:
    return ";".join(css.format(attributes[name]) for name, css in AS_CSS.items() if name in attributes)


def _declarations(text: str) -> dict[str, str]:
    pairs = [declaration.partition(":") for declaration in COMMENT.sub("", text).lower().split(";")]
    pairs.sort(key=lambda pair: "!" in pair[2])  # !important comes last, and so wins
    return {name.strip(): value.partition("!")[0].strip() for name, colon, value in pairs if colon}


def _removes(style: dict[str, str]) -> bool:
    def below(limit: float, *names: str) -> bool:
        lengths = (LENGTH.match(style[name]) for name in names if name in style)
        return any(length and float(length[1]) * PIXELS.get(length[2], 1) < limit for length in lengths)

    return (
        style.get("display") == "none"
        or below(0.1, "opacity")
        or (style.get("overflow") in ("hidden", "clip") and below(2, "height", "max-height", "width", "max-width"))
        or below(-500, "left", "top", "text-indent", "margin-left", "margin-top")
        or style.get("clip", "").startswith(("rect(0", "rect(1px"))
        or style.get("clip-path") in ("inset(50%)", "inset(100%)")
        or style.get("transform") == "scale(0)"
    )


def _colour(value: str) -> Colour | None:
    if not (match := COLOUR.search(value)):
        return None
    if digits := match[1]:
        red, green, blue = bytes.fromhex(digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))
        return red, green, blue
    if match[5]:
        return WHITE if match[5] == "white" else BLACK
    return int(match[2]), int(match[3]), int(match[4])


def sheet_declarations(document: LexborHTMLParser) -> dict[int, str]:
    """What the style sheets say of each element, by its `mem_id`. Ids outrank classes, and classes tags."""
    rules = [rule for sheet in document.tags("style") for rule in _rules(sheet.text()) if RELEVANT.search(rule[1])]
    found: dict[int, str] = {}
    for selector, declarations in sorted(rules, key=lambda rule: _specificity(rule[0]))[-MAX_RULES:]:
        with suppress(SelectolaxError):
            for node in document.css(selector):
                found[node.mem_id] = f"{found.get(node.mem_id, '')};{declarations}"
    return found


def _specificity(selector: str) -> tuple[bool, bool]:
    return "#" in selector, "." in selector or "[" in selector


def _rules(sheet: str) -> Iterator[tuple[str, str]]:
    """The rules that hold on any screen: not those for print, small screens or dark mode."""
    opened: list[str] = []
    for text, brace in re.findall(r"([^{}]*)([{}]|\Z)", COMMENT.sub("", sheet).replace("<!--", "")):
        if brace == "{":
            opened.append(" ".join(text.rpartition(";")[2].split()))
        elif opened:
            selector = opened.pop()
            if selector and len(opened) < 3 and all(ALWAYS.fullmatch(outer.lower()) for outer in opened):
                yield selector, text.lower()
