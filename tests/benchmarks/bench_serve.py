"""What `ironbrain serve` costs, with one mail account connected. Reads Linux's /proc."""

import os
import re
import statistics
import time
from pathlib import Path

from tests.benchmarks.rows import Row, at_most, time_ms
from tests.lab.background import eventually

MESSAGES = 200


def run(bench):
    installation, ours = bench.ours(bench.provider(messages=MESSAGES))
    eventually(lambda: ours.call("list_emails", limit=1)["totalCount"] == MESSAGES)
    time.sleep(5)

    seconds, before = bench.size(60), cpu_seconds(installation)
    time.sleep(seconds)
    yield at_most("`serve`, idle", 100 * (cpu_seconds(installation) - before) / seconds, 3, "% of a core")
    yield at_most("`serve`, memory of all processes (PSS)", megabytes(installation, "Pss"), 400, "MB")
    yield Row("`serve`, shared pages counted in each process (RSS)", megabytes(installation, "Rss"), "MB")

    def restart():
        installation.stop()
        return time_ms(installation.start) / 1000

    yield at_most("`serve`, from start to ready", statistics.median(restart() for _ in range(3)), 5, "s")


def proc_files(installation, name):
    return [Path(f"/proc/{process}/{name}").read_text() for process in installation.processes()]


def cpu_seconds(installation):
    user_and_system = (stat.rpartition(")")[2].split()[11:13] for stat in proc_files(installation, "stat"))
    return sum(int(user) + int(system) for user, system in user_and_system) / os.sysconf("SC_CLK_TCK")


def megabytes(installation, field):
    return sum(megabytes_of_each(installation, field))


def megabytes_of_each(installation, field):
    sizes = re.findall(rf"^{field}: +(\d+) kB", "".join(proc_files(installation, "smaps_rollup")), re.MULTILINE)
    return [int(size) * 1024 / 1e6 for size in sizes]
