"""The 95th percentile of calls on a healthy account: as usual, during another's first sync, and while one hangs."""

import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from tests.benchmarks.bench_enqueue import BODY
from tests.benchmarks.bench_mail import index_database, moment_when
from tests.benchmarks.bench_send import allow_confirming, confirm_and_wait
from tests.benchmarks.harness import RTT_MS, Provider
from tests.benchmarks.peer import RECIPIENT
from tests.benchmarks.rows import at_least, at_most, rounded, time_ms
from tests.lab.background import eventually
from tests.lab.proxies import DelayProxy

MESSAGES, SYNCED_MEANWHILE = 200, 20_000
ROUNDS, CALLS_PER_SEND = 20, 3
STUCK_READERS, STUCK_SENDS = 6, 12
INDEXED = "SELECT coalesce(sum(total - pending), 0) FROM mailindex_folder"


def run(bench):
    installation = bench.installation()
    direct = bench.provider(MESSAGES, rtt_ms=0)
    links = [bench.enter_context(DelayProxy(port, RTT_MS)) for port in (direct.imap_port, direct.smtp_port)]
    failing = Provider(direct.imap, direct.smtp, *(link.port for link in links)).connect(installation)
    healthy = bench.provider(MESSAGES).connect(installation)
    large = bench.provider(SYNCED_MEANWHILE // (4 if bench.quick else 1), rtt_ms=0)
    token = installation.addtoken("mail:write", "outbox:confirm")
    ours = installation.start().mcp(token).initialize()
    allow_confirming(installation, ours)
    database = bench.enter_context(closing(index_database(installation)))
    eventually(lambda: database.execute(INDEXED).fetchall()[0][0] == 2 * MESSAGES)

    calls = Calls(ours, healthy)
    calls.percentiles(range(2))
    usual = calls.percentiles(range(ROUNDS))

    with hanging(installation, token, failing, links):
        yield from compare("While a provider hangs", usual, calls.percentiles(range(ROUNDS)))

    with ThreadPoolExecutor() as pool:
        moment_when(
            database, "SELECT count(*) FROM mailindex_accountindex", 3, pool.submit(large.connect, installation)
        )
    syncing = "SELECT count(*) FROM mailindex_accountindex WHERE synced_at IS NULL"
    rounds = itertools.takewhile(lambda _: database.execute(syncing).fetchall()[0][0], range(3 * ROUNDS))
    indexed, sent = database.execute(INDEXED).fetchall()[0][0], calls.sent
    yield from compare("During a first sync", usual, calls.percentiles(rounds))
    # Or the calls met no load, or were too few for a percentile.
    yield at_least("Messages indexed meanwhile", database.execute(INDEXED).fetchall()[0][0] - indexed, 2000, "")
    yield at_least("Sends timed meanwhile", calls.sent - sent, bench.size(ROUNDS // 2), "")


class Calls:
    def __init__(self, ours, account):
        self.ours, self.account, self.numbers, self.sent = ours, account, itertools.count(), 0
        self.ids = itertools.cycle(item["id"] for item in ours.call("list_emails", accountId=account)["items"])

    def enqueue(self):
        letter = {"to": [RECIPIENT], "subject": f"Meeting {next(self.numbers)}", "body": BODY}
        self.action = self.ours.call("enqueue_send_email", accountId=self.account, **letter)

    def send(self):
        confirm_and_wait(self.ours, self.action)
        self.sent += 1

    def list(self):
        assert "stale" not in self.ours.call("list_emails", accountId=self.account)

    def percentiles(self, rounds):
        quick = {
            "a trivial call": lambda: self.ours.call("whoami"),
            "a list": self.list,
            "a read": lambda: self.ours.call("get_email", emailId=next(self.ids)),
            "an enqueue": self.enqueue,
        }
        works = [*quick.items()] * CALLS_PER_SEND + [("a send", self.send)]
        samples = {name: [] for name, _ in works}
        for _ in rounds:
            for name, work in works:
                samples[name].append(time_ms(work))
        return {name: statistics.quantiles(times, n=20, method="inclusive")[-1] for name, times in samples.items()}


@contextmanager
def hanging(installation, token, account, links):
    """The servers take connections and never answer, while agents keep reading and approved mail waits to leave."""
    over, stuck = threading.Event(), Calls(installation.mcp(token), account)
    for link in links:
        link.one_way = 3600

    def read(wire):
        while not over.wait(0.5):
            with suppress(OSError):
                wire.request("tools/call", name="list_emails", arguments={"accountId": account})

    for _ in range(STUCK_SENDS):
        stuck.enqueue()
        stuck.ours.call("confirm_action", actionId=stuck.action["id"], revision=1)
    with ThreadPoolExecutor(STUCK_READERS) as pool:
        readers = [pool.submit(read, installation.mcp(token)) for _ in range(STUCK_READERS)]
        time.sleep(1)
        try:
            yield
            assert not stuck.ours.call("get_action", actionId=stuck.action["id"])["terminal"]
        finally:
            over.set()
            for link in links:
                link.one_way = RTT_MS / 2000
                link.cut()
    for reader in readers:
        reader.result()


def compare(situation, usual, now):
    for name, milliseconds in now.items():
        work = f"{situation}, 95th percentile of {name} (usually {rounded(usual[name])} ms)"
        yield at_most(work, milliseconds / usual[name], 3, "times")
