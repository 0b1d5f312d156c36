"""A light MCP client on one kept HTTP connection."""

import json
import socket
import time
from urllib.parse import urlsplit

VERSION = "2025-11-25"
IDLE_SECONDS = 4  # Servers close an idle connection, some after only 5 s.


class Wire:
    """Writes HTTP by hand, because a client library would cost as much as the calls that the benchmarks time."""

    def __init__(self, url, token=None):
        self.url, self.token = urlsplit(url), token
        self.headers = {
            "Host": self.url.netloc,
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": VERSION,
        }
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.stream = None
        self.last_id = 0

    def close(self):
        if self.stream:
            self.stream.close()
        self.stream = None

    def post(self, message):
        """Returns the response's headers and body."""
        if self.stream and time.monotonic() - self.last_use > IDLE_SECONDS:
            self.close()
        if not self.stream:
            with socket.create_connection((self.url.hostname, self.url.port), timeout=120) as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.stream = connection.makefile("rwb")
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        head = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        self.stream.write(f"POST {self.url.path} HTTP/1.1\r\n{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        self.stream.flush()
        if not self.stream.readline():
            raise ConnectionResetError("The server closed the connection.")
        fields = (line.decode().partition(":") for line in iter(lambda: self.stream.readline().strip(), b""))
        headers = {name.lower(): value.strip() for name, _, value in fields}
        self.last_use = time.monotonic()
        return headers, self.read_body(headers)

    def read_body(self, headers):
        if "transfer-encoding" not in headers:
            return self.stream.read(int(headers.get("content-length", 0)))
        chunks = []
        while size := int(self.stream.readline(), 16):
            chunks.append(self.stream.read(size + 2)[:-2])
        self.stream.readline()
        return b"".join(chunks)

    def request(self, method, **params):
        self.last_id += 1
        headers, body = self.post({"id": self.last_id, "method": method, "params": params})
        if session := headers.get("mcp-session-id"):
            self.headers["Mcp-Session-Id"] = session
        if headers["content-type"].startswith("text/event-stream"):
            body = body.rpartition(b"\ndata: ")[2]
        answer = json.loads(body)
        assert "result" in answer, answer
        return answer["result"]

    def initialize(self):
        client = {"name": "lab", "version": "1"}
        self.request("initialize", protocolVersion=VERSION, capabilities={}, clientInfo=client)
        self.post({"method": "notifications/initialized"})
        return self

    def call(self, tool, /, **arguments):
        """Returns the tool's structured result, and fails if the tool does."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result.get("structuredContent", result)
