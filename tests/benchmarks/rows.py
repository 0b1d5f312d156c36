"""Measuring, and holding a figure against its target."""

import statistics
import time
from dataclasses import dataclass


@dataclass
class Row:
    work: str
    ours: float
    unit: str
    peer: float | None = None
    target: str = ""
    met: bool | None = None

    def markdown(self):
        peer, ratio = "", ""
        if self.peer is not None:
            peer, ratio = f"{rounded(self.peer)} {self.unit}", f"{self.peer / self.ours:.1f}x"
        verdict = {True: "yes", False: "**no**", None: ""}[self.met]
        cells = [self.work, f"{rounded(self.ours)} {self.unit}".strip(), peer, ratio, self.target, verdict]
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | Ironbrain | Peer | Ratio | Target | Met |\n|---|--:|--:|--:|---|---|"


def rounded(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def better(work, ours, peer, times, unit="ms"):
    return Row(work, ours, unit, peer, f"{times}x", peer / ours >= times)


def at_most(work, value, limit, unit="ms"):
    return Row(work, value, unit, None, f"at most {rounded(limit)} {unit}".strip(), value <= limit)


def at_least(work, value, limit, unit):
    return Row(work, value, unit, None, f"at least {rounded(limit)} {unit}".strip(), value >= limit)


def time_ms(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def medians_ms(*works, runs=20, warm_up=2):
    """Runs the works in turn, so that a busy moment of the machine hits them alike."""
    rounds = [[time_ms(work) for work in works] for _ in range(warm_up + runs)]
    return [statistics.median(samples) for samples in zip(*rounds[warm_up:], strict=True)]


def median_ms(work, runs=20, warm_up=2):
    return medians_ms(work, runs=runs, warm_up=warm_up)[0]
