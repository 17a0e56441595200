"""A hook's side of the sources: which polls are due, and what the person has yet to hear."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.errors import DeadlineError, LockedError
from tundish.hints import Sequence
from tundish.inbox.part import Part
from tundish.store import sources
from tundish.store.engine import Engine
from tundish.store.sources import Poll

_LOCK_WAIT_SECONDS = 0.05  # A later event will do.
_STALE_SECONDS = 600
_HOPEFUL_SECONDS = 30  # After a fault, items wait no longer for a poll, or they might for ever.


class Polls(Part):
    def claim_due(
        self, names: Sequence[str], machine: str, subscriber: str, deadline: Deadline | None = None
    ) -> tuple[list[str], set[str]]:
        """The sources whose polls the caller must start, and the queues whose items must wait."""
        queues = {name: self.config.sources[name].queue for name in names}
        with self.pool.borrow() as db:
            with db.read(deadline):
                polls = sources.polls(db, machine)
            running = {p.queue: p.age for p in polls() if p.is_running}
            claimed = []
            try:
                for name, queue in queues.items():
                    if self._is_due(name, _own(polls(), machine, queue)):
                        claimed += [name] * self._claim(db, name, machine, deadline)
                        running[queue] = 0
            except (LockedError, DeadlineError):
                pass
            if not (watched := running.keys() & queues.values()):
                return claimed, watched
            with db.read():
                return claimed, {
                    queue
                    for queue in watched
                    if sources.is_stale(db, queue, subscriber, _STALE_SECONDS)
                    if running[queue] < _HOPEFUL_SECONDS
                    or not sources.has_fault(db, machine, queue, subscriber)
                }

    def awaited(
        self, names: Sequence[str], machine: str, subscriber: str, deadline: Deadline
    ) -> set[str]:
        """The queues whose standing facts are stale, and which a poll should soon renew."""
        queues = (self.config.sources[name].queue for name in names)
        with self.pool.borrow() as db, db.read(deadline):
            standing = {queue for _, queue, _ in sources.standing(db, subscriber)}
            return {
                queue
                for queue in standing.intersection(queues)
                if sources.is_stale(db, queue, subscriber, _STALE_SECONDS)
                and not sources.has_fault(db, machine, queue, subscriber)
            }

    def _is_due(self, name: str, last: Poll | None) -> bool:
        return last is None or not last.is_busy(self.config.sources[name].every)

    def _claim(self, db: Engine, name: str, machine: str, deadline: Deadline | None) -> bool:
        queue = self.config.sources[name].queue
        with db.write(deadline, True, _LOCK_WAIT_SECONDS):
            db.lock_queue(queue)
            last = _own(sources.polls(db, machine)(), machine, queue)
            if is_mine := self._is_due(name, last):
                sources.begin_poll(db, machine, queue)
                if last and last.has_died:
                    sources.add_fault(db, machine, queue, f"a poll of {name} was killed, or hung")
        return is_mine

    def take_untold(self, machine: str, subscriber: str, deadline: Deadline) -> list[str]:
        """The problems that the person has not been told of. They count as told from now on."""
        with self.pool.borrow() as db:
            with db.read(deadline):
                if not sources.untold(db, machine, subscriber):
                    return []
            try:
                with db.write(deadline, lock_wait=_LOCK_WAIT_SECONDS):
                    db.lock_subscriptions(["@problems"])  # Or two sessions would both tell.
                    untold = sources.untold(db, machine, subscriber)
                    for cause, _ in untold:
                        sources.mark_told(db, machine, subscriber, cause)
            except LockedError:
                return []
        return [message for _, message in untold]


def _own(polls: list[Poll], machine: str, queue: str) -> Poll | None:
    """Another machine's poller does not count here: it relies on what a poll notes of folders."""
    return next((p for p in polls if p.machine == machine and p.queue == queue), None)
