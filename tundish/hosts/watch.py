"""`hook --watch`: starting the polls that are due. Nothing stays running between them."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.hosts.options import Options
from tundish.inbox.part import Part
from tundish.inbox.polls import Polls
from tundish.inbox.subscribers import Subscriber


class Watch:
    def __init__(self, inbox: Part, options: Options, machine: str) -> None:
        self._polls, self._sources, self._machine = inbox.part(Polls), options.sources(), machine
        self.claimed: list[str] = []
        self._folder: str | None = None

    def look(self, who: Subscriber, deadline: Deadline | None = None) -> set[str]:
        """Claim what is due. Returns the queues whose items a running poll may soon correct."""
        if not self._sources:
            return set()
        claimed, stale = self._polls.claim_due(self._sources, self._machine, who.name, deadline)
        self.claimed += claimed
        self._folder = who.folder
        return stale

    def awaited(self, subscriber: str, deadline: Deadline) -> set[str]:
        return self._polls.awaited(self._sources, self._machine, subscriber, deadline)

    def start(self) -> None:
        """Call it while no connection is in use."""
        if self.claimed:
            from tundish.system.detach import detach

            names, self.claimed = self.claimed, []
            detach(self._poll, names)

    def _poll(self, name: str) -> None:
        from tundish.sources.life import watched

        watched(self._polls, name, self._folder)
        self._polls.close()
