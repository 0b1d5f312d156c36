"""One request's way to the platform and back."""

import json
from collections.abc import Callable
from concurrent.futures import wait

import httpx2

from mcpserver.bridge.background import in_background
from mcpserver.bridge.credentials import OAuthLogin, PersonalToken
from mcpserver.bridge.errors import BridgeError, auth_failed, connection_failed, no_answer
from mcpserver.bridge.offline import OPENINGS
from mcpserver.bridge.protocol import Json, Request, as_object
from mcpserver.bridge.settings import Settings
from mcpserver.bridge.web import Web, json_object

OPENING_SECONDS = 3
# Silence for this long, then a failed health check, ends a call within 15 seconds. A busy platform gets longer.
SILENCE_SECONDS = 10
HEALTH_CHECK_SECONDS = 3
CALL_TIMEOUT = httpx2.Timeout(180, connect=4)


class Upstream:
    def __init__(
        self, settings: Settings, web: Web, credentials: OAuthLogin | PersonalToken, emit: Callable[[Json], None]
    ) -> None:
        self._settings = settings
        self._web = web
        self._credentials = credentials
        self._emit = emit
        self.negotiated_version: str | None = None

    def ask(self, request: Request, sign_in_patience: float) -> Json:
        reply = in_background(lambda: self._authorized(request, sign_in_patience))
        opening = request.method in OPENINGS
        seconds = OPENING_SECONDS if opening else SILENCE_SECONDS + request.asked_wait
        while not wait([reply], seconds).done:
            if (opening or not self._is_healthy()) and not reply.done():
                raise no_answer(f"Ironbrain at {self._settings.platform_url} does not answer.")
            seconds = SILENCE_SECONDS
        return reply.result()

    def _is_healthy(self) -> bool:
        check = in_background(lambda: self._web.request("GET", f"{self._settings.platform_url}/healthz"))
        try:
            return check.result(HEALTH_CHECK_SECONDS).is_success
        except (TimeoutError, BridgeError):
            return False

    def _authorized(self, request: Request, patience: float) -> Json:
        token = ""
        # A third try is for a token that another bridge replaced while it was on its way.
        for _ in range(3):
            token = self._credentials.token(rejected=token, insist=request.method == "tools/call", patience=patience)
            if (reply := self._post(request, token)) is not None:
                return reply
        raise auth_failed("Ironbrain refuses this login.", "Ask the person to run `ironbrain-mcp login`.")

    def _post(self, request: Request, token: str) -> Json | None:
        headers = request.headers(self.negotiated_version) | {"Authorization": f"Bearer {token}"}
        url = self._settings.mcp_url
        with self._web.stream("POST", url, content=request.body, headers=headers, timeout=CALL_TIMEOUT) as response:
            if response.headers.get("Content-Type", "").startswith("text/event-stream"):
                return self._last_event(response)
            response.read()
        return None if response.status_code == 401 else _reply(response)

    def _last_event(self, response: httpx2.Response) -> Json:
        for event in httpx2.EventSource(response):
            message = as_object(json.loads(event.data or "{}"))
            if "method" in message:
                self._emit(message)
            elif message:
                return message
        raise no_answer("Ironbrain's answer broke off.")


def _reply(response: httpx2.Response) -> Json:
    body = json_object(response)
    if "jsonrpc" in body:
        return body
    if "code" in (error := as_object(body.get("error"))):
        raise BridgeError(error["code"], error.get("message", ""), error.get("hint", ""))
    message = f"{response.url} answered HTTP {response.status_code}, not MCP."
    if response.status_code == 413:
        raise BridgeError("too_large", message, "Send less, or ask the person to raise the proxy's limit on bodies.")
    raise no_answer(message) if response.is_server_error else connection_failed(message)
