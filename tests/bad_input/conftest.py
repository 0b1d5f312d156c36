import socket
from urllib.parse import urlsplit

import dns.resolver
import pytest
from django.core.signals import request_finished, request_started
from django.db import close_old_connections

from outbox.demo.servers import HOST


class Fence:
    """Once closed, only the test's own servers resolve, so no generated host, address or port is dialled."""

    def __init__(self):
        self.ports, self.is_closed, self.lookup = set(), False, socket.getaddrinfo

    def close(self, *urls):
        """Those that were reached so far stay within it, as do these."""
        self.ports |= {urlsplit(url).port for url in urls}
        self.is_closed = True

    def getaddrinfo(self, host, port, *arguments, **options):
        if host not in (HOST, "localhost") or (self.is_closed and port not in self.ports):
            str(host).encode("idna")  # The real one refuses what is no name in this way.
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        self.ports.add(port)
        return self.lookup(HOST, port, *arguments, **options)

    def resolve(self, *_, **__):
        raise dns.resolver.NXDOMAIN


@pytest.fixture(autouse=True)
def fence(monkeypatch, settings):
    fence = Fence()
    fence.ports.add(urlsplit(settings.REDIS_URL).port if settings.REDIS_URL else 0)
    monkeypatch.setattr(socket, "getaddrinfo", fence.getaddrinfo)
    monkeypatch.setattr(dns.resolver, "resolve", fence.resolve)
    return fence


@pytest.fixture(autouse=True)
def unhindered(monkeypatch, settings):
    settings.RATE_LIMIT = 10**9
    monkeypatch.setattr("outbox.reports._wait", lambda action, seconds: None)


@pytest.fixture
def application():
    """The WSGI application, within the test's transaction."""
    from ironbrain.wsgi import application

    def within_the_transaction(environ, start_response):
        for signal in (request_started, request_finished):
            signal.disconnect(close_old_connections)
        return application(environ, start_response)

    yield within_the_transaction
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)
