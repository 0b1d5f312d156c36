"""The account itself, and other people."""

import re
from collections.abc import Iterator
from email.utils import parseaddr
from typing import Any
from urllib.parse import unquote

from django.utils.translation import gettext as _
from selectolax.lexbor import LexborNode

from ironbrain.catalog.errors import Refusal

from ..markup import Document, attribute, line, unrecognized
from ..wire.answers import Json, shaped
from ..wire.link import checked
from . import generic, tables
from .arguments import People
from .call import Call, Found
from .lists import Listing
from .paging import read_part

TOO_MANY = re.compile("Zu viele Treffer|Too many results")
PERSON_LINK = re.compile(r"/iserv/addressbook/public/show/([\w.-]+)")
PICTURES = ("image/png", "image/jpeg", "image/webp", "image/gif")
LARGEST_PICTURE = 1_000_000


def identity(document: Document) -> Json:
    tree = document.tree
    if not (name := line(tree.css_first("#user-account h2"))):
        return {}
    mailto = tree.css_first('#user-account a[href^="mailto:"]')
    return {
        "name": name,
        "address": unquote(attribute(mailto, "href")[7:].partition("?")[0]).strip() if mailto else "",
        "roles": [line(node) for node in tree.css("#user-account .account-badge")],
        "groups": [line(node) for node in tree.css("#userGroups .accordion-button")] or None,
        "rights": [line(node) for node in tree.css("#userPrivileges .accordion-button")] or None,
    }


def read_account(call: Call[Any]) -> Found:
    document = call.page()
    return Found(person) if (person := identity(document)) else generic.extract(document, unexpected=True)


def read_suggestions(call: Call[People]) -> Found:
    return Found(items=[_suggestion(entry) for entry in call.json(list[Json])])


def _suggestion(entry: Json) -> Json:
    label = shaped(entry.get("label") or entry.get("text"), str)
    address = parseaddr(label[label.rfind("<") :])[1] if "<" in label else ""
    name = label.rpartition("<")[0].strip(' "') if address else label
    person = {"name": name, "address": address or None, "account": address.partition("@")[0] or None}
    return person | {"role": entry.get("extra") or None, "source": entry.get("source"), "value": entry.get("value")}


def read_address_book(call: Call[People]) -> Found:
    return read_part(call, _address_book)


def _address_book(document: Document) -> Found:
    if TOO_MANY.search(line(document.content())):
        raise Refusal("too_large", _("IServ finds too many people for this query."), "Give more of the name.")
    return Listing(_people).read(document)


def _people(document: Document, content: LexborNode) -> Iterator[tuple[LexborNode | None, Json]]:
    for row in (row for table in content.css("table") for row in tables.rows(table)):
        for link in document.links(row.node)[:1]:
            if match := PERSON_LINK.match(link["url"]):
                yield row.node, {"name": link["text"], "account": match[1], "fields": row.values}


def read_avatar(call: Call[Any]) -> Found:
    response = checked(call.get())
    kind, data = response.headers.get("Content-Type", "").partition(";")[0], response.content
    if not kind.startswith("image/"):
        raise unrecognized()
    fields = {"type": kind, "size": len(data), "isPlaceholder": kind == "image/svg+xml"}
    return Found(fields, image=(kind, data) if kind in PICTURES and len(data) <= LARGEST_PICTURE else None)
