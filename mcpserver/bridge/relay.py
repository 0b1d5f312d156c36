import json
import logging
import threading
from typing import BinaryIO

from mcpserver.bridge.credentials import OAuthLogin, PersonalToken
from mcpserver.bridge.errors import BridgeError, no_answer
from mcpserver.bridge.offline import LISTS, OPENINGS, Offline
from mcpserver.bridge.protocol import INVALID_REQUEST, PARSE_ERROR, Json, Request, as_object
from mcpserver.bridge.settings import Settings
from mcpserver.bridge.upstream import Upstream
from mcpserver.bridge.web import Web

logger = logging.getLogger(__name__)

SIGN_IN_PATIENCE_SECONDS = 9
CHANGING_LISTS = ("tools", "prompts", "resources")


class Relay:
    """Answers each line of JSON-RPC in a thread of its own, so that a waiting call holds up no other."""

    def __init__(self, settings: Settings, output: BinaryIO) -> None:
        web = Web(settings)
        credentials = OAuthLogin(settings, web, self._recovered) if settings.uses_oauth else PersonalToken(settings)
        self._upstream = Upstream(settings, web, credentials, self._write)
        self._offline = Offline(settings)
        self._output = output
        self._writing = threading.Lock()
        self._lists_are_stale = False

    def receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return self._refuse(PARSE_ERROR, "The line is not JSON.")
        if not isinstance(message, dict):
            return self._refuse(INVALID_REQUEST, "Send one JSON-RPC object a line; batches are not supported.")
        if "id" not in message or "result" in message or "error" in message:
            return None  # The platform keeps no session, so notifications and responses mean nothing to it.
        request = Request(message["id"], str(message.get("method")), as_object(message.get("params")), line)
        if request.method == "initialize":
            return self._answer(request)  # Later requests carry the version it settles.
        return threading.Thread(target=self._answer, args=(request,)).start()

    def _answer(self, request: Request) -> None:
        try:
            reply = self._from_platform(request)
        except BridgeError as error:
            logger.warning("%s: %s", request.method, error.details["message"])
            reply = self._by_itself(request, error)
        except Exception as error:
            logger.exception("%s failed", request.method)
            reply = self._by_itself(request, no_answer(f"ironbrain-mcp failed: {error!r}."))
        if request.method == "initialize" and "result" in reply:
            self._open(reply["result"])
        self._write(reply | {"id": request.id})

    def _from_platform(self, request: Request) -> Json:
        useless_offline = request.method == "tools/call" or (
            request.method == "tools/list" and not self._offline.knows_tools
        )
        reply = self._upstream.ask(request, SIGN_IN_PATIENCE_SECONDS if useless_offline else 0)
        if request.method in OPENINGS or request.method in LISTS:
            self._offline.remember(reply.get("result", {}))
        self._recovered()
        return reply

    def _by_itself(self, request: Request, error: BridgeError) -> Json:
        self._lists_are_stale |= request.method in LISTS
        return self._offline.answer(request, error)

    def _open(self, result: Json) -> None:
        self._upstream.negotiated_version = result["protocolVersion"]
        for name in CHANGING_LISTS:
            if name in result["capabilities"]:
                result["capabilities"][name]["listChanged"] = True

    def _recovered(self) -> None:
        """Has the client fetch anew what it was given from memory. After 2025-11-25, `ttlMs: 0` does that."""
        stale, self._lists_are_stale = self._lists_are_stale, False
        if stale and self._upstream.negotiated_version:
            for name in CHANGING_LISTS:
                self._write({"method": f"notifications/{name}/list_changed"})

    def _refuse(self, code: int, message: str) -> None:
        self._write({"id": None, "error": {"code": code, "message": message}})

    def _write(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n"
        with self._writing:
            self._output.write(line)
            self._output.flush()
