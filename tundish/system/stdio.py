"""The standard streams, as unbuffered bytes: what `write` has returned from is flushed."""

from __future__ import annotations

import posix
import sys
import time

from tundish.errors import ClosedError, InputError, OutputError
from tundish.hints import Iterator

_EBADF = 9
_READ_BYTES = 1 << 16
_GATHER_BYTES = 1 << 20
_GATHER_SECONDS = 0.005


def reserve_closed_descriptors() -> None:
    """Fill any of 0, 1 and 2 that is closed, or output could land in the next file opened."""
    for descriptor, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:
            placeholder = posix.open("/dev/null", posix.O_RDONLY)
            if placeholder != descriptor:
                posix.dup2(placeholder, descriptor)


def write(data: bytes, descriptor: int = 1) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[posix.write(descriptor, rest) :]
        except BlockingIOError:
            _is_ready(descriptor, None)
        except TimeoutError:
            raise
        except OSError as error:
            is_closed = isinstance(error, ConnectionError) or error.errno == _EBADF
            kind = ClosedError if is_closed else OutputError
            raise kind(f"cannot write to stdout: {error.strerror}") from None


def write_error(text: str) -> None:
    try:
        write(text.encode(errors="backslashreplace"), 2)
    except OutputError:
        pass  # There is nowhere left to say it.


def complain(message: object) -> None:
    write_error(f"tundish: {message}\n")


def read_pieces() -> Iterator[bytes]:
    while piece := _read():
        yield piece


def read_bursts() -> Iterator[bytes]:
    """Stdin in larger pieces, for as long as more keeps coming, so that a stream commits less."""
    while piece := _read():
        burst, size, until = [piece], len(piece), time.monotonic() + _GATHER_SECONDS
        while piece and size < _GATHER_BYTES and time.monotonic() < until and _is_ready(0, 0.001):
            piece = _read()
            burst.append(piece)
            size += len(piece)
        yield b"".join(burst)
        if not piece:
            return


def has_input() -> bool:
    """Whether stdin can be read without waiting, if only to find that it has ended."""
    return _is_ready(0, 0)


def _read() -> bytes:
    while True:
        try:
            return posix.read(0, _READ_BYTES)
        except BlockingIOError:
            _is_ready(0, None)
        except TimeoutError:
            raise
        except OSError as error:
            raise InputError(f"cannot read stdin: {error.strerror}") from None


def _is_ready(descriptor: int, seconds: float | None) -> bool:
    from select import select

    readers, writers = ([descriptor], []) if descriptor == 0 else ([], [descriptor])
    return any(select(readers, writers, [], seconds))
