"""Proposing an email, from one client and from many."""

import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.peer import RECIPIENT
from tests.benchmarks.rows import at_least, at_most, median_ms, time_ms

CLIENTS = 16
BODY = "Hello Kim,\n\nThursday at ten suits me. I will bring the figures for the last quarter.\n\nRobin\n"


def run(bench):
    installation, ours = bench.ours(bench.provider())
    numbers, made = itertools.count(), set()

    def enqueue(wire):
        action = wire.call("enqueue_send_email", to=[RECIPIENT], subject=f"Meeting {next(numbers)}", body=BODY)
        assert action["status"] == "pending_freigabe", action
        made.add(action["id"])

    yield at_most("Enqueue", median_ms(lambda: enqueue(ours), runs=bench.size(200), warm_up=20), 10)

    def client(_):
        wire = installation.mcp(ours.token)
        return [time_ms(lambda: enqueue(wire)) for _ in range(bench.size(100))]

    with ThreadPoolExecutor(CLIENTS) as pool:
        started = time.perf_counter()
        samples = list(itertools.chain(*pool.map(client, range(CLIENTS))))  # One failed call fails the area.
        seconds = time.perf_counter() - started
    assert len(made) == next(numbers)
    yield at_least(f"Enqueue from {CLIENTS} clients", len(samples) / seconds, 150, "a second")
    yield at_most(f"Enqueue from {CLIENTS} clients, 99th percentile", statistics.quantiles(samples, n=100)[-1], 250)
