"""Measure the built file as whole processes, and print the tables of docs/performance.md."""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path

from support import program
from support.user import PYTHON, User

from benchmark import flow, server, startup
from tundish import home

PARTS = {
    "floor": startup.against_the_floor,
    "simplebroker": startup.against_simplebroker,
    "scale": startup.at_scale,
    "stream": flow.stream,
    "waiter": flow.waiter,
    "race": flow.race,
    "postgresql": server.postgresql,
}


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
        built = program.build(root, *(f"--python={_version(p)}" for p in options.python))
        pretence = program.compile_pretence(root)

        def make_user(**choices):
            user = User(root / f"user{next(numbers)}", built, pretence, **choices)
            del user.env["PRETEND_CLOCK"]
            return user

        for part in options.parts or PARTS:
            PARTS[part](make_user, options)


def _version(python):
    ask = [python, "-c", "import sys; print(*sys.version_info[:2], sep='.')"]
    return subprocess.check_output(ask, text=True).strip()


main()
