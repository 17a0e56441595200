"""A hook's side of the sources: which polls are due, and what the person has yet to hear."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.errors import DeadlineError, LockedError
from tundish.hints import Iterable, Sequence
from tundish.inbox.part import Part
from tundish.store import sources
from tundish.store.sources import Poll

_LOCK_WAIT_SECONDS = 0.05  # A later event will do.
_STALE_SECONDS = 600


class Polls(Part):
    def claim_due(
        self, names: Sequence[str], machine: str, subscriber: str, deadline: Deadline | None = None
    ) -> tuple[list[str], set[str]]:
        """The sources whose polls the caller must start, and the queues whose items must wait."""
        wanted = {self.config.sources[name].queue: name for name in names}
        with self.pool.borrow() as db:
            with db.read(deadline):
                polls = sources.polls(db, machine)
            running = {poll.queue for poll in polls() if poll.is_running and poll.queue in wanted}
            claimed = []
            try:
                for queue in _due(wanted, polls(), machine):
                    with db.write(deadline, True, _LOCK_WAIT_SECONDS):
                        db.lock_queue(queue)
                        if is_mine := _due([queue], sources.polls(db, machine)(), machine):
                            every = self.config.sources[wanted[queue]].every
                            sources.begin_poll(db, machine, queue, every)
                    claimed += [wanted[queue]] if is_mine else []
                    running.add(queue)
            except (LockedError, DeadlineError):
                pass
            if running:
                with db.read():
                    running = {
                        queue
                        for queue in running
                        if sources.is_stale(db, queue, subscriber, machine, _STALE_SECONDS)
                    }
        return claimed, running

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


def _due(queues: Iterable[str], polls: list[Poll], machine: str) -> list[str]:
    """Another machine's poller does not count here: it relies on what a poll notes of folders."""
    busy = {poll.queue for poll in polls if poll.is_busy and poll.machine == machine}
    return [queue for queue in queues if queue not in busy]
