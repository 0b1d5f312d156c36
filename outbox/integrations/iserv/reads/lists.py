"""The modules that have only HTML pages. A list is empty only where the page says so and shows nothing else."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ironbrain.catalog.errors import Refusal
from outbox.text import shorten

from ..markup import Document, attribute, line, paragraphs
from ..wire.answers import Json
from . import generic, tables
from .call import Call, Found
from .paging import read_part

COLUMNS = {
    "title": "titel|title|name|aufgabe|exercise|task|umfrage|poll|kurswahl|selection|forum|thema|topic|dokument",
    "start": "starttermin|start|start date|beginn",
    "deadline": "abgabetermin|abgabe|deadline|due date|frist",
    "end": "ende|end|endtermin|end date",
    "tags": "tags|schlagworte|schlagwörter",
    "done": "erledigt|done",
    "feedback": "rückmeldung|rückmeldungen|feedback|feedbacks",
    "owner": "besitzer|eigentümer|owner",
    "entries": "einträge|entries",
    "lastEdited": "zuletzt bearbeitet|last edited",
    "created": "erstellt|created",
    "topics": "themen|topics",
    "posts": "beiträge|posts",
    "new": "neu|new",
    "lastPost": "letzter beitrag|last post",
}
COLUMN_NAMES = {heading: name for name, headings in COLUMNS.items() for heading in headings.split("|")}
DATES = ("start", "deadline", "end", "lastEdited", "created")
NOTHING = re.compile(
    r"\b(keine|no) (\w+ ){0,2}(umfrage|poll|aufgabe|exercise|offenen|open selection|eintr|entries|news|neuigkeit"
    r"|foren|forums|themen|topics|mailing|etherpad|pads|druckauftr|print jobs|gruppen|groups|treffer|results)",
    re.IGNORECASE,
)
TROUBLE = re.compile(
    r"fehler|error|berechtig|zugriff|permission|access|gelad|load|konnte|could|wartung|maintenance", re.IGNORECASE
)
SCRIPTED = '#content script, main script, script[type="application/json"], table[data-ajax], table[data-url]'
LONGEST_NOTICE, LONGEST_TEASER = 160, 240
NEWS_LINK = re.compile(r"/iserv/news/\w+/(\d+)")
PRINT_JOB = re.compile(r"\(\d\d\)")

Finder = Callable[[Document, LexborNode], Iterator[tuple[LexborNode | None, Json]]]
"""Yields each item with the element that it came from."""


@dataclass(frozen=True)
class Listing:
    find: Finder
    other_path: str = ""
    """Where some versions of IServ have the page."""

    def __call__(self, call: Call[Any]) -> Found:
        try:
            return read_part(call, self.read)
        except Refusal as refusal:
            if refusal.code != "not_found" or not self.other_path:
                raise
            return read_part(call, self.read, self.other_path)

    def read(self, document: Document) -> Found:
        content = document.content()
        has_table, is_unfinished = _has_known_table(content), _may_be_filled_later(document, content)
        pairs = list(self.find(document, content))
        for node in [*content.css("button, select"), *(node for node, _item in pairs if node)]:
            node.decompose(recursive=False)
        rest = [block for block in generic.blocks(document, content) if "heading" not in block]
        if pairs:
            return Found({"alsoOnPage": rest or None}, [item for _node, item in pairs])
        notices = [_notice(block) for block in rest]
        if all(notices) and (notices or has_table) and not is_unfinished:
            return Found({"notice": " ".join(notices) or None}, [])
        return generic.extract(document, unexpected=True)


def _has_known_table(content: LexborNode) -> bool:
    headings = (heading for table in content.css("table") for heading in tables.headings(table))
    return any(COLUMN_NAMES.get(heading.casefold()) == "title" for heading in headings)


def _may_be_filled_later(document: Document, content: LexborNode) -> bool:
    """A table that a script fills looks like an empty one, and may even say "no entries" until then."""
    return bool(content.css_first("iframe") or (content.css_first("table") and document.tree.css_first(SCRIPTED)))


def _notice(block: Json) -> str:
    text: str = block.get("text") or " ".join(map(str, block.get("fields", {}).values()))
    is_plain = not block.get("links") and len(block.get("fields", "")) < 2 and len(text) <= LONGEST_NOTICE
    return text if is_plain and NOTHING.search(text) and not TROUBLE.search(text) else ""


def table_rows(link: str = "") -> Finder:
    """Rows with a title column, or with a link whose first group is their id."""

    def find(document: Document, content: LexborNode) -> Iterator[tuple[LexborNode | None, Json]]:
        for table in content.css("table"):
            category, has_headings = None, bool(tables.headings(table))
            for row in tables.rows(table):
                item = _item(document, row, link, has_headings)
                if "title" in item:
                    yield row.node, item | {"category": category}
                elif "info" in attribute(row.node, "class").split():
                    category = line(row.node)

    return find


def _item(document: Document, row: tables.Row, pattern: str, has_headings: bool) -> Json:
    item: Json = {}
    for heading, text in row.values.items():
        name = COLUMN_NAMES.get(heading.casefold(), heading) if has_headings else heading
        item[heading if name in item else name] = tables.moment(text) if name in DATES else text
    if "tags" in item:
        labels = [line(tag) for tag in row.node.css(".label, .badge") if line(tag) in item["tags"]]
        item["tags"] = labels or [item["tags"]]
    if "lastPost" in item and (dated := row.node.css_first("[data-date]")):
        item["lastPostAt"] = attribute(dated, "data-date")
    for anchor in row.node.css("a[href]"):
        url = document.link(anchor)
        if pattern and (match := re.match(pattern, url)) and line(anchor):
            return {
                "id": int(match[1]) if match[1].isdecimal() else match[1],
                **item,
                "title": line(anchor),
                "url": url,
            }
    return item | {"url": next((each["url"] for each in document.links(row.node)), None)}


def pads(document: Document, content: LexborNode) -> Iterator[tuple[LexborNode | None, Json]]:
    """Some versions send the rows as JSON, with a value and rendered HTML in each cell."""
    yield from table_rows(r"/iserv/etherpad/([\w.-]+)$")(document, content)
    for embedded in document.embedded('script[type="application/json"]'):
        rows = embedded.get("data") if isinstance(embedded, dict) else None
        for row in rows if isinstance(rows, list) else ():
            if isinstance(row, dict) and "title" in row:
                key = re.search(r"/iserv/etherpad/[\w.-]+", str(row["title"]))
                yield None, {name: _cell_value(cell) for name, cell in row.items()} | {"url": key and key[0]}


def _cell_value(cell: Any) -> Any:
    if isinstance(cell, dict):
        return cell.get("value")
    return line(LexborHTMLParser(cell).body) if isinstance(cell, str) else cell


def news(document: Document, content: LexborNode) -> Iterator[tuple[LexborNode | None, Json]]:
    for node in content.css(".row.news"):
        if anchor := node.css_first(".news-title a"):
            url = document.link(anchor)
            facts = [part.strip() for part in line(node.css_first(".text-muted")).split("|")]
            teaser = " ".join(map(line, node.css("p:not(.text-muted)")))
            item: Json = {"id": int(match[1]) if (match := NEWS_LINK.match(url)) else None, "title": line(anchor)}
            item |= zip(("date", "author", "category"), [tables.moment(facts[0]), *facts[1:]], strict=False)
            yield node, item | {"teaser": shorten(teaser, LONGEST_TEASER), "url": url}


def groups(document: Document, content: LexborNode) -> Iterator[tuple[LexborNode | None, Json]]:
    for node in content.css("a.group:has(h4)"):
        yield node, {"name": line(node.css_first("h4")), "url": document.link(node)}


def posts(document: Document, content: LexborNode) -> Iterator[tuple[LexborNode | None, Json]]:
    for node in content.css(".post"):
        if body := node.css_first(".post-content"):
            text, author = "\n".join(paragraphs(body.text())), line(node.css_first(".post-author"))
            yield node, {"author": author, "text": text, "links": document.links(body) or None}


def print_jobs(document: Document, content: LexborNode) -> Iterator[tuple[LexborNode | None, Json]]:
    yield from table_rows()(document, content)
    for node in content.css("li:not(:has(li, p)), p"):
        if PRINT_JOB.match(line(node)):
            yield node, {"title": line(node)}


def read_article(call: Call[Any]) -> Found:
    document = call.page()
    content = document.content()
    bodies = content.css(".news-content") or content.css(".panel-body")
    text = "\n".join(part for body in bodies for part in paragraphs(body.text()))
    if not text:
        return generic.extract(document, unexpected=True)
    title = line(content.css_first(".news-title") or content.css_first("h1, h2, h3"))
    byline = line(content.css_first(".text-muted"))
    return Found({"title": title, "byline": byline or None, "links": document.links(content) or None}, text=text)
