"""The process in which jq runs. Requests come on descriptor 0, and replies leave on 1."""

from __future__ import annotations

import gc
import resource
import sys
import time

from tundish import system
from tundish.evaluator import protocol, wheel
from tundish.hints import Any
from tundish.system.signals import FATAL_SIGNALS, signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_TIME_ZONE_VARIABLES = (b"TZ", b"TZDIR")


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
            _reply(protocol.REFUSED, [str(error)])
        else:
            _clear_environment()
            memory = _MemoryLimit()
            _reply(protocol.DONE, [wheel.source_of(jq), sys.executable])
            _serve(jq, memory)
        code = 0
    except MemoryError:
        code = protocol.OUT_OF_MEMORY_EXIT
    finally:
        system.exit_now(code)


def _isolate(requests: int, replies: int) -> None:
    """Keep only the two pipes, so that this process holds no socket or hook's output open."""
    replies = system.dup(replies) if replies == 0 else replies
    system.dup2(requests, 0)
    system.dup2(replies, 1)
    system.dup2(system.open("/dev/null", system.O_WRONLY), 2)
    try:
        highest = max(map(int, system.listdir("/dev/fd")))
    except OSError:
        highest = 1024
    system.closerange(3, highest + 1)
    # These reach the whole process group. The parent decides what they mean and ends the child,
    # whose death would otherwise be blamed on an item.
    for number in FATAL_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    # jq holds the GIL, so only a signal's default action can stop it.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _clear_environment() -> None:
    for name in list(system.environ):
        if name and name not in _TIME_ZONE_VARIABLES:
            system.unsetenv(name)
    # jq loads ~/.jq unasked, and without $HOME it finds the home through passwd.
    system.putenv("HOME", "/dev/null")


class _MemoryLimit:
    """An allowance on top of the starting size, within any limit that the user has set."""

    def __init__(self) -> None:
        self._soft, self._hard = resource.getrlimit(resource.RLIMIT_AS)
        try:
            with open("/proc/self/statm", "rb") as file:
                self._start = int(file.read().split()[0]) * resource.getpagesize()
        except OSError:
            self._start = 0
        self.allow(protocol.memory_gib(0))

    def allow(self, gib: int) -> None:
        limit = self._start + (gib << 30)
        if self._soft != resource.RLIM_INFINITY:
            limit = min(limit, self._soft)
        try:
            resource.setrlimit(resource.RLIMIT_AS, (limit, self._hard))
        except (ValueError, OSError):
            if sys.platform != "darwin":  # There the CPU limit has to bound memory too.
                raise


def _serve(jq: Any, memory: _MemoryLimit) -> None:
    programs = {}
    outputs: list[str]
    with open(0, "rb") as requests:
        while header := requests.read(protocol.HEADER_BYTES):
            kind, slot, length = protocol.unpack_header(header)
            text = requests.read(length).decode()
            memory.allow(protocol.memory_gib(length))
            is_batch = kind == protocol.RUN_BATCH
            seconds = protocol.BATCH_CPU_SECONDS if is_batch else protocol.cpu_seconds(length)
            signal.setitimer(signal.ITIMER_PROF, seconds)
            try:
                if kind == protocol.COMPILE:
                    programs[slot], outputs = jq.compile(text), []
                else:
                    outputs = list(map(_output, programs[slot].input_text(text)))
                kind = protocol.DONE
            except ValueError as error:
                kind, outputs = protocol.REFUSED, [str(error)]
            signal.setitimer(signal.ITIMER_PROF, 0)
            _reply(kind, outputs)


def _output(result: str | list[str] | dict[str, str] | None) -> str:
    if result is None:
        return protocol.NOTHING
    if isinstance(result, list):
        return protocol.VALUE + "\n".join(result)
    if isinstance(result, str):
        return protocol.VALUE + result
    return protocol.FAILURE + result["error"]


def _reply(kind: bytes, outputs: list[str]) -> None:
    body = protocol.BETWEEN_OUTPUTS.join([output.encode("utf-8", "replace") for output in outputs])
    if len(body) > protocol.MAX_REPLY_BYTES:
        kind, body = protocol.REFUSED, b"the output is larger than the limit of 64 MiB"
    message = memoryview(protocol.pack(kind, time.process_time_ns() // 1000, body))
    while message:
        message = message[system.write(1, message) :]
