"""The first sync, and then lists, reads and searches, in a mailbox of 10,000 messages and one of 100,000."""

import itertools
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.benchmarks.bench_actions import megabytes
from tests.benchmarks.harness import RTT_MS, Provider
from tests.benchmarks.peer import ACCOUNT
from tests.benchmarks.rows import Row, at_least, at_most, better, median_ms, medians_ms
from tests.lab.proxies import DelayProxy

NEWEST = 200
PEER_ROUNDS = {"runs": 3, "warm_up": 1}  # its calls take up to seconds each
ROUNDS = {"runs": 31, "warm_up": 3}
SUBJECT, WORD = "ref777", "zeppelin"  # see `fill_maildir`
SUBJECTS = "Search subjects"


@dataclass
class Mailbox:
    count: int
    provider: Provider
    ours: object
    newest_after: float
    synced_after: float
    peak: float


def run(bench):
    small = first_sync(bench, bench.size(10_000), RTT_MS)
    yield at_most(f"First sync, the newest {NEWEST} of {small.count:,}", small.newest_after, 3, "s")
    yield Row(f"First sync, all {small.count:,}", small.count / small.synced_after, "a second")
    large = first_sync(bench, bench.size(100_000), rtt_ms=0)
    yield at_most(f"First sync, the newest {NEWEST} of {large.count:,}, no delay", large.newest_after, 3, "s")
    yield at_least(f"First sync, all {large.count:,}, no delay", large.count / large.synced_after, 1000, "a second")
    yield Row(f"First sync of {small.count:,}, peak memory of all processes", small.peak, "MB")
    yield at_most("First sync, peak memory at ten times the mail", large.peak / small.peak, 1.3, "times")

    works = [our_works(mailbox) for mailbox in (small, large)]
    times = {name: medians_ms(works[0][name], works[1][name], **ROUNDS) for name in works[0]}
    for at, (mailbox, body_target) in enumerate([(small, 13), (large, 60)]):
        yield from against_peer(bench, mailbox, {name: pair[at] for name, pair in times.items()}, body_target)
    for name in ("List the newest 20", "A page in the middle", "Search a rare word"):
        yield at_most(f"{name}, at ten times the mail", times[name][1] / times[name][0], 1.3, "times")
    yield at_most("Search subjects, added by ten times the mail", times[SUBJECTS][1] - times[SUBJECTS][0], 25)
    for name in ("Read a thread", "Find a contact", "List what awaits a reply", "Search a word that all mail has"):
        yield from (
            Row(f"{name}, {box.count:,}", ms, "ms") for box, ms in zip((small, large), times[name], strict=True)
        )


def first_sync(bench, count, rtt_ms):
    """Connects an account to a running server. No agent asks meanwhile, so all the work is the worker's."""
    direct = bench.provider(messages=count, rtt_ms=0)
    distance = bench.enter_context(DelayProxy(direct.imap.port, rtt_ms))
    provider = Provider(direct.imap, direct.smtp, distance.port, direct.smtp.port)
    installation = bench.installation()
    token = installation.addtoken("mail")
    installation.start()
    with closing(index_database(installation)) as database, ThreadPoolExecutor() as pool:
        connecting = pool.submit(provider.connect, installation)
        began = moment_when(database, "SELECT count(*) FROM mailindex_accountindex", 1, connecting)
        indexed = "SELECT coalesce(sum(total - pending), 0) FROM mailindex_folder"
        newest, synced = (moment_when(database, indexed, least, connecting) - began for least in (NEWEST, count))
    peak = sum(megabytes(Path(f"/proc/{process}/status"), "VmHWM") for process in installation.processes())
    distance.one_way = RTT_MS / 2000
    return Mailbox(count, provider, installation.mcp(token).initialize(), newest, synced, peak)


def index_database(installation):
    if url := installation.environment.get("DATABASE_URL"):
        return psycopg.connect(url, autocommit=True)
    return sqlite3.connect(installation.data_dir / "index.sqlite3")


def moment_when(database, query, least, connecting):
    deadline = time.monotonic() + 900
    while database.execute(query).fetchall()[0][0] < least:
        assert time.monotonic() < deadline
        assert not (connecting.done() and connecting.exception())
        time.sleep(0.02)
    return time.monotonic()


def our_works(mailbox):
    ours, count = mailbox.ours, mailbox.count

    def listing(total=None, tool="list_emails", **arguments):
        def work():
            page = ours.call(tool, **arguments)
            assert page["items"], page
            assert not {"partial", "stale"} & page.keys(), page
            assert total is None or page["totalCount"] == total, page

        return work

    half_way = time.strftime("%Y-%m-%d", time.gmtime(time.time() - count * 300))
    middle = ours.call("list_emails", before=half_way, limit=100)
    ids = itertools.cycle(item["id"] for item in middle["items"])
    return {
        "List the newest 20": listing(count),
        "A page in the middle": listing(count, cursor=middle["nextCursor"]),
        "Read one message": lambda: ours.call("get_email", emailId=next(ids)),
        SUBJECTS: listing(with_subject(count), subjectContains=SUBJECT),
        "Search bodies": listing(count // 1000, query=WORD),
        "Search a rare word": listing(1, query=SUBJECT),
        "List folders": listing(tool="list_mailboxes"),
        "Read a thread": listing(4, "get_thread", emailId=next(ids)),
        "Find a contact": listing(tool="find_contacts", query="sender17"),
        "List what awaits a reply": listing(count // 4, awaitingReply="me"),
        "Search a word that all mail has": listing(count, query="example"),
    }


def with_subject(count):
    return sum(f"ref{number}".startswith(SUBJECT) for number in range(count))


def against_peer(bench, mailbox, ours, body_target):
    peer, count, uids = bench.peer(mailbox.provider), mailbox.count, itertools.count(1)

    def listing(total, **arguments):
        page = peer.call("list_emails_metadata", account_name=ACCOUNT, page_size=20, **arguments)
        assert page["total"] == total, page

    def read():
        assert peer.call("get_emails_content", account_name=ACCOUNT, email_ids=[str(next(uids))])["emails"]

    works = {
        "List the newest 20": (15, lambda: listing(count)),
        "Read one message": (30, read),
        SUBJECTS: (8, lambda: listing(with_subject(count), subject=SUBJECT)),
        "Search bodies": (body_target, lambda: listing(count // 1000, body=WORD)),
        "List folders": (5, lambda: peer.call("list_mailboxes", account_name=ACCOUNT)),
    }
    if refuses_to_list(peer):
        del works["List the newest 20"]
        yield Row(f"List the newest 20, {count:,} (the peer refuses)", ours["List the newest 20"], "ms")
    for name, (times, work) in works.items():
        yield better(f"{name}, {count:,}", ours[name], median_ms(work, **PEER_ROUNDS), times)


def refuses_to_list(peer):
    return peer.request("tools/call", name="list_emails_metadata", arguments={"account_name": ACCOUNT}).get("isError")
