"""Real upstream servers on loopback: one built with the Python SDK, and the protocol's reference server."""

import asyncio
import json
import os
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import mcp_types as types
import uvicorn
from mcp.server import Server
from starlette.responses import JSONResponse, Response

from outbox.demo.servers import HOST, free_port
from tests.lab.background import eventually
from tests.lab.environment import CHECKOUT

NODE_MODULES = CHECKOUT / "tests/mcpserver/node/node_modules"
NODE = NODE_MODULES / ".bin/node"
EVERYTHING = NODE_MODULES / "@modelcontextprotocol/server-everything/dist/index.js"
# The reference server would listen on every interface.
ONLY_LOOPBACK = (
    "data:text/javascript,import net from 'node:net'; const listen = net.Server.prototype.listen;"
    f"net.Server.prototype.listen = function (port, done) {{ return listen.call(this, +port, '{HOST}', done) }}"
)
NOTE_SCHEMA = {
    "type": "object",
    "properties": {
        "title": {"type": "string", "description": "One line", "maxLength": 40},
        "body": {"type": "string", "title": "Text of the note"},
        "priority": {"type": "integer", "minimum": 1},
        "colour": {"enum": ["red", "green"]},
        "pinned": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["title"],
}


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


class Upstream:
    """The SDK's server behind a thin layer that checks a token, notes each request, and can be made to misbehave."""

    def __init__(self, *, era="modern", json_response=False):
        self.era, self.json_response, self.port = era, json_response, free_port()
        self.url = f"http://{HOST}:{self.port}/mcp"
        self.tools, self.answers, self.page_size = {}, {}, 1000
        self.calls, self.requests, self.endings = [], [], 0
        self.required_header = None
        self.faults = {}
        """By method: a status to answer with, "hang", or "drop" to cut the link once the work is done."""
        self.documents = {}
        self.offer("add_note", "Adds a note.", NOTE_SCHEMA)
        self.offer("count_notes", "Counts the notes.", annotations={"readOnlyHint": True})

    def offer(self, name, description="", schema=None, *, answer=None, **more):
        """`answer` is a result, or a coroutine function of the request's context that gives one."""
        self.tools[name] = {
            "name": name,
            "description": description,
            "inputSchema": schema or {"type": "object"},
            **more,
        }
        self.answers[name] = answer

    def methods(self):
        return [method for method, _headers in self.requests if method]

    def start(self):
        server = Server(
            "Notes", on_list_tools=self._list_tools, on_call_tool=self._call_tool, get_tool_input_schema=self._schema
        )
        self.app = server.streamable_http_app(json_response=self.json_response)
        options = {"log_config": None, "log_level": "critical", "timeout_graceful_shutdown": 0, "interface": "asgi3"}
        self.server = uvicorn.Server(uvicorn.Config(self._serve, HOST, self.port, **options))
        self.thread = threading.Thread(target=self.server.run, daemon=True)
        self.thread.start()
        eventually(lambda: self.server.started)
        return self

    def stop(self):
        self.server.should_exit = True
        self.thread.join()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.server.should_exit = True

    def _schema(self, name):
        return self.tools.get(name, {}).get("inputSchema")

    async def _list_tools(self, context, params):
        start = int(params.cursor) if params and params.cursor else 0
        end = start + self.page_size
        page = {
            "tools": list(self.tools.values())[start:end],
            "nextCursor": str(end) if end < len(self.tools) else None,
        }
        return types.ListToolsResult.model_validate(page)

    async def _call_tool(self, context, params):
        self.calls.append((params.name, params.arguments))
        answer = self.answers[params.name] or text("Done.")
        return types.CallToolResult.model_validate(await answer(context) if callable(answer) else answer)

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body")
        method = json.loads(body).get("method") if body.startswith(b"{") else None
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        self.requests.append((method, headers))
        self.endings += scope["method"] == "DELETE"
        unread = [{"type": "http.request", "body": body}]

        async def receive_again():
            return unread.pop() if unread else await receive()

        if self.faults.get(method) == "hang":
            await asyncio.Event().wait()
        app = self._stand_in(scope["path"], method, headers) or self.app
        await app(scope, receive_again, self._dropping(send) if self.faults.get(method) == "drop" else send)

    def _stand_in(self, path, method, headers):
        if path in self.documents:
            document = self.documents[path]
            return document if isinstance(document, Response) else JSONResponse(document)
        if path != "/mcp":
            return Response(status_code=404)
        if self.required_header and self.required_header not in headers.items():
            return Response(status_code=401)
        if isinstance(self.faults.get(method), int):
            return Response(status_code=self.faults[method])
        return Response(status_code=400) if self.era == "legacy" and method == "server/discover" else None

    def _dropping(self, send):
        async def drop(message):
            if message["type"] == "http.response.body":
                for connection in self.server.server_state.connections:
                    connection.transport.abort()

        return drop


@contextmanager
def everything(port=None):
    """Yields the URL of `@modelcontextprotocol/server-everything`."""
    port = port or free_port()
    command = [NODE, "--import", ONLY_LOOPBACK, EVERYTHING, "streamableHttp"]
    environment = {"PATH": os.defpath, "PORT": str(port)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: _listens(process, port))
            yield f"http://{HOST}:{port}/mcp"
        finally:
            process.kill()


def _listens(process, port):
    assert process.poll() is None
    with suppress(OSError), socket.create_connection((HOST, port)):
        return True
    return False
