"""Time limits, on the monotonic clock."""

from __future__ import annotations

import posix
import sys
import time

from tundish.errors import DeadlineError
from tundish.values import parse_digits

NEVER = float("inf")


class Deadline:
    """When a pull must have committed, and when it must stop evaluating to get there."""

    def __init__(self, seconds: float = NEVER, spent: float = 0.0) -> None:
        self.seconds = seconds
        ends = time.monotonic() - spent + seconds
        self.commit_by = ends - min(seconds / 4, 0.1)
        # The margin pays for ending an evaluator that has grown large, and for the writes.
        self.evaluate_by = self.commit_by - min(seconds / 6, 0.25)

    @classmethod
    def from_gaff(cls, milliseconds: str) -> Deadline:
        """The deadline of a handler, whose time has been running since its process began."""
        allowed = parse_digits(milliseconds)
        return cls() if allowed is None else cls(allowed / 1000, spent=_process_age())

    def left(self) -> float:
        return self.commit_by - time.monotonic()

    def check(self, doing: str = "before the commit") -> None:
        if self.left() <= 0:
            raise DeadlineError(
                f"the deadline of {self.seconds * 1000:.0f} ms passed {doing}; nothing was consumed"
            )


def _process_age() -> float:
    """Seconds since the fork that made this process, so wrapper scripts count too."""
    if sys.platform == "darwin":
        return _process_age_on_macos()
    try:
        with open("/proc/self/stat", "rb") as file:
            started_tick = int(file.read().rpartition(b")")[2].split()[19])
    except OSError:
        return time.process_time()
    since_boot = time.clock_gettime(time.CLOCK_BOOTTIME)
    return max(since_boot - started_tick / posix.sysconf("SC_CLK_TCK"), 0.0)


def _process_age_on_macos() -> float:
    import ctypes

    # struct proc_bsdinfo (flavor 3) is 17 words long and ends with the start time.
    info = (ctypes.c_uint64 * 17)()
    size = ctypes.sizeof(info)
    if ctypes.CDLL(None).proc_pidinfo(posix.getpid(), 3, ctypes.c_uint64(0), info, size) != size:
        return time.process_time()
    return max(time.time() - float(info[15] + info[16] / 1e6), 0.0)
