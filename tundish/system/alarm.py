"""A time limit on blocking I/O."""

from __future__ import annotations

from tundish.system.signals import signal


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
