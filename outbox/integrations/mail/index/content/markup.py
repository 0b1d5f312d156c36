"""HTML as compact text: what a person would see, with the targets of its links."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from .styles import Look, sheet_declarations

SKIPPED = {"head", "script", "style", "title", "template", "svg", "iframe", "noembed", "noframes", "-comment"}
PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "hr"}
LINES = {"div", "tr", "li", "ul", "ol", "dl", "dt", "dd", "table", "caption", "center", "address", "form", "figure"}
LINES |= {"section", "article", "header", "footer", "main", "nav", "aside", "details", "summary", "fieldset"}
LINK = re.compile(r"(?:https?|mailto|tel):", re.IGNORECASE)
WORD = re.compile(r"\w")
MAX_QUOTE_DEPTH = 10


class Readable(NamedTuple):
    text: str
    hidden: bool = False  # text that a person would not see was left out


class _Open(NamedTuple):
    tag: str
    look: Look
    link: str
    start: int


def to_text(html: str) -> Readable:
    document = LexborHTMLParser(html)
    writer = _Writer(sheet_declarations(document))
    # A stack and no recursion, as mail may nest without limit.
    todo: list[tuple[LexborNode | _Open, Look]] = [(document.root, Look())] if document.root else []
    while todo:
        node, look = todo.pop()
        if isinstance(node, _Open):
            writer.close(node)
            continue
        if following := node.next:
            todo.append((following, look))
        if node.is_text_node:
            writer.text(node.text_content or "", look)
        elif node.tag not in SKIPPED:
            opened = writer.open(node, look)
            todo.append((opened, look))
            if child := node.first_child:
                todo.append((child, opened.look))
    return Readable("".join(writer.pieces), writer.hidden)


class _Writer:
    def __init__(self, sheets: dict[int, str]) -> None:
        self.sheets = sheets
        self.pieces: list[str] = []
        self.hidden = False
        # What is owed before the next word. Elements without words leave no trace.
        self.breaks, self.gap, self.marker = 0, "", ""
        self.quotes = self.preformatted = 0
        self.counters: list[int | None] = []

    def open(self, node: LexborNode, look: Look) -> _Open:
        tag, attributes, sheet = node.tag or "", node.attributes, self.sheets.get(node.mem_id, "")
        if attributes or sheet:
            look = look.within(attributes, sheet)
        if not look.removed:
            self._enter(tag)
        if tag == "img" and (label := (attributes.get("alt") or "").strip()) and not look.removed:
            self._image(label, attributes)
        link = "".join((attributes.get("href") or "").split()) if tag == "a" else ""
        return _Open(tag, look, link, len(self.pieces))

    def _enter(self, tag: str) -> None:
        self._separate(tag)
        if tag == "br":
            self.breaks = min(self.breaks + 1, 2)
        elif tag in ("td", "th"):
            self.gap = " | "
        elif tag in ("ul", "ol"):
            self.counters.append(0 if tag == "ol" else None)
        elif tag == "li":
            self.marker = self._bullet()
        self.quotes += tag == "blockquote"
        self.preformatted += tag == "pre"

    def _bullet(self) -> str:
        if not self.counters or self.counters[-1] is None:
            return "- "
        self.counters[-1] += 1
        return f"{self.counters[-1]}. "

    def _image(self, label: str, attributes: dict[str, str | None]) -> None:
        if {attributes.get("width"), attributes.get("height")} & {"0", "1"} or len(label) > 150:
            self.hidden = True
        else:
            self.text(f"[image: {label}]", Look())

    def close(self, opened: _Open) -> None:
        if opened.look.removed:
            return
        if LINK.match(opened.link) and len(self.pieces) > opened.start:
            self._link(opened.link, label="".join(self.pieces[opened.start : opened.start + 4]))
        if opened.tag in ("ul", "ol"):
            self.counters.pop()
        if opened.tag == "li":
            self.marker = ""
        self.quotes -= opened.tag == "blockquote"
        self.preformatted -= opened.tag == "pre"
        self._separate(opened.tag)

    def _link(self, target: str, label: str) -> None:
        if _bare(target) != _bare(label.rpartition(" ")[2].strip()):
            self.pieces.append(f" <{target}>")

    def _separate(self, tag: str) -> None:
        self.breaks = max(self.breaks, 2 if tag in PARAGRAPHS else 1 if tag in LINES else 0)

    def text(self, text: str, look: Look) -> None:
        words = text.strip("\n") if self.preformatted else " ".join(text.split())
        if words and look.hides_text:
            self.hidden = self.hidden or bool(WORD.search(words))
            return
        if text[:1].isspace():
            self.gap = self.gap or " "
        if words:
            self._write(words)
            self.gap = " " if text[-1].isspace() else ""

    def _write(self, words: str) -> None:
        quote = "> " * min(self.quotes, MAX_QUOTE_DEPTH)
        lead = quote if not self.pieces else "\n" * self.breaks + quote if self.breaks else self.gap
        self.pieces.append(lead + self.marker + words.replace("\n", f"\n{quote}"))
        self.breaks, self.marker = 0, ""


def _bare(link: str) -> str:
    return LINK.sub("", link, count=1).strip("/")
