"""Each stated limit, just past it and far past it, against a real server whose memory is capped and measured."""

import base64
import http.client
import json
import os
import re
import resource
from contextlib import closing, suppress
from pathlib import Path

from outbox.demo.servers import HOST
from tests.outbox.examples import MAIL

MB = 2**20
CAP = 1024 * MB
# For a refusal: this much, and a few copies of what the server had to read.
MOST_GROWTH, COPIES = 48 * MB, 6
MOST_CPU_SECONDS = 3


def sending(**changes):
    return "enqueue_send_email", MAIL | changes


def attaching(size):
    return sending(attachments=[{"name": "a.bin", "contentBase64": base64.b64encode(bytes(size)).decode()}])


def people(count):
    return [f"p{number}@example.org" for number in range(count)]


def past_the_limits():
    """What the refusal has to name, a tool and its arguments."""
    yield "25 MB", *attaching(25 * MB + 1)
    yield "36 MB", *attaching(28 * MB)
    yield "100", *sending(attachments=[{"name": "a", "contentBase64": ""}] * 20_000)
    yield "1 MB", "list_emails", {"query": "a" * MB}
    yield "1 MB", "list_emails", {"query": "a" * 35 * MB}
    for name in ("to", "subject", "body", "from"):
        yield "1 MB", *sending(**{name: "a " * 17 * MB})
    yield "name", *sending(attachments=[{"name": "a " * 17 * MB, "contentBase64": ""}])
    yield "1 MB", *sending(to=[[]] * 5 * MB)
    yield "1 MB", *sending(**{f"{number:0100}": 0 for number in range(200_000)})
    yield "70,000", *sending(**{f"{number}": 0 for number in range(70_000)})
    yield "250,000", *sending(to=[0] * 250_000)
    yield "64", *sending(to=json.loads("[" * 65 + "]" * 65))
    yield "64", *sending(to="[" * 500_000)
    yield "100", *sending(to=people(101))
    yield "100", *sending(to=people(40_000))
    yield "50,000 characters", *sending(to=";".join(people(40_000)))
    yield "100", "enqueue_add_appointment", {"summary": "a", "start": "2027-03-02", "attendees": people(40_000)}
    for count in (501, 50_000):
        yield "500", "enqueue_trash_email", {"emailIds": [f"m{number:x}-000000" for number in range(count)]}
    for limit in (201, 10**30):
        yield "200", "list_emails", {"limit": limit}


class Meter:
    """The peak memory and the CPU time of a server's processes, from Linux's /proc."""

    def __init__(self, installation):
        self.folders = [Path(f"/proc/{pid}") for pid in installation.processes()]
        for folder in self.folders:
            resource.prlimit(int(folder.name), resource.RLIMIT_DATA, [self.size(folder, "VmData") + CAP] * 2)

    def size(self, folder, name):
        return int(re.search(rf"{name}:\s*(\d+)", (folder / "status").read_text())[1]) * 1024

    def read(self):
        ticks = [(folder / "stat").read_text().rpartition(")")[2].split()[11:13] for folder in self.folders]
        seconds = sum(int(each) for pair in ticks for each in pair) / os.sysconf("SC_CLK_TCK")
        return sum(self.size(folder, "VmHWM") for folder in self.folders), seconds

    def excess(self, cause, size, send):
        """What is wrong with the refusal that `send` gets, if anything."""
        for folder in self.folders:
            (folder / "clear_refs").write_text("5")  # The peak starts anew.
        before, answer = self.read(), send()
        growth, seconds = (after - earlier for earlier, after in zip(before, self.read(), strict=True))
        report = f"{cause}: {size / MB:.1f} MB sent, {growth // MB} MB, {seconds:.2f} s, {answer[:300]}"
        is_named = re.search(rf'"message": ?"[^"]*{cause}', answer) and len(answer) < 5000
        return [] if is_named and growth < MOST_GROWTH + COPIES * size and seconds < MOST_CPU_SECONDS else [report]


def post(installation, token, body, **headers):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", **headers}
    with closing(http.client.HTTPConnection(HOST, installation.port, timeout=120)) as connection:
        with suppress(ConnectionError):  # The server may answer before it has read it all.
            connection.request("POST", "/api/mcp", body, headers)
        return connection.getresponse().read().decode()


def message(tool, arguments):
    params = {"name": tool, "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()


def test_each_limit_refuses_within_bounds(installation, imap, smtp, caldav):
    caldav.add_calendar("Work")
    installation.adduser()
    installation.addmail(imap.address, imap.password, imap.url, smtp.url)
    installation.addcalendar(caldav.url, caldav.user, caldav.password)
    token = installation.addtoken("mail:write", "calendar:write")
    agent = installation.start().mcp(token)
    agent.call("enqueue_send_email", **MAIL)
    meter, flaws = Meter(installation), []

    def refuse(cause, size, body, **headers):
        flaws.extend(meter.excess(cause, size, lambda: post(installation, token, body, **headers)))

    for cause, tool, arguments in past_the_limits():
        body = message(tool, arguments)
        refuse(cause, len(body), body)
    refuse("36 MB", 0, b"", **{"Content-Length": str(2**40)})
    refuse("36 MB", 36 * MB, (b" " * MB for _ in range(4096)))  # in chunks, with no length announced

    for number in range(199):
        agent.call("enqueue_send_email", **MAIL | {"subject": str(number)})
    refuse("200 pending", 0, message(*sending()))
    assert any("600 calls" in post(installation, token, message("whoami", {})) for _ in range(5000))
    assert flaws == []
