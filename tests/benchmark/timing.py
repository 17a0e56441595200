"""Timing whole processes against each other."""

import os
import random
import statistics
import subprocess
import time
from dataclasses import dataclass, field


@dataclass
class Job:
    user: object
    argv: list
    stdin: str = os.devnull  # a path
    piped: bool = False  # stdin comes through a pipe, as it does from a host
    expect: bytes = b""  # what its output must hold; if empty, it prints nothing; if None, either
    exit_code: int = 0
    before: object = None  # called ahead of each run, and not timed
    after: object = None  # likewise, behind it
    samples: list = field(default_factory=list)

    def run(self):
        if self.before:
            self.before()
        with open(self.stdin, "rb") as source, open(self.user.root / "output", "w+b") as output:
            data = source.read() if self.piped else None
            started = time.perf_counter()
            process = subprocess.Popen(
                self.argv,
                stdin=subprocess.PIPE if self.piped else source,
                stdout=output,
                stderr=output,
                env=self.user.env,
                cwd=self.user.work,
            )
            if self.piped:
                with process.stdin:
                    process.stdin.write(data)
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            printed = output.read()
        assert process.returncode == self.exit_code, (self.argv, printed)
        if self.expect is not None:
            assert self.expect in printed if self.expect else not printed, (
                self.argv,
                printed[:500],
            )
        if self.after:
            self.after()
        return usage.ru_utime + usage.ru_stime, wall

    @property
    def cpu(self):
        """The median, children included, in seconds."""
        return statistics.median(cpu for cpu, _ in self.samples)

    @property
    def wall(self):
        return statistics.median(wall for _, wall in self.samples)

    def ratio(self, other):
        """The median ratio of CPU times within a round, since a machine's speed drifts."""
        return statistics.median(a / b for (a, _), (b, _) in zip(self.samples, other.samples))


def interleave(jobs, rounds, warm_up=True):
    """Run each job once unmeasured, then all in each round, so that drift falls on them alike."""
    for job in jobs if warm_up else []:
        job.run()
    for _ in range(rounds):
        # In a fixed order, each job would always inherit the same neighbour's caches.
        for job in random.sample(jobs, len(jobs)):
            job.samples.append(job.run())


def milliseconds(seconds):
    return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def print_table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
