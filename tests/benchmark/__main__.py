"""Measure the built file, and print the tables of docs/performance.md."""

import argparse
import tempfile
import time
from pathlib import Path

from support.user import PYTHON

from benchmark import (
    branches,
    collisions,
    scale,
    server,
    server_waiters,
    server_workers,
    startup,
    streams,
    waiters,
    workers,
)
from benchmark.bench import Bench
from tundish.system import home

# Each is given the Bench, and prints its own tables.
PARTS = {
    "startup": startup.measure,
    "scale": scale.measure,
    "agents": branches.agents,
    "crowd": branches.crowd,
    "streams": streams.publishing,
    "filters": streams.filtering,
    "waiters": waiters.measure,
    "workers": workers.measure,
    "race": workers.race,
    "git": collisions.measure,
    "postgresql": server.measure,
    "postgresql-workers": server_workers.measure,
    "postgresql-waiters": server_waiters.measure,
}


def main():
    parser = argparse.ArgumentParser(prog="benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {' '.join(PARTS)} (default: all)")
    parser.add_argument("--python", action="append", default=[PYTHON], help="another to start on")
    parser.add_argument("--rounds", type=int, default=45, help="of each short command")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {' '.join(unknown)}")
    with tempfile.TemporaryDirectory(prefix="tundish-benchmark-") as root:
        home.find = lambda: root
        bench = Bench(Path(root), options.python, options.rounds)
        for part in options.parts or PARTS:
            started = time.monotonic()
            PARTS[part](bench)
            print(f"\n<!-- {part}: {time.monotonic() - started:.0f} s -->")


main()
