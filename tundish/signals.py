"""Signals, without the import of `enum` that the public module brings."""

from __future__ import annotations

import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    try:
        import _signal as signal
    except ImportError:
        import signal

__all__ = ["FATAL_SIGNALS", "Alarm", "die_of", "set_up_for_a_command", "signal"]

FATAL_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def set_up_for_a_command() -> None:
    # Dying at once is always safe: what was not committed did not happen.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # If the parent ignores SIGCHLD, the evaluator's cause of death would be thrown away.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def die_of(number: int) -> None:
    signal.signal(number, signal.SIG_DFL)
    posix.kill(posix.getpid(), number)


class Alarm:
    """Raises TimeoutError in a block that takes too long. For the main thread only.

    It bounds I/O on descriptors that others share, which must not be made non-blocking.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = max(seconds, 0.001)

    def __enter__(self) -> None:
        signal.signal(signal.SIGALRM, self._ring)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        # It repeats, in case the first one comes just before a system call begins.
        signal.setitimer(signal.ITIMER_REAL, self._seconds, 0.05)

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _ring(self, *_: object) -> None:
        self.__exit__()
        raise TimeoutError
