import argparse
import logging
import os
import signal
import subprocess
import sys
import time
from random import Random

import django

from tests.chaos.world import World
from tests.lab.environment import OUTSIDE

SET_UPS = ("sqlite", "postgres")


def main():
    parser = argparse.ArgumentParser("make chaos", description="Exits with 1 if it finds a flaw.")
    parser.add_argument("--actions", type=int, default=2000)
    parser.add_argument("--blows", type=int, default=24, help="how often processes are killed or stores restarted")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=SET_UPS)
    options, started = parser.parse_args(), time.monotonic()
    if not options.only:
        command = [sys.executable, "-m", "tests.chaos", *sys.argv[1:], "--only"]
        return max(subprocess.call([*command, set_up], env=OUTSIDE) for set_up in SET_UPS)

    with World(options.only == "postgres") as world:
        world.installation.adduser()
        os.environ.update(world.installation.environment)
        django.setup()
        logging.disable()  # The servers in this process would report each cut.
        from tests.chaos.run import run

        flaws, statuses = run(world, options.actions, options.blows, Random(options.seed))
        django.db.connections.close_all()
    print(f"{options.only}: {options.actions} actions, seed {options.seed}, {time.monotonic() - started:.0f} s")
    for title, counts in (
        ("Faults", world.faults),
        ("Ends", statuses),
        ("Flaws", {n: len(f) for n, f in flaws.items()}),
    ):
        print(f"  {title}: " + ", ".join(f"{name} {count}" for name, count in sorted(counts.items())))
    for name, found in flaws.items():
        print(*(f"  {name}: {flaw}\n" for flaw in found), sep="", end="")
    return any(flaws.values())


signal.signal(signal.SIGTERM, signal.default_int_handler)
sys.exit(main())
