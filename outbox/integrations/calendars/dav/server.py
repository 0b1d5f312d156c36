from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import lru_cache
from http import HTTPStatus
from http.cookiejar import CookieJar, DefaultCookiePolicy
from uuid import UUID

import httpx2
from django.conf import settings
from django.utils.translation import gettext as _

from ironbrain.accounts.problems import report_problem
from ironbrain.accounts.providers.tokens import access_token
from ironbrain.catalog.errors import Refusal
from ironbrain.network.failures import named_failures
from ironbrain.network.http import http_client

from ..models import CalendarAccount

TIMEOUT, MAX_BYTES, MAX_REDIRECTS = 20, 20_000_000, 5
# These spread an account over hosts that only discovery names, such as p12-caldav.icloud.com.
PROVIDER_DOMAINS = (".icloud.com", ".fastmail.com", ".yahoo.com")


class Unanswered(Refusal):
    """The server is out of reach or out of order. A later try may work."""


@lru_cache(maxsize=64)
def kept_client(account_id: UUID, *, allow_http: bool = False) -> httpx2.Client:
    """Keeps its connections open. Without cookies: a session would outlive a changed login."""
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    return http_client(timeout=TIMEOUT, max_bytes=MAX_BYTES, allow_http=allow_http, cookies=no_cookies)


def may_hold_login(given: httpx2.URL, other: httpx2.URL) -> bool:
    """The address that the person gave, a host below it, or another host of a provider known to use several."""
    domains = (f".{given.host}", *(domain for domain in PROVIDER_DOMAINS if f".{given.host}".endswith(domain)))
    is_related = other.host == given.host or other.host.endswith(domains)
    return other.scheme == "https" and is_related and other.port == given.port and not other.userinfo


@contextmanager
def reaching(host: str) -> Iterator[None]:
    try:
        with named_failures(host):
            yield
    except Refusal as refusal:
        if refusal.code != "connection_failed":
            raise
        raise Unanswered(refusal.code, refusal.message, refusal.hint) from refusal.__cause__


def refusal_for(response: httpx2.Response) -> Refusal:
    """Never quotes the body or the path, which may hold a secret."""
    status = response.status_code
    facts = {"host": response.url.host, "status": f"{status} {httpx2.codes.get_reason_phrase(status)}".strip()}
    message = _("%(host)s answered %(status)s.") % facts
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.LOCKED) or 500 <= status <= 504:
        return Unanswered("connection_failed", message, _("Try again in a moment."))
    return Refusal("server_refused", message, _("Check that the calendar still exists, and that you may use it."))


def repair_hint(account: CalendarAccount) -> str:
    return _("Its owner can repair it at %(url)s.") % {
        "url": f"{settings.PUBLIC_URL}/connections/calendar/{account.id}"
    }


@contextmanager
def noting_failed_login(account: CalendarAccount) -> Iterator[None]:
    """Providers lock an account after a few wrong passwords, so one is not tried again."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code == "auth_failed":
            report_problem(account, refusal.message)
        raise


class Bearer(httpx2.Auth):
    def __init__(self, token: str) -> None:
        self.token = token

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        request.headers["Authorization"] = f"Bearer {self.token}"
        yield request


class Server:
    """An account's CalDAV server. The login goes nowhere else, whatever a redirect or an href says."""

    def __init__(self, account: CalendarAccount) -> None:
        if account.problem:
            raise Refusal("auth_failed", account.problem, repair_hint(account))
        self.account, self.url = account, httpx2.URL(account.url)
        self._auth: httpx2.Auth = (
            Bearer(access_token(account.oauth)) if account.oauth else httpx2.BasicAuth(account.username, account.secret)
        )

    def send(self, method: str, url: str, body: bytes = b"", headers: dict[str, str] | None = None) -> httpx2.Response:
        with reaching(self.url.host):
            target = httpx2.URL(url)
            for _hop in range(MAX_REDIRECTS):
                response = self._logged_in(method, target, body, headers or {})
                if not response.has_redirect_location or (method in ("PUT", "DELETE") and response.status_code == 303):
                    return response
                target = target.join(response.headers["Location"])
            raise httpx2.TooManyRedirects("")

    def _logged_in(self, method: str, url: httpx2.URL, body: bytes, headers: dict[str, str]) -> httpx2.Response:
        if not may_hold_login(self.url, url):
            facts = {"host": self.url.netloc.decode(), "other": f"{url.scheme}://{url.netloc.decode()}"}
            message = _("%(host)s refers to %(other)s, to which your login is not sent.") % facts
            raise Refusal(
                "untrusted_server", message, _("If you trust that server, connect with its https:// address.")
            )
        for _attempt in range(2):
            response = kept_client(self.account.id).request(method, url, content=body, headers=headers, auth=self._auth)
            if response.status_code != HTTPStatus.UNAUTHORIZED:
                return response
            if not self._try_another_way(response):
                break
        message = _("%(host)s did not accept the login.") % {"host": url.host}
        raise Refusal(
            "auth_failed", message, _("Check the user name and password. Many providers need an app password.")
        )

    def _try_another_way(self, response: httpx2.Response) -> bool:
        if self.account.oauth and isinstance(self._auth, Bearer):
            self._auth = Bearer(access_token(self.account.oauth, rejected=self._auth.token))
            return True
        # Baïkal asks for Digest unless it is told otherwise.
        if (
            isinstance(self._auth, httpx2.BasicAuth)
            and "digest" in response.headers.get("WWW-Authenticate", "").lower()
        ):
            self._auth = httpx2.DigestAuth(self.account.username, self.account.secret)
            return True
        return False
