"""The HTML of a message, which can neither hide text nor load anything, and the text part that is made from it."""

import re
from collections.abc import Collection
from html import escape
from html.parser import HTMLParser
from urllib.parse import unquote

import nh3
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

from outbox import invisible

PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "table", "hr", "ul", "ol", "dl"}
LINES = {"div", "li", "tr", "dt", "dd"}
TAGS = PARAGRAPHS | LINES | {"a", "b", "br", "code", "em", "i", "img", "s", "strong", "tbody", "td", "th", "thead", "u"}
LAYOUT = {"*": set[str](), "td": {"colspan", "rowspan"}, "th": {"colspan", "rowspan"}, "ol": {"start"}}

_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])


def from_markdown(text: str) -> str:
    """An image becomes a link to it: merely opening a draft must not tell anyone anything."""
    page = LexborHTMLParser(_markdown.render(text))
    for image in page.css("img"):
        target = escape(image.attrs.get("src") or "")
        link = LexborHTMLParser(f'<a href="{target}">{escape(image.attrs.get("alt") or "") or target}</a>')
        image.replace_with(link.css("a")[0])
    return _clean(page.html or "")


def from_text(text: str) -> str:
    return "<p>" + escape(text, quote=False).replace("\n", "<br>\n") + "</p>\n" if text else ""


def from_received(html: str, content_ids: Collection[str]) -> str:
    """Keeps the structure, the links and the images that travel with it; drops styles, scripts and remote images."""
    page = LexborHTMLParser(html)
    for image in page.css("img"):
        scheme, _, content_id = (image.attrs.get("src") or "").partition(":")
        if scheme.lower() != "cid" or unquote(content_id) not in content_ids:
            image.replace_with(image.attrs.get("alt") or "")
    return _clean(page.html or "", images=True)


def for_review(html: str) -> SafeString:
    """All of it, with each link's target written out and nothing to click or load."""
    page = LexborHTMLParser(html)
    for image in page.css("img"):
        image.replace_with(_code(f"[{image.attrs.get('alt') or 'image'}]"))
    for link in page.css("a[href]"):
        if not _shows_target(link.text(), target := link.attrs["href"] or ""):
            link.insert_after(_code(target))
    inert = nh3.clean(page.html or "", tags=TAGS - {"img"}, attributes=LAYOUT, link_rel=None)
    return invisible.reveal_in_html(inert)


def to_text(html: str) -> str:
    writer = _TextWriter()
    writer.feed(html)
    writer.close()
    return "\n".join(line.rstrip() for line in "".join(writer.written).split("\n")).strip("\n")


def _clean(html: str, images: bool = False) -> str:
    return nh3.clean(
        html,
        tags=TAGS if images else TAGS - {"img"},
        clean_content_tags={"script", "style", "title", "noscript", "iframe", "noembed", "noframes"},
        attributes=LAYOUT | {"a": {"href"}, "img": {"src", "alt"}},
        attribute_filter=_allow_attribute,
        url_schemes={"http", "https", "mailto", "tel", "cid"},
        url_relative="deny",
        link_rel=None,
    ).strip()


def _allow_attribute(_tag: str, name: str, value: str) -> str | None:
    if name == "src":
        return value if value.lower().startswith("cid:") else None
    return value if name in ("href", "alt") or re.fullmatch("[0-9]{1,4}", value) else None


def _code(text: str) -> LexborNode:
    return LexborHTMLParser(f"<code>{escape(text)}</code>").css("code")[0]


def _shows_target(label: str, target: str) -> bool:
    return label.strip() in (target, target.removeprefix("mailto:"))


class _TextWriter(HTMLParser):
    """Plain text for people, from HTML that `_clean` has made well-formed."""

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
                if target and not _shows_target("".join(self.written[start:]), target):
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
