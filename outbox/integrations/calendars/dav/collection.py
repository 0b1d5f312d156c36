"""The objects in one calendar. They are known by name, so an href can never lead out of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import quote, unquote_to_bytes, urlsplit
from xml.sax.saxutils import escape

import httpx2
from more_itertools import sliced

from ironbrain.catalog.errors import Refusal

from ..ical.blocks import decode
from .server import Server, Unanswered, refusal_for
from .webdav import Resource, ask, describe, members, wanted

BATCH = 500
GONE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


@dataclass(frozen=True)
class Stored:
    name: str
    etag: str
    text: str


@dataclass(frozen=True)
class Listing:
    """What a calendar holds now: all of it, or only what differs from an earlier state."""

    state: dict[str, str]
    etags: dict[str, str]
    removed: Sequence[str] = ()
    is_complete: bool = False


@dataclass(frozen=True)
class Collection:
    server: Server
    url: str

    def since(self, state: dict[str, str]) -> Listing:
        """One request if nothing has changed, on any server with sync tokens (RFC 6578) or Apple's ctag."""
        if state.get("token") and (listing := self._since_token(state["token"])):
            return listing
        # Asked before the list, so that a change in between shows next time.
        about = describe(self.server, self.url, "D:sync-token", "S:getctag")
        now = {"token": about.text("D:sync-token"), "ctag": about.text("S:getctag")}
        if now["ctag"] and now["ctag"] == state.get("ctag"):
            return Listing(now, {})
        return Listing(now, self._etags(members(self.server, self.url, "D:getetag")), is_complete=True)

    def _since_token(self, token: str) -> Listing | None:
        """None if the server has forgotten the token, or gives only part of the changes."""
        query = f"<D:sync-token>{escape(token)}</D:sync-token><D:sync-level>1</D:sync-level>{wanted('D:getetag')}"
        try:
            answer = ask(self.server, "REPORT", self.url, "D:sync-collection", query, depth=0)
        except Refusal as refusal:
            if refusal.code == "server_refused":
                return None
            raise
        if not answer.sync_token or any(resource.status == "507" for resource in answer.resources):
            return None
        removed = [self._name(resource) for resource in answer.resources if resource.status == "404"]
        return Listing({"token": answer.sync_token}, self._etags(answer.resources), removed)

    def fetch(self, names: Sequence[str]) -> Iterator[list[Stored]]:
        """In batches. One object that spoils a batch's answer costs only time: the rest are then fetched singly."""
        for batch in sliced(names, BATCH):
            found = self._multiget(batch)
            yield [found.get(name) or self._get_anyhow(name) for name in batch]

    def get(self, name: str) -> Stored | None:
        response = self.server.send("GET", self.url + name)
        if response.status_code in GONE:
            return None
        if response.status_code != HTTPStatus.OK:
            raise refusal_for(response)
        # A proxy that compresses the answer weakens or alters its ETag, which then matches nothing.
        etag = response.headers.get("ETag", "")
        if not etag or etag.startswith("W/") or etag.endswith(('-gzip"', '-br"', '-zstd"')):
            return self._multiget([name]).get(name) or Stored(name, etag, decode(response.content))
        return Stored(name, etag, decode(response.content, response.charset_encoding))

    def write(self, name: str, body: bytes | None, *, replacing: str | None) -> httpx2.Response:
        """Stores the object, or deletes it, on condition that it has that ETag, or with None that it is new."""
        condition = {"If-None-Match": "*"} if replacing is None else {"If-Match": replacing}
        if body is None:
            return self.server.send("DELETE", self.url + name, headers=condition)
        return self.server.send(
            "PUT", self.url + name, body, {"Content-Type": "text/calendar; charset=utf-8", **condition}
        )

    def _multiget(self, names: Sequence[str]) -> dict[str, Stored]:
        path = escape(urlsplit(self.url).path)
        query = wanted("D:getetag", "C:calendar-data") + "".join(f"<D:href>{path}{name}</D:href>" for name in names)
        try:
            answer = ask(self.server, "REPORT", self.url, "C:calendar-multiget", query, depth=1)
        except Refusal as refusal:
            if (refusal.__cause__ and isinstance(refusal, Unanswered)) or refusal.code == "auth_failed":
                raise
            return {}
        stored = (Stored(self._name(r), r.text("D:getetag"), r.text("C:calendar-data")) for r in answer.resources)
        return {item.name: item for item in stored if item.text}

    def _get_anyhow(self, name: str) -> Stored:
        """Without an ETag if it is gone, and without text if the server will not give it."""
        try:
            return self.get(name) or Stored(name, "", "")
        except Refusal as refusal:
            if refusal.code not in ("server_refused", "too_large"):
                raise
            return Stored(name, "unread", "")

    def _etags(self, resources: list[Resource]) -> dict[str, str]:
        named = ((self._name(resource), resource) for resource in resources if resource.status != "404")
        return {name: resource.text("D:getetag") for name, resource in named if name}

    def _name(self, resource: Resource) -> str:
        """Servers differ in what they percent-encode, even between their own answers. Empty for a collection."""
        path = urlsplit(resource.url).path
        name = quote(unquote_to_bytes(path.rpartition("/")[2]), safe="@")
        is_own = unquote_to_bytes(path + "/") == unquote_to_bytes(urlsplit(self.url).path)
        return "" if is_own or name in (".", "..") else name
