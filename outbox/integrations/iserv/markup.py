"""What a person would see of an IServ page."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

import httpx2
from django.utils.translation import gettext as _
from pydantic_core import from_json
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ironbrain.catalog.errors import Refusal

BREAK = "\u2029"
BLOCKS = "p, div, br, li, tr, td, th, dt, dd, h1, h2, h3, h4, h5, h6, section, article, header, pre, label, button"
NOISE = "script, style, template, noscript, svg, nav, dialog, .modal, .dropdown-menu, .pagination, .breadcrumb"
MAYBE_HIDDEN = "[hidden], .hidden, .hide, .d-none, [style]"
SHOWN_WHEN_WIDE = re.compile(r"\bd-(sm|md|lg|xl|xxl)-(?!none)")
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)


def unrecognized() -> Refusal:
    return Refusal(
        "unrecognized_answer",
        _("IServ's answer has a form that Ironbrain does not know."),
        "That does not mean that there is nothing. Ask your user to look in IServ.",
    )


class Document:
    def __init__(self, response: httpx2.Response) -> None:
        self.url, self.tree = response.url, LexborHTMLParser(response.text)

    def content(self, selectors: tuple[str, ...] = ("#content", "main", "body")) -> LexborNode:
        """A copy of the first part that is there, with only what is shown, and a BREAK around each block."""
        root = next(filter(None, map(self.tree.clone().css_first, selectors)), None)
        if root is None:
            raise unrecognized()
        for node in [*root.css(NOISE), *filter(_is_hidden, root.css(MAYBE_HIDDEN))]:
            # Without a cell, the later ones would slip under the wrong heading.
            if node.mem_id != root.mem_id and node.tag not in ("td", "th"):
                node.decompose(recursive=False)
        for node in root.css(BLOCKS):
            node.insert_before(BREAK)
            node.insert_after(BREAK)
        return root

    def link(self, node: LexborNode) -> str:
        """Where an anchor leads: a path on the school's server, a whole address elsewhere, or nowhere."""
        target = attribute(node, "href").strip()
        with suppress(ValueError):
            url = urljoin(str(self.url), target)
            if target and not target.startswith("#") and url.lower().startswith(("https:", "http:", "mailto:")):
                origin = str(self.url.join("/"))
                return "/" + url.removeprefix(origin) if url.startswith(origin) else url
        return ""

    def links(self, node: LexborNode) -> list[dict[str, str]]:
        found = {self.link(anchor): line(anchor) for anchor in node.css("a[href]")}
        return [{"text": text, "url": url} for url, text in found.items() if url]

    def embedded(self, selector: str) -> list[Any]:
        """The JSON in those script elements that hold some. The quota page wraps it in parentheses."""
        values = []
        for script in self.tree.css(selector):
            with suppress(ValueError):
                values.append(from_json(script.text().strip().strip("();"), allow_inf_nan=False))
        return values


def attribute(node: LexborNode, name: str) -> str:
    return node.attributes.get(name) or ""


def line(node: LexborNode | None) -> str:
    return " ".join(node.text().split()) if node else ""


def paragraphs(text: str) -> list[str]:
    return [" ".join(words) for part in text.split(BREAK) if (words := part.split())]


def _is_hidden(node: LexborNode) -> bool:
    classes = attribute(node, "class")
    by_class = not {"hidden", "hide", "d-none"}.isdisjoint(classes.split()) and not SHOWN_WHEN_WIDE.search(classes)
    return by_class or "hidden" in node.attributes or bool(HIDING_STYLE.search(attribute(node, "style")))
