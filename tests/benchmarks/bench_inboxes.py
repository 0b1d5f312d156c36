"""From a message's arrival to its run. The model is a scripted server that answers at once."""

import statistics
import time

from tests.benchmarks.bench_send import allow_confirming, confirm_and_wait
from tests.benchmarks.bench_serve import cpu_seconds, megabytes
from tests.benchmarks.peer import RECIPIENT
from tests.benchmarks.rows import Row, at_most, time_ms
from tests.lab.background import eventually
from tests.outbox.integrations.inboxes.servers import Model, Receiver

SCOPES = ("mail:write", "outbox:confirm", "inbox/inboxes:write", "inbox/agents:write", "inbox/webhooks:write")
SINGLE, BURST, SENDS = 7, 1000, 5


def run(bench):
    provider, model, receiver = bench.provider(), bench.enter_context(Model()), bench.enter_context(Receiver())
    installation, ours = bench.ours(provider, *SCOPES, "inbox/runs")
    allow_confirming(installation, ours)
    inbox_id = create(ours, "inboxes_create", name="All", mailbox="INBOX")["inboxId"]
    agent = {"name": "Clerk", "prompt": "triage", "model": "scripted", "baseUrl": model.url, "maxRunsPerDay": 10_000}
    create(ours, "agents_create", inboxIds=[inbox_id], **agent)
    create(ours, "webhooks_create", url=receiver.url, events=["run.succeeded"])

    _first, *delays = (until_asked(provider, model) for _ in range(1 + SINGLE))
    yield at_most("From a message's arrival until its run asks the model", statistics.median(delays), 2000)
    yield Row("The slowest of those", max(delays), "ms")
    yield from idle(bench, installation)
    yield from burst(bench.size(BURST), provider, model, receiver, ours)


def create(ours, tool, **arguments):
    action = ours.call(tool, **arguments)
    confirm_and_wait(ours, action)
    return ours.call("get_action", actionId=action["id"])["result"]


def message(name):
    header = f"From: {RECIPIENT}\r\nSubject: No. {name}\r\nMessage-ID: <{name}@example.org>\r\n"
    return f"{header}\r\nDoes Thursday suit you?\r\n".encode()


def until_asked(provider, model):
    count = len(model.requests)
    with provider.imap.client() as client:
        start = time.perf_counter()
        client.append("INBOX", message(f"single-{count}"))
    eventually(lambda: len(model.requests) > count, seconds=120)
    time.sleep(1)
    return (model.requests[count].at - start) * 1000


def idle(bench, installation):
    seconds, before = bench.size(60), cpu_seconds(installation)
    time.sleep(seconds)
    busy = 100 * (cpu_seconds(installation) - before) / seconds
    yield at_most("`serve` with an inbox, a built-in agent and a webhook, idle", busy, 3, "% of a core")
    yield at_most("The same, memory of all processes (PSS)", megabytes(installation, "Pss"), 400, "MB")


def burst(count, provider, model, receiver, ours):
    def send():
        action = ours.call("enqueue_send_email", to=[RECIPIENT], subject=f"At {time.time()}", body="Yes.")
        return time_ms(lambda: confirm_and_wait(ours, action))

    quiet = statistics.median(send() for _ in range(SENDS))
    before, messages = len(model.requests), [message(number) for number in range(count)]
    with provider.imap.client() as client:
        client.multiappend("INBOX", messages)
    start = time.perf_counter()
    eventually(lambda: len(model.requests) > before, seconds=120)
    during = [send() for _ in range(SENDS)]
    assert len(model.requests) < before + count or count < BURST, "The runs ended before the sends did."
    eventually(lambda: len(receiver.requests) >= before + count, seconds=1200)
    seconds = time.perf_counter() - start
    time.sleep(2)

    runs = all_runs(ours)
    assert {run["status"] for run in runs} == {"succeeded"}
    assert len({run["emailId"] for run in runs}) == len(runs) == len(model.requests) == len(receiver.requests)
    made = len(runs) - before
    yield Row(f"Runs for {count:,} messages at once", made, "", None, f"exactly {count:,}", made == count)
    yield Row("Until all have ended and their webhooks have arrived", seconds, "s")
    yield at_most(f"An approved send meanwhile, the slowest of {SENDS}", max(during), 2000)
    yield Row("An approved send before, with nothing else to do", quiet, "ms")


def all_runs(ours):
    pages = [ours.call("runs_list", limit=200)]
    while cursor := pages[-1]["nextCursor"]:
        pages.append(ours.call("runs_list", limit=200, cursor=cursor))
    return [run for page in pages for run in page["items"]]
