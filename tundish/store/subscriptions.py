"""Queries on `subscriptions` and `bindings`."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.hints import Callable, Row
from tundish.rules import RULES, Rules
from tundish.store.engine import Engine

_RULES = ", ".join(rule.column for rule in RULES)
_IS_ACTIVE = "(retire_at IS NULL OR retire_at > :now)"  # of a binding: it has not retired
_BINDING = "subscription = :name AND subscriber = :subscriber"


def get(db: Engine, name: str) -> Rules | None:
    rows = db.query(f"SELECT {_RULES} FROM subscriptions WHERE name = :name", name=name)
    return Rules.from_row(rows[0]) if rows else None


def everything(db: Engine) -> dict[str, Rules]:
    rows = db.query(f"SELECT name, {_RULES} FROM subscriptions ORDER BY name")
    return {name: Rules.from_row(rules) for name, *rules in rows}


def names_on(db: Engine, queue: str) -> list[str]:
    sql = "SELECT name FROM subscriptions WHERE queue = :queue ORDER BY name"
    return [row[0] for row in db.query(sql, queue=queue)]


def save(db: Engine, name: str, rules: Rules) -> None:
    changes = ", ".join(f"{rule.column} = excluded.{rule.column}" for rule in RULES)
    row = (name, *rules.to_row())
    db.insert(
        f"subscriptions (name, {_RULES})", [row], f"ON CONFLICT (name) DO UPDATE SET {changes}"
    )


def remove(db: Engine, name: str) -> None:
    db.send("DELETE FROM bindings WHERE subscription = :name", name=name)
    db.send("DELETE FROM subscriptions WHERE name = :name", name=name)


def subscribers(db: Engine, name: str) -> list[str]:
    sql = "SELECT subscriber FROM bindings WHERE subscription = :name ORDER BY subscriber"
    return [row[0] for row in db.query(sql, name=name)]


def active_subscribers(db: Engine, name: str) -> list[str]:
    sql = f"SELECT subscriber FROM bindings WHERE subscription = :name AND {_IS_ACTIVE} ORDER BY 1"
    return [row[0] for row in db.query(sql, name=name)]


def enrolled(db: Engine) -> dict[str, list[str]]:
    """Each subscription's active subscribers, less those that joined by themselves."""
    found: dict[str, list[str]] = {}
    for name, subscriber in db.query(
        f"""SELECT subscription, subscriber FROM bindings
        WHERE joined_by_itself = 0 AND {_IS_ACTIVE} ORDER BY subscription, subscriber"""
    ):
        found.setdefault(name, []).append(subscriber)
    return found


def is_enrolled(db: Engine, name: str, subscriber: str, with_place: bool) -> bool:
    """Whether subscribing again would change nothing."""
    has_place = "AND EXISTS (SELECT 1 FROM places WHERE subscriber = :subscriber)"
    sql = f"""SELECT 1 FROM bindings WHERE {_BINDING} AND joined_by_itself = 0 AND {_IS_ACTIVE}
        {has_place if with_place else ""}"""
    return bool(db.query(sql, name=name, subscriber=subscriber))


def held_by(db: Engine, subscriber: str) -> dict[str, Rules]:
    sql = f"""SELECT name, {_RULES} FROM bindings JOIN subscriptions ON name = subscription
        WHERE subscriber = :subscriber"""
    return {name: Rules.from_row(rules) for name, *rules in db.query(sql, subscriber=subscriber)}


def is_bound(db: Engine, name: str, subscriber: str) -> bool:
    return bool(
        db.query(f"SELECT 1 FROM bindings WHERE {_BINDING}", name=name, subscriber=subscriber)
    )


def will_retire_at(db: Engine, name: str, subscriber: str) -> Callable[[], int]:
    """0 if it is not bound."""
    sql = f"SELECT COALESCE(retire_at, {MAX_INTEGER}) FROM bindings WHERE {_BINDING}"
    rows = db.later(sql, name=name, subscriber=subscriber)
    return lambda: rows()[0][0] if rows() else 0


def bind(db: Engine, name: str, subscriber: str, by_itself: bool, retire_at: int | None) -> None:
    if not by_itself:
        catch_up(db, name, subscriber)
    db.insert(
        "bindings (subscription, subscriber, joined_by_itself, retire_at)",
        [(name, subscriber, int(by_itself), retire_at)],
        """ON CONFLICT (subscription, subscriber) DO UPDATE SET delete_at = NULL,
        joined_by_itself = excluded.joined_by_itself, retire_at = CASE
            WHEN bindings.retire_at > excluded.retire_at THEN bindings.retire_at
            ELSE excluded.retire_at END""",
    )


def refresh(db: Engine, name: str, subscriber: str, retire_at: int | None) -> None:
    """It is seen now. That time never moves back, or one wrong clock could retire it."""
    catch_up(db, name, subscriber)
    sql = f"""UPDATE bindings SET delete_at = NULL,
        retire_at = CASE WHEN retire_at > :retire_at THEN retire_at ELSE :retire_at END
        WHERE {_BINDING}"""
    db.send(sql, name=name, subscriber=subscriber, retire_at=retire_at)


def catch_up(db: Engine, name: str, reader: str | None, tells: bool = True) -> None:
    """Move one cursor, or all, past what retention took, since it passes over the retired.

    So a cursor that is behind `trimmed_through` has lost items. One that is put there has not.
    """
    through = "(SELECT trimmed_through FROM subscriptions WHERE name = :name)"
    sql = f"""UPDATE cursors SET dropped = dropped + {tells:d}, position = {through}
        WHERE subscription = :name AND position < {through}
        {"" if reader is None else "AND reader = :reader"}"""
    db.send(sql, name=name, reader=reader)


def forget_trims(db: Engine, name: str) -> None:
    db.send("UPDATE subscriptions SET trimmed_through = 0 WHERE name = :name", name=name)


def reading(db: Engine, subscriber: str, queue: str) -> Callable[[], list[Row]]:
    """The subscriptions through which it reads a queue."""
    sql = """SELECT name FROM bindings JOIN subscriptions ON name = subscription
        WHERE subscriber = :subscriber AND queue || '' = :queue"""
    return db.later(sql, subscriber=subscriber, queue=queue)


def unbind(db: Engine, name: str, subscriber: str) -> None:
    db.send(f"DELETE FROM bindings WHERE {_BINDING}", name=name, subscriber=subscriber)


def move_expiry(db: Engine, name: str, longer_by: int, latest: int | None) -> None:
    """For a new `--expire`. `latest` is the `retire_at` of a subscriber that is seen now."""
    db.send(
        """UPDATE bindings SET delete_at = NULL, retire_at = CASE
            WHEN retire_at + :longer_by < :latest THEN retire_at + :longer_by ELSE :latest END
        WHERE subscription = :name""",
        name=name,
        longer_by=longer_by,
        latest=latest,
    )


def schedule(
    db: Engine, name: str, subscriber: str, next_at: int | None, passed_over: bool
) -> None:
    """Record when the subscriber's next turn comes. A `next_at` of None keeps the old one."""
    db.send(
        f"""UPDATE bindings SET next_at = COALESCE(:next_at, next_at), passed_over = :passed_over
        WHERE {_BINDING} AND (next_at <> :next_at OR passed_over <> :passed_over)""",
        name=name,
        subscriber=subscriber,
        next_at=next_at,
        passed_over=int(passed_over),
    )


def woken_for(db: Engine, name: str, subscriber: str) -> list[str]:
    """The marks of the deliveries that the subscriber was last woken for."""
    sql = f"SELECT woken_for FROM bindings WHERE {_BINDING}"
    return str(db.value(sql, name=name, subscriber=subscriber) or "").split()


def set_woken_for(db: Engine, name: str, subscriber: str, marks: list[str]) -> None:
    sql = f"UPDATE bindings SET woken_for = :marks WHERE {_BINDING}"
    db.send(sql, name=name, subscriber=subscriber, marks=" ".join(marks))


def forget_wakes(db: Engine, name: str, subscriber: str | None) -> None:
    """Let items that are offered again wake one subscriber, or all, again."""
    whose = "subscription = :name" if subscriber is None else _BINDING
    db.send(f"UPDATE bindings SET woken_for = '' WHERE {whose}", name=name, subscriber=subscriber)
