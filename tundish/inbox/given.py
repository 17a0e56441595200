"""What a subscriber has been given, for `recall` and for the greeting."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.errors import NotFoundError
from tundish.inbox.lookup import bound_rules
from tundish.inbox.subscribers import Subscriber
from tundish.rules import Rules
from tundish.store import listing, subscriptions
from tundish.store.engine import Engine
from tundish.text import escape_controls


def held(db: Engine, name: str | None, who: Subscriber) -> dict[str, Rules]:
    """The named subscription, or all that the subscriber holds."""
    if name is not None:
        return {name: bound_rules(db, name, who.name)}
    found = subscriptions.held_by(db, who.name)
    # A branch holds nothing until its first pull, which is no mistake of anybody's.
    if not found and not who.is_here:
        raise NotFoundError(
            f"{who.name} holds no subscription, so there is nothing to recall: "
            f"tundish subscribe <name> --as {who.name}"
        )
    return found


def newest_given(
    db: Engine, held: dict[str, Rules], subscriber: str, count: int, unacked: bool
) -> list[tuple[int, str]]:
    """Items' ids, newest first, each with the subscription that gave it."""
    asked = {
        name: listing.given(db, name, rules, subscriber, count, unacked)
        for name, rules in held.items()
    }
    return sorted(((row[0], name) for name, rows in asked.items() for row in rows()), reverse=True)


def unacked_tags(db: Engine, subscriber: str, count: int, deadline: Deadline | None) -> list[str]:
    with db.read(deadline):
        rules = subscriptions.held_by(db, subscriber)
        found = newest_given(db, rules, subscriber, count, unacked=True)
    tags = {item_id: f"[{rules[name].queue}#{item_id}]" for item_id, name in found}
    return [escape_controls(tags[item_id]) for item_id in sorted(tags)[-count:]]
