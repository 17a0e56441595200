"""What time limits run on in the tests, so that a busy machine changes no result."""

import os

from support import hazards
from tundish.deadline import Deadline


class Stopwatch:
    """Stands still, but for a `tick` at each reading and what the test adds to `now`."""

    def __init__(self, tick=0.0):
        self.now, self.tick = 0.0, tick

    def __call__(self):
        self.now += self.tick
        return self.now


class JqStopwatch:
    """Runs only while jq does: it shows the CPU seconds of the children that start after it."""

    def __init__(self):
        self._elders = set(hazards.children_of(os.getpid()))
        self._start = self._latest = self._cpu_seconds()

    def __call__(self):
        self._latest = max(self._latest, self._cpu_seconds())  # A child's end rounds it anew.
        return self._latest - self._start

    def _cpu_seconds(self):
        living, ended = set(hazards.children_of(os.getpid())) - self._elders, os.times()
        return sum(map(hazards.cpu_seconds, living)) + ended.children_user + ended.children_system


def short_of_time():
    """Leaves jq enough to start and to give an item its fair share, and less than an item's limit.

    The commit is never late.
    """
    deadline = Deadline(stopwatch=JqStopwatch())
    deadline.evaluate_by = 0.3
    return deadline
