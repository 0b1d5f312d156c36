"""What the bridge answers by itself while the platform is down or the login is gone."""

import json
import logging

from mcpserver.bridge.errors import BridgeError
from mcpserver.bridge.files import read_state, write_state
from mcpserver.bridge.protocol import HANDSHAKE_VERSIONS, INTERNAL_ERROR, MODERN_VERSIONS, Json, Request
from mcpserver.bridge.settings import Settings, digest

logger = logging.getLogger(__name__)

OPENINGS = {"initialize", "server/discover"}
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}
REMEMBERED = ("instructions", "tools", "prompts", "resourceTemplates")
# Before the first answer from the platform, an agent still needs one tool through which to learn what is wrong.
WHOAMI = {
    "name": "whoami",
    "description": "Says who you act for, or why Ironbrain cannot be used yet and what to do about it.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True, "openWorldHint": False},
}


class Offline:
    def __init__(self, settings: Settings) -> None:
        self._path = settings.state_dir / f"known-{digest(settings.platform_url)}.json"
        self._known = read_state(self._path)

    @property
    def knows_tools(self) -> bool:
        return "tools" in self._known

    def remember(self, result: Json) -> None:
        known = self._known | {key: result[key] for key in REMEMBERED if key in result}
        if known != self._known:
            self._known = known
            try:
                write_state(self._path, known)
            except OSError as error:
                logger.warning("The list of tools cannot be kept for the next start: %s", error)

    def answer(self, request: Request, error: BridgeError) -> Json:
        result = self._result(request, error)
        if result is None:
            return {"error": {"code": INTERNAL_ERROR, "message": str(error), "data": {"error": error.details}}}
        if request.modern_version:
            result["resultType"] = "complete"
            if request.method != "tools/call":
                result |= {"ttlMs": 0, "cacheScope": "private"}
        return {"result": result}

    def _result(self, request: Request, error: BridgeError) -> Json | None:
        if request.method in OPENINGS:
            return self._opening(request)
        if request.method == "tools/list":
            # Whether an agent may confirm is the platform's to say, each time.
            return {"tools": [tool for tool in self._known.get("tools", [WHOAMI]) if tool["name"] != "confirm_action"]}
        if key := LISTS.get(request.method):
            return {key: self._known.get(key, [])}
        if request.method == "tools/call":
            failure = {"error": error.details}
            text = {"type": "text", "text": json.dumps(failure)}
            return {"content": [text], "structuredContent": failure, "isError": True}
        return {} if request.method == "ping" else None

    def _opening(self, request: Request) -> Json:
        from importlib.metadata import PackageNotFoundError, version

        try:
            server = {"name": "ironbrain", "version": version("ironbrain")}
        except PackageNotFoundError:
            server = {"name": "ironbrain", "version": "unknown"}
        common = {
            "capabilities": {"tools": {}, "prompts": {}, "resources": {}, "completions": {}},
            "instructions": self._known.get("instructions", "Begin with whoami."),
        }
        if request.method == "server/discover":
            meta = {"io.modelcontextprotocol/serverInfo": server}
            return {**common, "supportedVersions": list(MODERN_VERSIONS), "_meta": meta}
        asked = request.params.get("protocolVersion")
        agreed = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
        return {**common, "protocolVersion": agreed, "serverInfo": server}
