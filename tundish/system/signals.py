"""Signals, without the import of `enum` that the public module brings."""

from __future__ import annotations

import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal

else:
    try:
        import _signal as signal
    except Exception:
        import signal

__all__ = ["FATAL_SIGNALS", "die_of", "set_up_for_a_command", "signal"]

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
