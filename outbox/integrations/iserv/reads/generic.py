"""Any page as a list of blocks in reading order: headings, text, table rows and labelled values."""

from collections.abc import Iterator
from textwrap import wrap
from typing import Any

from selectolax.lexbor import LexborNode

from ..markup import BREAK, Document, attribute, line, paragraphs, unrecognized
from ..wire.answers import Json
from . import tables
from .call import Call, Found
from .paging import read_part

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
LONGEST_BLOCK = 2000
FIELDS = 'input:not([type="hidden" i], [type="password" i], [type="submit" i]), select, textarea'
UNKNOWN_MARKUP = "Ironbrain does not know this page's markup, so these are its blocks as they come, not a checked list."


def read_page(call: Call[Any]) -> Found:
    return read_part(call, extract)


def extract(document: Document, *, unexpected: bool = False) -> Found:
    items = list(blocks(document, document.content()))
    if all("heading" in item for item in items):
        raise unrecognized()
    fields: Json = {"title": line(document.tree.css_first("title")) or None}
    return Found(fields | ({"recognized": False, "hint": UNKNOWN_MARKUP} if unexpected else {}), items)


def blocks(document: Document, root: LexborNode) -> Iterator[Json]:
    prose = _Prose()
    # A stack and no recursion, as a page may nest without limit.
    todo = [root.first_child]
    while todo:
        if (node := todo.pop()) is None:
            continue
        todo.append(node.next)
        if node.is_text_node:
            yield from prose.add(node.text_content or "")
        elif not node.is_element_node:
            continue
        elif (structured := _structured(document, node)) is not None:
            yield from prose.flush()
            yield from structured
        else:
            if node.tag == "a" and (url := document.link(node)):
                prose.links.append({"text": line(node)[:200], "url": url})
            todo.append(node.first_child)
    yield from prose.flush()


class _Prose:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.links: list[dict[str, str]] = []

    def add(self, text: str) -> Iterator[Json]:
        if text != BREAK:
            self.pieces.append(text)
        elif any(map(str.strip, self.pieces)):
            yield from self.flush()
        else:
            self.pieces = []

    def flush(self) -> Iterator[Json]:
        text = " ".join(paragraphs("".join(self.pieces)))
        first, *rest = wrap(text, LONGEST_BLOCK) if len(text) > LONGEST_BLOCK else [text]
        if first or self.links:
            yield {"text": first, "links": self.links or None}
        yield from ({"text": part} for part in rest)
        self.pieces, self.links = [], []


def _structured(document: Document, node: LexborNode) -> list[Json] | None:
    if node.tag in HEADINGS:
        links = document.links(node)
        return [{"text": line(node), "links": links}] if links else [{"heading": line(node)}] * bool(line(node))
    if node.tag == "table":
        return [{"fields": row.values, "links": document.links(row.node) or None} for row in tables.rows(node)]
    if node.tag == "dl" and len(terms := node.css("dt")) == len(definitions := node.css("dd")):
        return [{"fields": {line(term): line(value)}} for term, value in zip(terms, definitions, strict=True)]
    if "form-group" in attribute(node, "class").split() and len(fields := node.css(FIELDS)) == 1:
        return [{"fields": {line(node.css_first("label")) or attribute(fields[0], "name"): _value(fields[0])}}]
    return None


def _value(field: LexborNode) -> str | bool:
    if attribute(field, "type").lower() in ("checkbox", "radio"):
        return "checked" in field.attributes
    if field.tag == "select":
        return ", ".join(map(line, field.css("option[selected]") or field.css("option")[:1]))
    return line(field) if field.tag == "textarea" else attribute(field, "value")
