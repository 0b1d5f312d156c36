"""IServ's own pages of a long list. Their number stands in the query or, in forums, at the end of the path."""

from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, urlsplit

from ..markup import Document, attribute, line
from .call import Call, Found

UNFOLLOWED = "IServ has more pages of this, which Ironbrain cannot open. Narrow the search, or ask your user to look."


def read_part(call: Call[Any], read: Callable[[Document], Found], path: str = "") -> Found:
    """The call's `part` is "2" for the query's page, and "/2" for the path's."""
    path, part = path or call.path, call.part or ""
    document = call.page(path + part) if part.startswith("/") else call.page(path, page=part)
    found, following = read(document), str(int(part.lstrip("/") or 1) + 1)
    anchors = document.tree.css(".pagination a[href]:not(.disabled, .disabled *)")
    for url in (urlsplit(document.link(anchor)) for anchor in anchors):
        if following in parse_qs(url.query).get("page", ()):
            found.onward = following
        elif url.path.rstrip("/") == f"{path}/{following}":
            found.onward = f"/{following}"
    if not found.onward and any(line(each) == following or attribute(each, "rel") == "next" for each in anchors):
        found.fields["incomplete"] = UNFOLLOWED
    return found
