"""What can stand between Ironbrain and a server: distance, and faults."""

import asyncio
import re
import time
from contextlib import suppress

from outbox.demo.servers import HOST
from tests.lab import background
from tests.lab.environment import AUTHORITY
from tests.lab.faults import Script

LITERAL = re.compile(rb"\{(\d+)(\+?)\}\r\n$")
LINE_LIMIT = 1 << 24


class Proxy:
    context = None

    def __enter__(self):
        self.writers = set()
        self.connections = 0
        self.listener = background.run(asyncio.start_server(self.accept, HOST, 0, ssl=self.context, limit=LINE_LIMIT))
        self.host, self.port = self.listener.sockets[0].getsockname()
        return self

    def __exit__(self, *_):
        background.loop().call_soon_threadsafe(self.listener.close)
        self.cut()

    @property
    def open_connections(self):
        return len(self.writers)

    def cut(self):
        """Closes every connection, as a provider does with idle ones."""

        async def cut_all():
            for writer in self.writers:
                writer.transport.abort()

        background.run(cut_all())

    async def accept(self, reader, writer):
        self.connections += 1
        self.writers.add(writer)
        try:
            with suppress(OSError, EOFError):
                await self.relay(reader, writer)
        finally:
            self.writers.discard(writer)
            writer.close()


class DelayProxy(Proxy):
    """Leads to `target`, half the round trip later in each direction."""

    def __init__(self, target, rtt_ms):
        self.target, self.one_way = target, rtt_ms / 2000

    async def relay(self, reader, writer):
        await asyncio.sleep(2 * self.one_way)  # the TCP handshake
        far_reader, far_writer = await asyncio.open_connection(HOST, self.target)
        await asyncio.gather(self.pump(reader, far_writer), self.pump(far_reader, writer))

    async def pump(self, reader, writer):
        queue = asyncio.Queue()
        delivering = asyncio.create_task(self.deliver(queue, writer))
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                queue.put_nowait((time.monotonic() + self.one_way, data))
        queue.put_nowait((time.monotonic() + self.one_way, b""))
        await delivering

    async def deliver(self, queue, writer):
        while True:
            due, data = await queue.get()
            await asyncio.sleep(due - time.monotonic())
            if not data or writer.is_closing():
                return writer.close()
            writer.write(data)


class ImapProxy(Proxy, Script):
    """Reads along with IMAP over TLS. `commands` has each command's first line, without its tag.

    A script's patterns are matched against those; a refusal is given without the tag too: "NO [OVERQUOTA] Full".
    """

    def __init__(self, target, context=None):
        super().__init__()
        self.target, self.context = target, context or AUTHORITY.server_context()
        self.commands, self.rewrites, self.round_trips = [], [], 0

    @property
    def url(self):
        return f"imaps://{HOST}:{self.port}"

    def rewrite(self, pattern, replacement):
        """Applies `re.sub` to each line from the server, as bytes. Literals pass unchanged."""
        self.rewrites.append((pattern, replacement))

    def reset_counts(self):
        self.commands.clear()
        self.round_trips = self.connections = 0

    async def relay(self, reader, writer):
        tls = AUTHORITY.client_context()
        far_reader, far_writer = await asyncio.open_connection(HOST, self.target, ssl=tls, limit=LINE_LIMIT)
        link = ImapLink(self, writer, far_writer)
        tasks = [asyncio.create_task(link.upstream(reader)), asyncio.create_task(link.downstream(far_reader))]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        far_writer.close()


class ImapLink:
    def __init__(self, proxy, client, server):
        self.proxy, self.client, self.server = proxy, client, server
        self.server_spoke_last = True
        self.doomed_tag = None

    def count_turn(self):
        self.proxy.round_trips += self.server_spoke_last
        self.server_spoke_last = False

    async def upstream(self, reader):
        while line := await reader.readline():
            self.count_turn()
            tag, _, rest = line.partition(b" ")
            command = (rest or tag).decode(errors="replace").strip()
            self.proxy.commands.append(command)
            fault = self.proxy.take_fault(command)
            if fault.callback:
                await asyncio.to_thread(fault.callback)
            if fault.drop:
                return
            if fault.drop_reply:
                self.doomed_tag = tag + b" "
            await self.forward(line, reader, refused=bool(fault.reply))
            if fault.reply:
                self.client.write(b"%s %s\r\n" % (tag, fault.reply.encode()))
                self.server_spoke_last = True

    async def forward(self, line, reader, refused):
        send = len if refused else self.server.write
        send(line)
        # A refused client sends only those literals that need no go-ahead (RFC 7888).
        while (literal := LITERAL.search(line)) and (literal[2] or not refused):
            data = await reader.readexactly(int(literal[1]))
            self.count_turn()
            line = await reader.readline()
            send(data + line)

    async def downstream(self, reader):
        while line := await reader.readline():
            if self.doomed_tag and line.startswith(self.doomed_tag):
                return
            literal = LITERAL.search(line)
            data = await reader.readexactly(int(literal[1])) if literal else b""
            for pattern, replacement in self.proxy.rewrites:
                line = re.sub(pattern, replacement, line)
            if not self.doomed_tag or line.startswith(b"+"):
                self.server_spoke_last = True
                self.client.write(line + data)
