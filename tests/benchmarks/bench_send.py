"""Sending and filing in Sent. Our clock runs from the approval until the agent hears of the success."""

import statistics

import httpx2

from tests.benchmarks.bench_enqueue import BODY
from tests.benchmarks.peer import ACCOUNT, RECIPIENT
from tests.benchmarks.rows import Row, better, median_ms, time_ms

WARM_UP, RUNS = 1, 15


def run(bench):
    provider = bench.provider(messages=200)
    installation, ours = bench.ours(provider, "mail:write", "outbox:confirm")
    allow_confirming(installation, ours)

    def send(number):
        action = ours.call("enqueue_send_email", to=[RECIPIENT], subject=f"Meeting {number}", body=BODY)
        milliseconds = time_ms(lambda: confirm_and_wait(ours, action))
        assert len(provider.smtp.deliveries) == filed(provider) == number + 1
        return milliseconds

    first, *consecutive = map(send, range(WARM_UP + RUNS))

    peer = bench.peer(provider)
    arguments = {"account_name": ACCOUNT, "recipients": [RECIPIENT], "subject": "Meeting", "body": BODY}
    peer_ms = median_ms(lambda: peer.call("send_email", **arguments), RUNS, WARM_UP)
    assert len(provider.smtp.deliveries) == filed(provider) == 2 * (WARM_UP + RUNS)

    yield better("Send and file in Sent", statistics.median(consecutive), peer_ms, times=2)
    yield Row("The first send, with no connection open", first, "ms", peer_ms)


def allow_confirming(installation, wire):
    """The benchmark has no person. A confirming token reaches the same decision as the button does."""
    url = f"{installation.url}/api/organizations/{wire.call('whoami')['organization']['id']}/mcp-confirm"
    headers = {"Authorization": f"Bearer {installation.addtoken('admin', name='Admin')}"}
    httpx2.put(url, json={"allowMcpConfirm": True}, headers=headers, trust_env=False).raise_for_status()


def confirm_and_wait(wire, action):
    wire.call("confirm_action", actionId=action["id"], revision=action["revision"])
    while not action["terminal"]:
        action = wire.call("get_action", actionId=action["id"], waitSeconds=25)
    assert action["status"] == "succeeded", action


def filed(provider):
    return len(list(provider.imap.maildir.glob(".Gesendet/[cn][ue][rw]/*")))
