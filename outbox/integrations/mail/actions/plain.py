"""The text part of a message, written for people from its HTML."""

import re
from html.parser import HTMLParser

PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "table", "hr", "ul", "ol", "dl"}
LINES = {"div", "li", "tr", "dt", "dd"}


def shows_target(label: str, target: str) -> bool:
    return label.strip() in (target, target.removeprefix("mailto:"))


class TextWriter(HTMLParser):
    """Takes only HTML that `markup` has made well-formed."""

    MAX_INDENT = 12

    def __init__(self) -> None:
        super().__init__()
        self.written: list[str] = []
        self.margins: list[str] = []  # what each open quote or list item puts before a line
        self.counters: list[int | None] = []  # of each open list; None for bullets
        self.links: list[tuple[str, int]] = []  # target, and where the label begins
        self.breaks = 0  # line ends owed before the next text
        self.lead = ""  # a bullet or a cell divider, owed too
        self.preformatted = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self._separate(tag)
        match tag:
            case "br":
                self.breaks = min(self.breaks + 1, 2)
            case "hr":
                self._write("---")
                self.breaks = 2
            case "img":
                self._write(f"[{attributes.get('alt') or 'image'}]")
            case "a":
                self.links.append((attributes.get("href", ""), len(self.written)))
            case "ul" | "ol":
                self.counters.append(int(attributes.get("start", 1)) if tag == "ol" else None)
            case "li":
                self.lead = self._bullet()
                self.margins.append(" " * len(self.lead))
            case "td" | "th" if not self.breaks and self.written:
                self.written[-1] = self.written[-1].rstrip(" ")
                self.lead = " | "
            case "blockquote":
                self.margins.append("> ")
            case "pre":
                self.preformatted += 1

    def handle_endtag(self, tag: str) -> None:
        match tag:
            case "a":
                target, start = self.links.pop()
                if target and not shows_target("".join(self.written[start:]), target):
                    self._write(f" <{target}>")
            case "ul" | "ol":
                self.counters.pop()
            case "li" | "blockquote":
                self.margins.pop()
                self.lead = ""
            case "pre":
                self.preformatted -= 1
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if not self.preformatted:
            self._write(re.sub(r"[ \t\n]+", " ", data))
            return
        for number, line in enumerate(data.removesuffix("\n").split("\n")):
            self.breaks += bool(number)
            self._write(line)

    def _separate(self, tag: str) -> None:
        if tag in PARAGRAPHS or tag in LINES:
            self.breaks = max(self.breaks, 1 if tag in LINES or self.counters else 2)

    def _bullet(self) -> str:
        if not self.counters or (number := self.counters[-1]) is None:
            return "- "
        self.counters[-1] = number + 1
        return f"{number}. "

    def _write(self, text: str) -> None:
        starts_line = self.breaks or not self.written
        if not self.preformatted and (starts_line or self.lead or self.written[-1].endswith(" ")):
            text = text.lstrip(" ")
        if not text:
            return
        if starts_line:
            margin = "".join(self.margins[: self.MAX_INDENT])
            bullet = self.lead if self.lead != " | " else ""
            self.lead = "\n" * self.breaks + margin[: max(len(margin) - len(bullet), 0)] + bullet
        self.written += [self.lead, text]
        self.breaks, self.lead = 0, ""
