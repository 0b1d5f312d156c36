"""The sign-in in the person's browser, answered on a loopback address (RFC 8252)."""

import html
import secrets
import socket
import socketserver
import threading
from collections.abc import Callable
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from string import Template
from urllib.parse import parse_qsl, urlsplit

from mcpserver.bridge.errors import BridgeError, auth_failed


class Listener(socketserver.ThreadingTCPServer):
    """Takes the one answer that carries the right state, and shows the person how the sign-in ended."""

    daemon_threads = True

    def __init__(self, redirect_uri: str) -> None:
        uri = urlsplit(redirect_uri)
        host = uri.hostname or ""
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, uri.port or 0), _Callback)
        except OSError:  # The port is taken, and on loopback the platform accepts any other.
            super().__init__((host, 0), _Callback)
        netloc = f"[{host}]" if ":" in host else host
        self.redirect_uri = uri._replace(netloc=f"{netloc}:{self.server_address[1]}").geturl()
        self.unanswered = threading.Lock()
        self.outcome: Future[None] = Future()

    def wait(self, *, state: str, finish: Callable[[dict[str, str]], None], platform_url: str, seconds: float) -> None:
        self.state, self.finish, self.platform_url = state, finish, platform_url
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        try:
            self.outcome.result(seconds)
        except TimeoutError:
            raise auth_failed("The sign-in was not finished in time.") from None
        finally:
            self.shutdown()


class _Callback(BaseHTTPRequestHandler):
    server: Listener
    timeout = 10

    def do_GET(self) -> None:
        answer = dict(parse_qsl(urlsplit(self.path).query))
        expected = secrets.compare_digest(answer.get("state", "").encode(), self.server.state.encode())
        if not (expected and self.server.unanswered.acquire(blocking=False)):
            self._show(400, "This link is out of date", "Start the sign-in again from your MCP client.")
            return
        try:
            self.server.finish(answer)
        except BridgeError as error:
            self._show(400, "Not connected", f"{error.details['message']} Your MCP client can ask again.")
            self.server.outcome.set_exception(error)
        else:
            self._show(200, "You are connected", "You can close this tab and return to your MCP client.")
            self.server.outcome.set_result(None)

    def log_message(self, format: str, *args: object) -> None:
        """The request line holds the authorization code."""

    def _show(self, status: int, title: str, text: str) -> None:
        nonce = secrets.token_urlsafe()
        values = {"title": title, "text": text, "platform": self.server.platform_url, "nonce": nonce}
        page = Template(files(__package__).joinpath("result.html").read_text("utf-8")).substitute(
            {name: html.escape(value) for name, value in values.items()}, outcome="good" if status == 200 else "bad"
        )
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page.encode())))
        self.send_header("Content-Security-Policy", f"default-src 'none'; style-src 'nonce-{nonce}'")
        self.send_header("Referrer-Policy", "no-referrer")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(page.encode())
