"""Two servers with a data folder each, which share the database, Redis and the keys."""

import base64
import itertools
from concurrent.futures import ThreadPoolExecutor

from cryptography.fernet import Fernet

from tests.lab.background import eventually

LIMIT = 50
ALLOW_CONFIRM = "from ironbrain.accounts.models import Organization as O; O.objects.update(allow_mcp_confirm=True)"


def test_attachments_waiting_calls_syncs_and_limits_work_across_hosts(
    installation, make_installation, imap, imap_proxy, smtp
):
    one, other = installation, make_installation()
    keys = {"IRONBRAIN_SECRET_KEY": "s" * 50, "IRONBRAIN_SEALING_KEYS": Fernet.generate_key().decode()}
    one.environment |= keys | {"IRONBRAIN_RATE_LIMIT": str(LIMIT)}
    one.adduser()
    other.environment |= {name: one.environment[name] for name in ("DATABASE_URL", "REDIS_URL", "IRONBRAIN_RATE_LIMIT")}
    assert "another key" in other.run("serve", "--port", other.port, check=False).stderr
    other.environment |= keys

    imap.fill(300)
    one.run("shell", "--command", ALLOW_CONFIRM)
    token, reader, eager = (one.addtoken("mail:write", "outbox:confirm", name=name) for name in "abc")
    here, there = one.start().mcp(token), other.start().mcp(token)
    one.addmail(imap.address, imap.password, imap_proxy.url, smtp.url)
    eventually(
        lambda: [host.mcp(reader).call("list_emails", limit=1)["totalCount"] for host in (one, other)] == [300] * 2
    )
    assert here.call("list_emails", limit=20)["items"] == there.call("list_emails", limit=20)["items"]

    file = {"name": "a.txt", "type": "text/plain", "contentBase64": base64.b64encode(b"figures").decode()}
    first, second = (
        here.call("enqueue_send_email", to="kim@example.org", subject=subject, body="Here.", attachments=[file])["id"]
        for subject in ("First", "Second")
    )
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(here.call, "get_action", actionId=first, waitSeconds=25)
        there.call("reject_action", actionId=first)
        assert waiting.result()["status"] == "rejected"

    wires, left = itertools.cycle([one.mcp(eager), other.mcp(eager)]), []
    for wire in itertools.islice(wires, 6):
        headers, _ = wire.post({"id": 1, "method": "tools/call", "params": {"name": "whoami"}})
        left.append(int(headers["ratelimit"].split(";r=")[1].partition(";")[0]))
    steps = [before - after for before, after in itertools.pairwise(left)]
    assert steps.count(1) >= 4, left  # One step may cross into a new minute.

    one.kill()
    there.call("confirm_action", actionId=second, revision=1)
    eventually(lambda: smtp.deliveries, seconds=90)  # The dead host's last poll may swallow the task.
    [attachment] = smtp.deliveries[0].message.iter_attachments()
    assert attachment.get_payload(decode=True) == b"figures"
