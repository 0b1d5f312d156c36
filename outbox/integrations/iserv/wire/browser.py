"""One school's server as a browser sees it: with cookies, and never leaving its origin."""

from collections.abc import Iterable, Sequence
from typing import Any

import httpx2
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.network.failures import named_failures
from ironbrain.network.http import http_client

TIMEOUT = 30
MAX_BYTES = 15 * 1024 * 1024
BUSY = (429, 502, 503, 504)


class Browser:
    def __init__(self, origin: str) -> None:
        self.origin = httpx2.URL(origin)
        self.http = http_client(timeout=TIMEOUT, max_bytes=MAX_BYTES, headers={"Accept-Language": "de, en;q=0.5"})

    def send(self, method: str, url: str | httpx2.URL, **options: Any) -> httpx2.Response:
        """One request. No redirect is followed."""
        with named_failures(self.origin.host):
            target = self.origin.join(url)
            if (target.scheme, target.netloc) != (self.origin.scheme, self.origin.netloc):
                raise Refusal(
                    "server_refused",
                    _("%(host)s leads on to another address, at %(other)s, where Ironbrain does not follow.")
                    % {"host": self.origin.host, "other": target.host[:100]},
                    _("If that is the school's IServ, connect that. Signing in through another service does not work."),
                )
            return self.http.request(method, target, **options)

    @property
    def cookies(self) -> list[list[str]]:
        return [[each.name, each.value or "", each.domain, each.path] for each in self.http.cookies.jar]

    def restore(self, cookies: Iterable[Sequence[str]]) -> None:
        jar = httpx2.Cookies()
        for cookie in cookies:
            jar.set(*cookie)
        self.http.cookies = jar


def redirect_target(response: httpx2.Response) -> httpx2.URL | None:
    return response.next_request.url if response.next_request else None


def refusal_for(response: httpx2.Response) -> Refusal:
    """Quotes neither the address nor the body."""
    status = response.status_code
    if status in BUSY:
        return Refusal("connection_failed", _("IServ is busy or down (HTTP %s).") % status, _("Try again later."))
    if status in (403, 404):
        message = _("IServ does not have this, or does not show it to this account (HTTP %s).") % status
        return Refusal("not_found", message)
    return Refusal("server_refused", _("IServ answered with HTTP %s.") % status)
