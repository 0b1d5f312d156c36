"""What went wrong with a request, and above all whether the server may have acted on it."""

from enum import Enum, auto

import httpx2
from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from ironbrain.network.failures import connection_refusal
from outbox import invisible

from .targets import Target

LONGEST_MESSAGE = 1000


class Fate(Enum):
    UNCERTAIN = auto()
    TIMED_OUT = auto()
    NOT_RUN = auto()
    SESSION_LOST = auto()
    """Not run, and a new session may do better."""
    UNAUTHORIZED = auto()
    """Not run, and another token may do better."""
    ANSWERED = auto()
    """The server itself says that it failed."""


class Failure(Refusal):
    def __init__(self, fate: Fate, code: str, message: object, hint: object = "") -> None:
        super().__init__(code, message, hint)
        self.fate = fate

    @property
    def may_have_run(self) -> bool:
        return self.fate in (Fate.UNCERTAIN, Fate.TIMED_OUT)


class BadStatus(httpx2.RequestError):
    """The mcp package hides the status of an answer, but passes this on as the cause of its own error."""

    def __init__(self, response: httpx2.Response) -> None:
        super().__init__(f"HTTP {response.status_code}", request=response.request)
        self.status = response.status_code
        self.had_session = "mcp-session-id" in response.request.headers


async def check_status(response: httpx2.Response) -> None:
    status, request = response.status_code, response.request
    if request.method != "POST" or status < 400:
        return
    # Older servers refuse this probe in every way, and the package then falls back to the handshake.
    if request.headers.get("mcp-method") == "server/discover" and status != 401:
        return
    # Here the newer protocol sends its errors as JSON-RPC, which says more than the status.
    if status in (400, 404) and "mcp-method" in request.headers and "json" in response.headers.get("content-type", ""):
        return
    raise BadStatus(response)


def http_failure(error: httpx2.RequestError, target: Target) -> Failure:
    if isinstance(error, BadStatus):
        return _status_failure(error, target.place)
    refusal = connection_refusal(error, target.place)
    # A GET that cannot connect was resuming the answer to a request that did arrive.
    unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout) and error.request.method == "POST"
    return Failure(Fate.NOT_RUN if unsent else Fate.UNCERTAIN, refusal.code, refusal.message, refusal.hint)


def quoted(text: str, target: Target) -> str:
    return invisible.strip(target.scrubber.text(text)[:LONGEST_MESSAGE])


def _status_failure(error: BadStatus, place: str) -> Failure:
    values = {"host": place, "status": error.status}
    answered = _("%(host)s answered HTTP %(status)s.") % values
    if error.status == 401:
        message = _("%(host)s does not accept the login.") % values
        return Failure(Fate.UNAUTHORIZED, "auth_failed", message, _("Its owner can renew it on the connector's page."))
    if error.status == 403:
        return Failure(Fate.NOT_RUN, "server_refused", answered, _("The login may lack a permission."))
    if error.status == 429:
        return Failure(Fate.NOT_RUN, "connection_failed", answered, _("It gets too many requests."))
    if error.status >= 500:
        return Failure(Fate.UNCERTAIN, "connection_failed", answered, _("Try again in a moment."))
    # The protocol says 404 for a session that has ended; many servers say 400.
    if error.status in (400, 404) and error.had_session:
        return Failure(Fate.SESSION_LOST, "server_refused", answered)
    return Failure(Fate.NOT_RUN, "server_refused", answered, _("Check that this is its Streamable HTTP address."))
