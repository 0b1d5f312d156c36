"""A calendar that is published as one .ics file."""

import time
from collections.abc import Iterator, Sequence
from hashlib import sha256
from http import HTTPStatus

import httpx2
from django.utils.translation import gettext as _
from more_itertools import sliced

from ironbrain.catalog.errors import Refusal

from .dav.collection import BATCH, Listing, Stored
from .dav.server import kept_client, reaching, refusal_for
from .ical import feeds
from .ical.blocks import Broken, decode, parse
from .models import CalendarAccount

CONDITIONS = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
# A large file from a server that cannot say "unchanged" (Google, Outlook) is fetched at most this often.
LARGE_BYTES, REST_SECONDS = 200_000, 300


class Subscription:
    """Answers the same two questions as a CalDAV collection, from one download."""

    def __init__(self, account: CalendarAccount) -> None:
        self.url = httpx2.URL(account.secret)
        self.client = kept_client(account.id, allow_http=self.url.scheme == "http")
        self.title = ""
        self._objects: dict[str, Stored] = {}

    def since(self, state: dict[str, str]) -> Listing:
        if time.time() < float(state.get("rests_until", 0)):
            return Listing(state, {})
        with reaching(self.url.host):
            conditions = {name: state[name] for name in CONDITIONS if name in state}
            response = self.client.get(self.url, headers=conditions, follow_redirects=True)
        if response.status_code == HTTPStatus.NOT_MODIFIED and conditions:
            return Listing(state, {})
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            hint = _("Use a published link, which needs no login. For a CalDAV server, give a user name.")
            raise Refusal("server_refused", refusal_for(response).message, hint)
        if not response.is_success:
            raise refusal_for(response)
        now = {name: response.headers[header] for name, header in CONDITIONS.items() if header in response.headers}
        if not now and len(response.content) > LARGE_BYTES:
            now["rests_until"] = str(time.time() + REST_SECONDS)
        now["digest"] = sha256(response.content).hexdigest()
        if now["digest"] == state.get("digest"):
            return Listing(now, {})
        self._read(decode(response.content, response.charset_encoding))
        return Listing(now, {name: stored.etag for name, stored in self._objects.items()}, is_complete=True)

    def fetch(self, names: Sequence[str]) -> Iterator[list[Stored]]:
        return ([self._objects[name] for name in batch] for batch in sliced(names, BATCH))

    def _read(self, text: str) -> None:
        try:
            feed = parse(text)
            self.title = feed.text("X-WR-CALNAME") or feed.text("NAME")
        except Broken as error:
            message = _("The file from %(host)s cannot be read. %(why)s") % {"host": self.url.host, "why": error}
            hint = _("Use the link to the .ics file, not to a web page. For a CalDAV server, give a user name.")
            raise Refusal("server_refused", message, hint) from None
        objects = feeds.split(feed).items()
        self._objects = {name: Stored(name, sha256(text.encode()).hexdigest(), text) for name, text in objects}
