"""Waking the processes that wait for a queue, through a FIFO each in a folder that they share.

A waiter's FIFO is named by a random token, and has a hard link `<token>.<hash>` for each of its
queues, so one listing tells a writer whom to ring. A ring is only a hint: any of this may fail,
and a waiter trusts silence for a short time only.
"""

from __future__ import annotations

import stat

from tundish import system
from tundish.hints import Callable, Collection, Sequence

_PRIME = 2**64 - 59
_LOOKS_WITHOUT_A_BELL = 10  # in the time that a waiter with a bell looks once


def ring(folder: str, queues: Collection[str | None]) -> None:
    """Wake those who wait for any of these queues. None among them wakes all."""
    _visit(folder, {"" if queue is None else _hash(queue) for queue in queues}, b"!")


class Bell:
    def __init__(self, folder: str, stopwatch: Callable[[], float]) -> None:
        self._folder = folder
        self._stopwatch = stopwatch
        self._descriptor: int | None = None
        self._queues: set[str] = set()
        self._names: list[str] = []
        self._trusted_until = 0.0

    def listen(self, queues: Sequence[str], trust_seconds: float) -> None:
        """Forget earlier rings, and hear those from now on."""
        if set(queues) != self._queues or not self._is_up():
            self._queues = set(queues)
            self._hang()
        if self._descriptor is None:
            trust_seconds /= _LOOKS_WITHOUT_A_BELL
        else:
            _quietly(system.read, self._descriptor, 1 << 16)
        self._trusted_until = self._stopwatch() + trust_seconds

    def wait(self, seconds: float) -> bool:
        """Whether it has rung since `listen`, or has been silent for too long to be trusted."""
        import select

        trusted_for = self._trusted_until - self._stopwatch()
        poll = select.poll()
        if self._descriptor is not None:
            poll.register(self._descriptor, select.POLLIN)
        has_rung = bool(poll.poll(max(min(seconds, trusted_for), 0) * 1000))
        return has_rung or self._stopwatch() >= self._trusted_until

    def take_down(self) -> None:
        if self._names:
            _remove(self._folder, self._names)
        self.disown()

    def disown(self) -> None:
        if self._descriptor is not None:
            system.close(self._descriptor)
        self._descriptor, self._names = None, []

    def _is_up(self) -> bool:
        if self._descriptor is None:
            return False
        return system.fstat(self._descriptor).st_nlink == len(self._names)

    def _hang(self) -> None:
        self.take_down()
        _visit(self._folder, {""}, b"")
        token = system.urandom(8).hex()
        self._names = [token, *{f"{token}.{_hash(queue)}" for queue in self._queues}]
        fifo = f"{self._folder}/{token}"
        _quietly(system.mkdir, self._folder, 0o700)
        try:
            system.mkfifo(fifo, 0o600)
            # Open for writing too, it does not read as ended whenever a ringer leaves.
            self._descriptor = system.open(fifo, system.O_RDWR | system.O_NONBLOCK)
            for name in self._names[1:]:
                system.link(fifo, f"{self._folder}/{name}")
        except OSError:
            self.take_down()


def _hash(queue: str) -> str:
    return f"{int.from_bytes(queue.encode(), 'big') % _PRIME:x}"


def _visit(folder: str, hashes: set[str], message: bytes) -> None:
    """Write to the FIFOs that have these hashes, and remove those whose waiter has died."""
    try:
        names = system.listdir(folder)
    except OSError:
        return
    for name in names:
        token, _, queue_hash = name.partition(".")
        if queue_hash in hashes and not _is_heard(f"{folder}/{name}", message):
            _remove(folder, [other for other in names if other.partition(".")[0] == token])


def _is_heard(path: str, message: bytes) -> bool:
    try:
        descriptor = system.open(path, system.O_WRONLY | system.O_NONBLOCK | system.O_NOFOLLOW)
    except OSError as error:
        import errno

        return error.errno != errno.ENXIO
    if message and stat.S_ISFIFO(system.fstat(descriptor).st_mode):
        _quietly(system.write, descriptor, message)  # A full one has been rung enough.
    system.close(descriptor)
    return True


def _remove(folder: str, names: list[str]) -> None:
    # The token goes last, as it is by that name that the dead are found.
    for name in sorted(names, reverse=True):
        _quietly(system.unlink, f"{folder}/{name}")
    _quietly(system.rmdir, folder)  # With no folder, a writer has nothing to list.


def _quietly(call: Callable[..., object], *arguments: object) -> None:
    try:
        call(*arguments)
    except OSError:
        pass
