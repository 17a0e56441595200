"""What each part of the benchmark is handed: the built file, scratch users, and the peer."""

import functools
import itertools
import subprocess

from support import program
from support.user import User

from benchmark.timing import print_table

SIMPLEBROKER = "8.7.2"


class Bench:
    def __init__(self, root, pythons, rounds):
        self.root, self.pythons, self.rounds = root, pythons, rounds
        wheels = [f"--python={_version(python).rpartition('.')[0]}" for python in pythons]
        self.program = program.build(root, *wheels)
        self._pretence = program.compile_pretence(root)
        self._numbers = itertools.count()

    def user(self, python=None):
        """A new user with an empty inbox, on this Python or else the benchmark's own."""
        folder = self.root / f"user{next(self._numbers)}"
        user = User(folder, self.program, self._pretence, python or self.pythons[0])
        del user.env["PRETEND_CLOCK"]
        user.configure()
        return user

    def print_for_each_python(self, heading, measure):
        """A table with a column for each Python. `measure(user)` gives one, by its rows' names."""
        columns = [measure(self.user(python)) for python in self.pythons]
        rows = [[work, *(column[work] for column in columns)] for work in columns[0]]
        print_table([heading, *(f"Python {_version(python)}" for python in self.pythons)], rows)

    @functools.cached_property
    def simplebroker(self):
        """The programs of an environment that has it, on the benchmark's own Python."""
        venv = self.root / "simplebroker"
        subprocess.run([self.pythons[0], "-m", "venv", "--without-pip", venv], check=True)
        install = ["--python", venv / "bin/python", "install", f"simplebroker=={SIMPLEBROKER}"]
        subprocess.run([self.pythons[0], "-m", "pip", "-qq", *install], check=True)
        return venv / "bin"


def _version(python):
    return subprocess.check_output([python, "--version"], text=True).split()[1]
