"""What a greeting must know of its agent."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.hints import Collection, Record
from tundish.inbox.part import Part
from tundish.store import sources, subscriptions
from tundish.text import jsontext


class Setup(Record):
    has_acks: bool
    has_leases: bool
    hears_github: bool
    facts: list[str]  # those that stand and that it has been given, the newest last


class Greetings(Part):
    def setup(self, subscriber: str, held_back: Collection[str], deadline: Deadline) -> Setup:
        facts = []
        with self.pool.borrow() as db, db.read(deadline):
            held = subscriptions.held_by(db, subscriber).values()
            for _, queue, standing in sources.standing(db, subscriber):
                lines = {} if queue in held_back else jsontext.parse(standing)
                newest = sources.newest_under(db, queue, subscriber, lines)
                for key, line in lines.items():
                    # One whose item is gone had been given, or it would have been published again.
                    item_id, is_given = newest.get(key, (0, True))
                    tag = f"[{queue}#{item_id}] " if item_id else ""
                    facts += [(item_id, tag + line)] if is_given else []
            return Setup(
                any(rules.consume == "on_ack" for rules in held),
                any(rules.takes_leases for rules in held),
                sources.feeds_github(db, subscriber),
                [line for _, line in sorted(facts)],
            )
