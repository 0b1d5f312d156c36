"""The official Python client, for tests that also drive Chromium and so cannot run an event loop themselves."""

from contextlib import contextmanager
from functools import partial
from queue import Queue

from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.oauth import BrowserAuth

ERAS = ["legacy", "auto"]


class Blocking:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __getattr__(self, method):
        return lambda *args, **kwargs: self.portal.call(partial(getattr(self.client, method), *args, **kwargs))


@contextmanager
def connected(server, **options):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Blocking(portal, client)


def whoami_by_oauth(url, consent):
    """Knows nothing but the URL. `consent` is given the address that the client opens."""
    opened = Queue()

    async def open_url(address):
        opened.put(address)

    async def whoami():
        async with Client(url, auth=BrowserAuth("Official client", open_url=open_url)) as client:
            return (await client.call_tool("whoami")).structured_content

    with start_blocking_portal() as portal:
        call = portal.start_task_soon(whoami)
        call.add_done_callback(lambda _: opened.put(None))
        consent(opened.get(timeout=60) or call.result())
        return call.result(60)
