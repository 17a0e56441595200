"""Running one of the user's programs for a bounded time, and never leaving it behind."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from tundish.system.signals import FATAL_SIGNALS, die_of

_READ_BYTES = 1 << 16
_COMPLAINT_BYTES = 4096


def stream(
    command: Sequence[str], seconds: float, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> Generator[bytes, None, None]:
    """The program's output, as it comes. Closing the generator ends the program.

    Raises as `subprocess.run(check=True, timeout=seconds)` does. For the main thread only.
    """
    until, complaint = time.monotonic() + seconds, b""
    with _file_of(stdin) as file, _running(command, file, env) as process:
        assert process.stdout and process.stderr
        pipes = selectors.PollSelector()
        pipes.register(process.stdout, selectors.EVENT_READ)
        pipes.register(process.stderr, selectors.EVENT_READ)
        while pipes.get_map():
            if time.monotonic() >= until:
                raise subprocess.TimeoutExpired(command, seconds)
            for pipe, _ in pipes.select(until - time.monotonic()):
                if not (chunk := os.read(pipe.fd, _READ_BYTES)):
                    pipes.unregister(pipe.fileobj)
                elif pipe.fileobj is process.stdout:
                    yield chunk
                else:
                    complaint = (complaint + chunk)[:_COMPLAINT_BYTES]
        if code := process.wait(until - time.monotonic()):
            raise subprocess.CalledProcessError(code, command, stderr=complaint)


@contextmanager
def _file_of(data: bytes) -> Iterator[IO[bytes]]:
    """Unlike a pipe, it has a size and never makes its writer wait."""
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


@contextmanager
def _running(
    command: Sequence[str], stdin: IO[bytes], env: Mapping[str, str] | None
) -> Iterator[subprocess.Popen[bytes]]:
    process: subprocess.Popen[bytes] | None = None
    caught: list[int] = []

    def end_both(number: int, _: object = None) -> None:
        caught.append(number)
        if process:
            process.kill()
            with suppress(ChildProcessError):
                os.waitpid(process.pid, 0)
            die_of(number)

    fatal = [number for number in FATAL_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, end_both)
    try:
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=stdin, stdout=pipe, stderr=pipe, env=env) as process:
            if caught:  # while it was being started
                end_both(caught[0])
            try:
                yield process
            finally:
                process.kill()
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            die_of(caught[0])
