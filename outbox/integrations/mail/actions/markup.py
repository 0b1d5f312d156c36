"""The HTML of a message, which can neither hide text nor load anything."""

import re
from collections.abc import Collection
from html import escape
from urllib.parse import unquote

import nh3
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

from outbox import invisible
from outbox.integrations.mail.actions.plain import LINES, PARAGRAPHS, TextWriter, shows_target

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
        if not shows_target(link.text(), target := link.attrs["href"] or ""):
            link.insert_after(_code(target))
    inert = nh3.clean(page.html or "", tags=TAGS - {"img"}, attributes=LAYOUT, link_rel=None)
    return invisible.reveal_in_html(inert)


def to_text(html: str) -> str:
    writer = TextWriter()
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
