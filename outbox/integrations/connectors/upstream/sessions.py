"""One MCP session, for callers in threads. The mcp package is large, so this is imported on first use."""

import asyncio
import logging
import math
import os
import threading
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, TypeVar

import anyio
import httpx2
import mcp_types as types
from django.utils.translation import gettext as _
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from ironbrain.network.async_http import async_http_client

from .failures import Failure, Fate, check_status, http_failure, quoted
from .targets import Target

T = TypeVar("T")

OPEN_SECONDS = 20.0
LIST_SECONDS = 20.0
CALL_SECONDS = 120.0
MAX_ANSWER_BYTES = 10_000_000
MOST_TOOLS = 1000
DEFINITION_FIELDS = {"name", "title", "description", "input_schema", "output_schema", "annotations"}
# The package makes up errors with these codes when an answer is lost or unreadable.
NO_ANSWER_CODES = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR, types.INVALID_REQUEST)

# Its log quotes URLs and answers, either of which may hold a secret.
for logger in ("mcp.client", "mcp.shared", "client"):
    logging.getLogger(logger).setLevel(logging.CRITICAL)
_starting = threading.Lock()


class Session:
    """Its methods raise nothing but a Failure, and return nothing that holds the target's secrets."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.listed_at = -math.inf
        """When the tools were last compared with their pins, unless the server has since announced a change."""
        self.is_over = False
        self._http: httpx2.AsyncClient | None = None
        self._closing = asyncio.Event()
        with _starting:
            self._loop = _event_loop()
        opened: Future[Client] = Future()
        self._life = asyncio.run_coroutine_threadsafe(self._live(opened), self._loop)
        self._client = self._result(opened)
        self.protocol_version = self._client.protocol_version

    def renew(self, target: Target) -> None:
        """Goes on with a token that may have been refreshed."""
        self.target = target
        if self._http:
            self._loop.call_soon_threadsafe(self._http.headers.update, target.headers)

    def list_tools(self) -> list[dict[str, Any]]:
        tools = self._wait(self._list_tools(), LIST_SECONDS)
        return [self.target.scrubber.json(_as_json(tool, include=DEFINITION_FIELDS)) for tool in tools]

    def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            # Not `Client.call_tool`, which sends the request again in some cases.
            call = self._client.session.call_tool(name, arguments, allow_input_required=True)
            result = self._wait(call, CALL_SECONDS)
        except Failure as failure:
            # A gateway may pass on the 400 or 404 of the service behind it, once the tool has run.
            if failure.fate is Fate.SESSION_LOST and not self._has_ended():
                failure.fate = Fate.ANSWERED
            raise
        if not isinstance(result, types.CallToolResult):
            raise Failure(Fate.ANSWERED, "server_refused", _("The tool asks for more input, which nobody can give it."))
        answer: dict[str, Any] = self.target.scrubber.json(_as_json(result))
        return answer

    def close(self) -> None:
        self.is_over = True
        self._loop.call_soon_threadsafe(self._closing.set)

    def _has_ended(self) -> bool:
        """Whether the server turns away even a harmless request in this session."""
        try:
            self._wait(self._client.list_tools(), LIST_SECONDS)
        except Failure as failure:
            return failure.fate is Fate.SESSION_LOST
        return False

    async def _live(self, opened: Future[Client]) -> None:
        """One task has to both enter and leave the client."""
        try:
            with anyio.fail_after(OPEN_SECONDS) as scope:
                async with self._new_client() as client:
                    scope.deadline = math.inf
                    opened.set_result(client)
                    await self._closing.wait()
        except Exception as error:
            if not opened.done():
                opened.set_exception(error)
        finally:
            self.is_over = True

    def _new_client(self) -> Client:
        return Client(
            self._stdio() if self.target.program else self._streamable_http(),
            client_info=types.Implementation(name="Ironbrain", version="1"),
            message_handler=self._notice,
            cache=None,
            validate_tool_results=False,
        )

    @asynccontextmanager
    async def _streamable_http(self) -> AsyncIterator[Any]:
        url, hooks = self.target.url, {"response": [check_status]}
        self._http = async_http_client(max_bytes=MAX_ANSWER_BYTES, allow_http=url[:5] == "http:", event_hooks=hooks)
        self._http.headers.update(self.target.headers)
        options: dict[str, Any] = {"max_sse_event_size": None, "keep_open_on_network_error": True}
        async with self._http, streamable_http_client(url, http_client=self._http, **options) as streams:
            yield streams

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        """The program gets PATH, HOME and a few more, but none of our settings or keys."""
        assert self.target.program
        with open(os.devnull, "w") as unread:
            async with stdio_client(StdioServerParameters(**self.target.program.model_dump()), unread) as streams:
                yield streams

    async def _notice(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self.listed_at = -math.inf

    async def _list_tools(self) -> list[types.Tool]:
        tools: list[types.Tool] = []
        cursor, size = None, 0
        for _page in range(MOST_TOOLS):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            size += len(page.model_dump_json())
            if len(tools) > MOST_TOOLS or size > MAX_ANSWER_BYTES or (cursor and page.next_cursor == cursor):
                break
            if not (cursor := page.next_cursor):
                return tools
        message = _("%(host)s lists more than the limit of 1,000 tools or 10 MB, or its list never ends.")
        raise Failure(Fate.ANSWERED, "too_large", message % {"host": self.target.place})

    def _wait(self, work: Coroutine[Any, Any, T], seconds: float) -> T:
        async def bounded() -> T:
            with anyio.fail_after(seconds):
                return await work

        return self._result(asyncio.run_coroutine_threadsafe(bounded(), self._loop))

    def _result(self, future: Future[T]) -> T:
        try:
            return future.result()
        except Exception as error:
            failure = _failure(error, self.target)
        # Outside the handler, so that no traceback carries the original, which may quote a secret.
        raise failure


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="connectors", daemon=True).start()
    return loop


def _as_json(message: Any, **options: Any) -> Any:
    return message.model_dump(mode="json", by_alias=True, exclude_none=True, **options)


def _failure(error: BaseException, target: Target) -> Failure:
    place = {"host": target.place}
    match error:
        case Failure():
            return error
        case BaseExceptionGroup():
            return _failure(error.exceptions[0], target)
        case httpx2.RequestError():
            return http_failure(error, target)
        case ConnectionClosedError(__cause__=httpx2.RequestError() as cause):
            return http_failure(cause, target)
        case ConnectionClosedError():
            return Failure(Fate.UNCERTAIN, "connection_failed", _("The connection to %(host)s broke off.") % place)
        case TimeoutError():
            return Failure(Fate.TIMED_OUT, "connection_failed", _("%(host)s did not answer in time.") % place)
        case MCPError():
            fate = Fate.UNCERTAIN if error.code in NO_ANSWER_CODES else Fate.ANSWERED
            message = _("%(host)s answered with an error: %(text)s") % {**place, "text": quoted(error.message, target)}
            return Failure(fate, "server_refused", message)
        case OSError() if target.program:
            message = _("The program of %(host)s could not be started.") % place
            return Failure(Fate.NOT_RUN, "missing_config", message, _("The operator has to check its command."))
    return Failure(Fate.UNCERTAIN, "server_refused", _("%(host)s does not answer as an MCP server should.") % place)
