"""A stand-in for the internet: names lead to servers on loopback, or nowhere. No real resolver is asked."""

import socket
import ssl
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import dns.rdata
import dns.resolver
import pytest

from tests.lab.environment import AUTHORITY

LOOPBACK = "127.0.0.1"


def server_context(*names, authority=AUTHORITY.ca, **options):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(*names, **options).configure_cert(context)
    return context


@dataclass
class Request:
    method: str
    path: str
    query: dict
    form: dict
    headers: Message


class WebServer(ThreadingHTTPServer):
    """`routes` maps a path to (status, headers, body), or to a function of the request that gives them.

    A body that is not bytes is sent piece by piece.
    """

    def __init__(self, context=None, address=LOOPBACK):
        super().__init__((address, 0), Handler)
        self.context, self.routes, self.requests, self.port = context, {}, [], self.server_address[1]
        self.url = f"{'https' if context else 'http'}://{address}:{self.port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_bind(self):
        self.socket.bind(self.server_address)  # The parent would look its own name up.
        self.server_address = self.socket.getsockname()

    def finish_request(self, request, client_address):
        with self.context.wrap_socket(request, server_side=True) if self.context else request as connection:
            super().finish_request(connection, client_address)

    def handle_error(self, request, client_address):
        """Clients that hang up are what these tests are about."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), dict(parse_qsl(sent)), self.headers)
        self.server.requests.append(request)
        route = self.server.routes.get(url.path, (404, {}, b""))
        status, headers, body = route(request) if callable(route) else route
        self.send_response(status)
        for name, value in (headers | ({"Content-Length": len(body)} if isinstance(body, bytes) else {})).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [body] if isinstance(body, bytes) else body:
            self.wfile.write(piece)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Outside:
    def __init__(self, stack):
        self.stack, self.hosts, self.records, self.asked = stack, {}, {}, []
        self.numeric_lookup = socket.getaddrinfo

    def lead(self, host, port, *targets):
        """A target is a port on 127.0.0.1, or a loopback address and a port."""
        self.hosts[host, port] = [target if isinstance(target, tuple) else (LOOPBACK, target) for target in targets]

    def web(self, *names, address=LOOPBACK, secure=True):
        server = self.stack.enter_context(WebServer(server_context(address, *names) if secure else None, address))
        for name in names:
            self.lead(name, 443 if secure else 80, (address, server.port))
        return server

    def publish(self, name, kind, *texts):
        self.records[f"{name}.", kind] = [dns.rdata.from_text("IN", kind, text) for text in texts]

    def getaddrinfo(self, host, port, *args, **options):
        if host == "localhost" or str(host).startswith("127.0.0."):
            return self.numeric_lookup(host.replace("localhost", LOOPBACK), port, *args, **options)
        self.asked.append(host)
        if (host, port) not in self.hosts:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", target) for target in self.hosts[host, port]]

    def resolve(self, name, kind, **_options):
        self.asked.append(name)
        if (name, kind) not in self.records:
            raise dns.resolver.NXDOMAIN
        return self.records[name, kind]


@pytest.fixture(autouse=True)
def outside(stack, monkeypatch):
    outside = Outside(stack)
    monkeypatch.setattr(socket, "getaddrinfo", outside.getaddrinfo)
    monkeypatch.setattr(dns.resolver, "resolve", outside.resolve)
    return outside
