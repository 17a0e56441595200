"""Starting the child, talking to it within a time limit, and never leaving it behind."""

from __future__ import annotations

import select
import sys

from tundish import system
from tundish.evaluator import child, protocol
from tundish.hints import Stopwatch
from tundish.system.lean import has_other_threads
from tundish.system.program import package_root
from tundish.system.signals import FATAL_SIGNALS, die_of, signal

_SPAWNED = (
    "import sys; sys.path[:0] = sys.argv[1:]; from tundish.evaluator.child import main; main()"
)
_running: set[int] = set()


class DiedError(Exception):
    """The child ended without an answer."""


class Process:
    def __init__(self, stopwatch: Stopwatch, python: str | None) -> None:
        """`python` is another interpreter to run it under."""
        self._stopwatch = stopwatch
        self.cpu_for_last_reply = self._cpu_at_last_reply = 0.0
        their_requests, self._requests = system.pipe()
        self._replies, their_replies = system.pipe()
        try:
            self._pid = _start(python, their_requests, their_replies)
        except OSError:
            self._close_pipes()
            raise
        finally:
            system.close(their_requests)
            system.close(their_replies)
        _running.add(self._pid)
        _replace_fatal_handlers(signal.SIG_DFL, _stop_children_and_die)
        system.set_blocking(self._requests, False)

    def send(self, kind: bytes, slot: int, body: bytes, until: float) -> None:
        message = memoryview(protocol.pack(kind, slot, body))
        while message:
            try:
                message = message[system.write(self._requests, message) :]
            except BlockingIOError:
                if not self._is_ready(self._requests, select.POLLOUT, until):
                    raise TimeoutError from None
            except BrokenPipeError:
                raise DiedError from None

    def has_reply(self, until: float) -> bool:
        return self._is_ready(self._replies, select.POLLIN, until)

    def receive(self, until: float) -> tuple[bytes, list[str]]:
        message = bytearray()
        while len(message) < protocol.HEADER_BYTES:
            message += self._read(until)
        kind, cpu, length = protocol.unpack_header(bytes(message[: protocol.HEADER_BYTES]))
        del message[: protocol.HEADER_BYTES]
        while len(message) < length:
            message += self._read(until)
        self.cpu_for_last_reply = cpu / 1e6 - self._cpu_at_last_reply
        self._cpu_at_last_reply = cpu / 1e6
        return kind, [output.decode() for output in message.split(protocol.BETWEEN_OUTPUTS)]

    def stop(self) -> tuple[int, float]:
        """End the child. Returns its exit code, and the CPU seconds used since its last reply."""
        try:
            system.kill(self._pid, signal.SIGKILL)
            _, status, usage = system.wait4(self._pid, 0)
        except (ProcessLookupError, ChildProcessError):
            # The program reaps children itself, so all that is known is that the child is gone.
            return -signal.SIGKILL, protocol.cpu_seconds(0)
        finally:
            self._close_pipes()
            _running.discard(self._pid)
            if not _running:
                _replace_fatal_handlers(_stop_children_and_die, signal.SIG_DFL)
        cpu = usage.ru_utime + usage.ru_stime - self._cpu_at_last_reply
        return system.waitstatus_to_exitcode(status), cpu

    def _read(self, until: float) -> bytes:
        if not self.has_reply(until):
            raise TimeoutError
        data = system.read(self._replies, 1 << 16)
        if not data:
            raise DiedError
        return data

    def _is_ready(self, descriptor: int, event: int, until: float) -> bool:
        poller = select.poll()
        poller.register(descriptor, event)
        while not poller.poll(max(until - self._stopwatch(), 0) * 1000):
            if self._stopwatch() >= until:
                return False
        return True

    def _close_pipes(self) -> None:
        system.close(self._requests)
        system.close(self._replies)


def _start(python: str | None, requests: int, replies: int) -> int:
    if python is None and not has_other_threads():
        pid = system.fork()
        if pid == 0:
            child.main(requests, replies)
        return pid
    # A fork would copy the locks of the other threads, with nobody to release them.
    path = [package_root(), *map(str, () if python else sys.path)]
    python = python or sys.executable
    return system.posix_spawn(
        python,
        [python, "-ISc", _SPAWNED, *path],
        dict(system.environ),
        file_actions=[
            (system.POSIX_SPAWN_DUP2, requests, 0),
            (system.POSIX_SPAWN_DUP2, replies, 1),
        ],
    )


def _replace_fatal_handlers(old: object, new: object) -> None:
    """Leaves alone any handler that the program has set for itself."""
    for number in FATAL_SIGNALS:
        if signal.getsignal(number) == old:
            try:
                signal.signal(number, new)  # type: ignore[arg-type]
            except ValueError:
                return  # Only the main thread may.


def _stop_children_and_die(number: int, _frame: object) -> None:
    for pid in list(_running):
        try:
            system.kill(pid, signal.SIGKILL)
            system.waitpid(pid, 0)
        except OSError:
            pass
    die_of(number)
