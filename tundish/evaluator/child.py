"""The process in which jq runs. Requests come on descriptor 0, and replies leave on 1."""

from __future__ import annotations

import gc
import posix
import resource
import sys
import time

from tundish.evaluator import protocol, wheel
from tundish.system.signals import FATAL_SIGNALS, signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def main(requests: int = 0, replies: int = 1) -> NoReturn:
    code = 1
    try:
        # A forked child shares the parent's SQLite connections. Closing one, as a collection or a
        # normal exit would, corrupts the database once the parent's transaction has spilled.
        gc.disable()
        _isolate(requests, replies)
        try:
            jq = wheel.load_jq()
        except wheel.NoJqError as error:
            _reply(protocol.REFUSED, str(error))
        else:
            _confine()
            _reply(protocol.DONE, wheel.source_of(jq))
            _serve(jq)
        code = 0
    except MemoryError:
        code = protocol.OUT_OF_MEMORY_EXIT
    finally:
        posix._exit(code)


def _isolate(requests: int, replies: int) -> None:
    """Keep only the two pipes, so that this process holds no socket or hook's output open."""
    replies = posix.dup(replies) if replies == 0 else replies
    posix.dup2(requests, 0)
    posix.dup2(replies, 1)
    posix.dup2(posix.open("/dev/null", posix.O_WRONLY), 2)
    try:
        highest = max(map(int, posix.listdir("/dev/fd")))
    except OSError:
        highest = 1024
    posix.closerange(3, highest + 1)
    # These reach the whole process group. The parent decides what they mean and ends the child,
    # whose death would otherwise be blamed on an item.
    for number in FATAL_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    # jq holds the GIL, so only a signal's default action can stop it.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _confine() -> None:
    for name in list(posix.environ):
        if name:
            posix.unsetenv(name)
    # jq loads ~/.jq unasked, and without $HOME it finds the home through passwd.
    posix.putenv("HOME", "/dev/null")
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    limit = _starting_size() + protocol.MEMORY_BYTES
    if soft == resource.RLIM_INFINITY or limit < soft:
        try:
            resource.setrlimit(resource.RLIMIT_AS, (limit, hard))
        except (ValueError, OSError):
            if sys.platform != "darwin":  # There the CPU limit has to bound memory too.
                raise


def _starting_size() -> int:
    try:
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[0]) * resource.getpagesize()
    except OSError:
        return 0


def _serve(jq: Any) -> None:
    programs = {}
    output: str | None
    with open(0, "rb") as requests:
        while header := requests.read(protocol.HEADER_BYTES):
            kind, slot, length = protocol.unpack_header(header)
            text = requests.read(length).decode()
            signal.setitimer(signal.ITIMER_PROF, protocol.CPU_SECONDS)
            try:
                if kind == protocol.COMPILE:
                    programs[slot], output = jq.compile(text), ""
                else:
                    output = next(iter(programs[slot].input_text(text)), None)
                kind = protocol.NO_OUTPUT if output is None else protocol.DONE
            except ValueError as error:
                kind, output = protocol.REFUSED, str(error)
            signal.setitimer(signal.ITIMER_PROF, 0)
            _reply(kind, output or "")


def _reply(kind: bytes, text: str) -> None:
    body = text.encode(errors="replace")
    if len(body) > protocol.MAX_REPLY_BYTES:
        kind, body = protocol.REFUSED, b"the output is larger than the limit of 64 MiB"
    message = memoryview(protocol.pack(kind, time.process_time_ns() // 1000, body))
    while message:
        message = message[posix.write(1, message) :]
