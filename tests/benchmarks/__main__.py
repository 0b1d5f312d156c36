import argparse
import importlib
import json
import os
import platform
import signal
import sys
import time
import traceback
from dataclasses import asdict
from pathlib import Path

from tests.benchmarks import peer, rows
from tests.benchmarks.harness import RTT_MS, Bench
from tests.lab.environment import CHECKOUT

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def parse_arguments():
    parser = argparse.ArgumentParser("make bench", description="Exits with 1 if an area fails or misses a target.")
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="a tenth of the data: shows only that it all runs")
    parser.add_argument("--output", type=Path, default=CHECKOUT / "build", help="the folder for the results")
    parser.add_argument("--peer", type=Path, default=peer.DEFAULT_VENV, help="the peer's virtual environment")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(AREAS):
        parser.error(f"no area {', '.join(unknown)}; there are {', '.join(AREAS)}")
    return options


def measure(area, options):
    try:
        with Bench(options.peer.absolute(), options.quick) as bench:
            yield from importlib.import_module(f"tests.benchmarks.bench_{area}").run(bench)
    except Exception:
        traceback.print_exc()
        yield rows.at_most(f"The area {area} failed", 1, 0, "errors")


def main():
    options, started = parse_arguments(), time.monotonic()
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    conditions = {
        "database": database,
        "broker": "Redis" if os.environ.get("REDIS_URL") else "SQLite",
        "peer": peer.RELEASE,
        "round trip": f"{RTT_MS} ms",
        "machine": f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}",
        "Python": platform.python_version(),
        "data": "a tenth" if options.quick else "full size",
    }
    lines = ["; ".join(f"{name}: {value}" for name, value in conditions.items()), "", rows.HEADER]
    print(*lines, sep="\n", flush=True)
    results = []
    for area in options.areas or AREAS:
        for row in measure(area, options):
            results.append({"area": area, **asdict(row)})
            lines.append(row.markdown())
            print(lines[-1], flush=True)

    options.output.mkdir(parents=True, exist_ok=True)
    stem = options.output / f"bench-{database.lower()}"
    stem.with_suffix(".md").write_text("\n".join([*lines, ""]))
    stem.with_suffix(".json").write_text(json.dumps({"conditions": conditions, "rows": results}, indent=2))
    print(f"\nWrote {stem}.md and .json after {time.monotonic() - started:.0f} s")
    return any(row["met"] is False for row in results)


signal.signal(signal.SIGTERM, signal.default_int_handler)
sys.exit(main())
