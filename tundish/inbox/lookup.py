"""Finding what a command names, or saying that it is not there."""

from __future__ import annotations

from tundish.config.values import is_a_branch
from tundish.errors import NotFoundError
from tundish.rules import Rules
from tundish.store import subscriptions
from tundish.store.engine import Engine
from tundish.text import escape_controls, quoted


def rules_of(db: Engine, name: str) -> Rules:
    rules = subscriptions.get(db, name)
    if rules is None:
        raise NotFoundError(f"no subscription named {name}")
    return rules


def bound_rules(db: Engine, name: str, subscriber: str) -> Rules:
    rules = rules_of(db, name)
    if not subscriptions.is_bound(db, name, subscriber):
        raise NotFoundError(
            f"{subscriber} is not bound to {name}: tundish subscribe {name} --as {subscriber}"
        )
    return rules


def no_item(item_id: int) -> NotFoundError:
    return NotFoundError(f"no item {item_id}")


def no_reader(queue: str, subscriber: str) -> str:
    who = "--auto" if is_a_branch(subscriber) else f"--as {subscriber}"
    return escape_controls(
        f"{subscriber} has no subscription on {quoted(queue)}, so what is addressed to it there is "
        f"kept but not delivered: tundish subscribe <name> --queue {quoted(queue)} {who}"
    )
