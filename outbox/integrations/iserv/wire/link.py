"""A signed-in connection to a school, shared by threads. It renews its session by itself."""

import json
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import httpx2
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.scrubbing import KEY_LIKE

from . import login
from .browser import BUSY, Browser, redirect_target, refusal_for

MOST_RENEWALS = MOST_RETRIES = 2
MOST_REDIRECTS = 5
LONGEST_WAIT = 3


class Witness(Protocol):
    """Is told when a write may have happened, and when it certainly has not."""

    def point_of_no_return(self) -> None: ...

    def checkpoint(self) -> None: ...


class Link:
    def __init__(self, origin: str, username: str, password: str) -> None:
        self.browser, self.username, self._password = Browser(origin), username, password
        self.matrix: dict[str, str] = {}
        self.lock = threading.RLock()
        self.renewals = 0
        self.refused = ""
        """Why the login failed. It is not tried again."""

    def get(self, path: str, **options: Any) -> httpx2.Response:
        """The answer after redirects, whatever its status."""
        target: str | httpx2.URL = path
        for _hop in range(MOST_REDIRECTS):
            response = self._signed_in(partial(self.read, target, **options))
            following = redirect_target(response)
            if following is None:
                return response
            if following.path.rstrip("/") == login.DASHBOARD.rstrip("/") and path != login.DASHBOARD:
                raise Refusal("not_found", _("IServ does not have this page: it leads back to the dashboard."))
            target, options["params"] = following, None
        raise Refusal("server_refused", _("IServ redirects too many times."))

    def post(self, path: str, witness: Witness | None = None, **options: Any) -> httpx2.Response:
        """Is sent again only after an answer that says that it did not run."""
        return self._signed_in(partial(self.write, "POST", path, witness, **options))

    def read(self, url: str | httpx2.URL, **options: Any) -> httpx2.Response:
        """A GET, repeated if the server is busy for a moment or has closed a kept connection."""
        for retry in range(MOST_RETRIES):
            try:
                response = self.browser.send("GET", url, **options)
            except Refusal as refusal:
                if not isinstance(refusal.__cause__, httpx2.RemoteProtocolError | httpx2.ReadError):
                    raise
                continue
            asked = response.headers.get("Retry-After", "")
            wait = int(asked) if asked.isdecimal() else 0.25 * (retry + 1)
            if response.status_code not in BUSY or wait > LONGEST_WAIT:
                return response
            time.sleep(wait)
        return self.browser.send("GET", url, **options)

    def write(self, method: str, url: str, witness: Witness | None, **options: Any) -> httpx2.Response:
        if witness is None:
            return self.browser.send(method, url, **options)
        witness.point_of_no_return()
        try:
            response = self.browser.send(method, url, **options)
        except Refusal as refusal:
            if isinstance(refusal.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                witness.checkpoint()
            raise
        if response.is_client_error or login.asks_to_log_in(response):
            witness.checkpoint()
        return response

    def _signed_in(self, send: Callable[[], httpx2.Response]) -> httpx2.Response:
        for renewals_left in range(MOST_RENEWALS, -1, -1):
            seen = self.renewals
            response = send()
            if not login.asks_to_log_in(response):
                return response
            if renewals_left:
                self._renew(seen)
        raise Refusal("server_refused", _("IServ does not accept the session for this, though the login works."))

    def _renew(self, seen: int) -> None:
        """Of the threads that saw the same session expire, one logs in."""
        with self.lock:
            if self.refused:
                raise login.LoginRefused(self.refused)
            if self.renewals != seen:
                return
            try:
                login.log_in(self.browser, self.username, self._password)
            except login.LoginRefused as refusal:
                self.refused = refusal.message
                raise
            self.renewals += 1

    @property
    def session(self) -> str:
        return json.dumps({"cookies": self.browser.cookies, "matrix": self.matrix})

    def resume(self, session: str) -> None:
        stored = json.loads(session)
        self.browser.restore(stored["cookies"])
        self.matrix = stored["matrix"]

    @property
    def secrets(self) -> list[str]:
        # Not a short cookie of another name: a language or time zone would be masked wherever it stands.
        jar = self.browser.cookies
        cookies = [value for name, value, *_rest in jar if name.startswith("IServ") or KEY_LIKE.fullmatch(value)]
        return [self._password, self.matrix.get("access_token", ""), *cookies]


def checked(response: httpx2.Response) -> httpx2.Response:
    if not response.is_success:
        raise refusal_for(response)
    return response
