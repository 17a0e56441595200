"""Running a command as if nothing stood between it and its caller, while reading its output."""

from __future__ import annotations

import errno
import os
import selectors
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from tundish.errors import OutputError
from tundish.system import stdio
from tundish.system.signals import FATAL_SIGNALS

_PASSED_ON = (*FATAL_SIGNALS, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)
_FROM_THE_KERNEL = 0x80  # Linux's SI_KERNEL
_READ_BYTES = 1 << 16
_LARGEST_PIPE = 1 << 20
_LOOK_SECONDS = 0.2

Capture = Callable[[bytes], None]


def run(argv: Sequence[bytes], capture: Capture) -> int:
    """Its exit code, or minus its signal. Signals stay blocked, so that the result can be sent."""
    signals = {number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN}
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        process = subprocess.Popen(
            argv,
            stdout=subprocess.PIPE,
            # Where the two go to one place, one pipe keeps their order.
            stderr=subprocess.STDOUT if os.path.sameopenfile(1, 2) else subprocess.PIPE,
            close_fds=False,  # make hands its job server down in this way.
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, blocked),
        )
    except OSError as error:
        complaint = f"cannot run {argv[0].decode(errors='replace')}: {error.strerror}"
        stdio.complain(complaint)
        capture(complaint.encode())
        return 127 if error.errno == errno.ENOENT else 126
    threading.Thread(target=_pass_on, args=(signals, process), daemon=True).start()
    with process:
        pipes = {1: process.stdout, 2: process.stderr}
        _relay([_Stream(pipe, to, capture) for to, pipe in pipes.items() if pipe], process)
    return process.returncode


def _pass_on(signals: set[signal.Signals], process: subprocess.Popen[bytes]) -> None:
    while True:
        if not hasattr(signal, "sigwaitinfo"):  # macOS
            process.send_signal(signal.sigwait(signals))
            continue
        info = signal.sigwaitinfo(signals)
        # The terminal has sent its Ctrl-C to the command too, and a second would mean "hurry".
        if info.si_code != _FROM_THE_KERNEL or info.si_signo not in (signal.SIGINT, signal.SIGQUIT):
            process.send_signal(info.si_signo)


class _Stream:
    def __init__(self, pipe: IO[bytes], to: int, capture: Capture) -> None:
        self.pipe, self.to, self._capture = pipe, to, capture
        self._unfinished = b""
        self._has_failed = False

    def copy(self) -> bool:
        """Pass on what has come, and say whether there may be more."""
        chunk = os.read(self.pipe.fileno(), _READ_BYTES)
        # In whole lines, so that the other stream does not break into one.
        self._unfinished += chunk
        end = self._unfinished.rfind(b"\n") + 1
        self.flush(None if len(self._unfinished) - end > _READ_BYTES else end)
        try:
            stdio.write(chunk, self.to)
        except OutputError as error:
            if isinstance(error.__context__, ConnectionError):
                return False  # The command is to find its pipe broken, as it would have.
            if not self._has_failed:
                stdio.complain(error)
            self._has_failed = True
        return bool(chunk)

    def flush(self, end: int | None = None) -> None:
        lines = self._unfinished[:end]
        self._unfinished = self._unfinished[len(lines) :]
        self._capture(lines)


def _relay(streams: list[_Stream], process: subprocess.Popen[bytes]) -> None:
    """Until the command has ended and what it wrote is out, whatever it leaves running."""
    pipes = selectors.PollSelector()
    for stream in streams:
        pipes.register(stream.pipe, selectors.EVENT_READ, stream)
    last_reads = _LARGEST_PIPE // _READ_BYTES
    while pipes.get_map() and last_reads:
        has_ended = process.poll() is not None
        ready = pipes.select(_LOOK_SECONDS)
        for key, _ in ready:
            if not key.data.copy():
                pipes.unregister(key.fileobj)
                key.data.pipe.close()
        if has_ended:
            last_reads = last_reads - 1 if ready else 0
    for stream in streams:
        stream.flush()
        if not stream.pipe.closed:
            # A server that the command started would die of a broken pipe.
            with suppress(OSError):
                os.posix_spawn(
                    "/bin/cat",
                    ["cat"],
                    {},
                    file_actions=[
                        (os.POSIX_SPAWN_DUP2, stream.pipe.fileno(), 0),
                        (os.POSIX_SPAWN_DUP2, stream.to, 1),
                        (os.POSIX_SPAWN_CLOSE, 2),
                    ],
                    setsigmask=(),
                )
