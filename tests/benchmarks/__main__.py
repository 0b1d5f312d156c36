import argparse
import importlib
import json
import os
import platform
import secrets
import signal
import sys
import time
import traceback
from dataclasses import asdict
from pathlib import Path

from tests.benchmarks import peer, rows
from tests.benchmarks.harness import DATABASE, RTT_MS, Bench, first_installation
from tests.lab.environment import CHECKOUT

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def parse_arguments():
    parser = argparse.ArgumentParser("make bench", description="Exits with 1 if an area fails or misses a target.")
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="a tenth of the data: shows only that it all runs")
    parser.add_argument("--whole", action="store_true", help="catalog: back up, export and erase at full size too")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="of the data (default: a new one)")
    parser.add_argument("--output", type=Path, default=CHECKOUT / "build", help="the folder for the results")
    parser.add_argument("--peer", type=Path, default=peer.DEFAULT_VENV, help="the peer's virtual environment")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(AREAS):
        parser.error(f"no area {', '.join(unknown)}; there are {', '.join(AREAS)}")
    return options


def measure(area, options, template):
    try:
        with Bench(options, template) as bench:
            yield from importlib.import_module(f"tests.benchmarks.bench_{area}").run(bench)
    except Exception:
        traceback.print_exc()
        yield rows.at_most(f"The area {area} failed", 1, 0, "errors")


def main():
    options = parse_arguments()
    options.output.mkdir(parents=True, exist_ok=True)
    conditions = {
        "database": DATABASE,
        "broker": "Redis" if os.environ.get("REDIS_URL") else "SQLite",
        "peer": peer.RELEASE,
        "round trip": f"{RTT_MS} ms",
        "machine": f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}",
        "Python": platform.python_version(),
        "data": "a tenth" if options.quick else "full size",
        "seed": options.seed,
    }
    lines = ["; ".join(f"{name}: {value}" for name, value in conditions.items()), "", rows.HEADER]
    print(*lines, sep="\n", flush=True)
    results, seconds, stem = [], {}, options.output / f"bench-{DATABASE.lower()}"
    with first_installation() as template:
        for area in options.areas or AREAS:
            started = time.monotonic()
            for row in measure(area, options, template):
                results.append({"area": area, **asdict(row)})
                lines.append(row.markdown())
                print(lines[-1], flush=True)
            seconds[area] = round(time.monotonic() - started)
            # After each area, so that a run which is cut short keeps what it has measured.
            stem.with_suffix(".md").write_text("\n".join([*lines, ""]))
            stem.with_suffix(".json").write_text(json.dumps({"conditions": conditions, "rows": results}, indent=2))

    print(f"\nWrote {stem}.md and .json. Seconds by area:", ", ".join(f"{a} {s}" for a, s in seconds.items()))
    return any(row["met"] is False for row in results)


signal.signal(signal.SIGTERM, signal.default_int_handler)
sys.exit(main())
