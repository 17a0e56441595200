"""How long this process has been running, which gaff counts against a handler."""

from __future__ import annotations

import posix
import sys
import time


def seconds() -> float:
    """Since the fork that made this process, so wrapper scripts count too."""
    if sys.platform == "darwin":
        return _on_macos()
    try:
        with open("/proc/self/stat", "rb") as file:
            started_tick = int(file.read().rpartition(b")")[2].split()[19])
    except OSError:
        return time.process_time()
    since_boot = time.clock_gettime(time.CLOCK_BOOTTIME)
    return max(since_boot - started_tick / posix.sysconf("SC_CLK_TCK"), 0.0)


def _on_macos() -> float:
    import ctypes

    # struct proc_bsdinfo (flavor 3) is 17 words long and ends with the start time.
    info = (ctypes.c_uint64 * 17)()
    size = ctypes.sizeof(info)
    if ctypes.CDLL(None).proc_pidinfo(posix.getpid(), 3, ctypes.c_uint64(0), info, size) != size:
        return time.process_time()
    return max(time.time() - float(info[15] + info[16] / 1e6), 0.0)
