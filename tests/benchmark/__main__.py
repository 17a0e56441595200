"""Measure the built file as whole processes, and print the tables of docs/performance.md."""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path

from support import program
from support.user import PYTHON, User

from benchmark import flow, server, startup
from benchmark.timing import print_table
from tundish.system import home

# Each takes a new user, and gives a column of figures for that user's Python.
TABLES = {
    "floor": ("Commands, as multiples of F", startup.against_the_floor),
    "scale": ("A million items, as multiples of 10,000", startup.at_scale),
    "stream": ("`publish --each`, as multiples of `executemany`", flow.stream),
    "waiter": ("A waiting pull", flow.waiter),
    "race": ("16 racing publishers, as whole processes", flow.race),
    "postgresql": ("On PostgreSQL, as multiples of F", server.against_the_floor),
}
PARTS = [*TABLES, "throughput"]


def main():
    parser = argparse.ArgumentParser(prog="benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {' '.join(PARTS)} (default: all)")
    parser.add_argument("--python", action="append", default=[PYTHON], help="another to run on")
    parser.add_argument("--rounds", type=int, default=200)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {' '.join(unknown)}")
    with tempfile.TemporaryDirectory(prefix="tundish-benchmark-") as name:
        root, numbers = Path(name), itertools.count()
        home.find = lambda: name
        wheels = [f"--python={_version(python).rpartition('.')[0]}" for python in options.python]
        built = program.build(root, *wheels)
        options.embedded = program.build(root / "embedded", "--embed", *wheels)
        pretence = program.compile_pretence(root)

        def make_user(python):
            user = User(root / f"user{next(numbers)}", built, pretence, python)
            del user.env["PRETEND_CLOCK"]
            return user

        options.make_user = make_user
        for part in options.parts or PARTS:
            if part == "throughput":
                server.print_throughput()
                continue
            title, measure = TABLES[part]
            columns = [measure(make_user(python), options) for python in options.python]
            rows = [[work, *(column[work] for column in columns)] for work in columns[0]]
            print_table(title, ["", *map(_version, options.python)], rows)


def _version(python):
    return subprocess.check_output([python, "--version"], text=True).split()[1]


main()
