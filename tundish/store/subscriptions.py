"""Queries on `subscriptions` and `bindings`."""

from __future__ import annotations

from tundish.delivery.rules import RULES, Rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine

_RULES = ", ".join(rule.column for rule in RULES)
_BINDING = "subscription = :name AND subscriber = :subscriber"


def get(db: Engine, name: str) -> Rules | None:
    rows = db.query(f"SELECT {_RULES} FROM subscriptions WHERE name = :name", name=name)
    return Rules.from_row(rows[0]) if rows else None


def everything(db: Engine) -> dict[str, Rules]:
    rows = db.query(f"SELECT name, {_RULES} FROM subscriptions ORDER BY name")
    return {name: Rules.from_row(rules) for name, *rules in rows}


def names_on(db: Engine, queue: str) -> list[str]:
    return [row[0] for row in db.query("SELECT name FROM subscriptions WHERE queue = :q", q=queue)]


def save(db: Engine, name: str, rules: Rules) -> None:
    db.execute("DELETE FROM subscriptions WHERE name = :name", name=name)
    db.insert(f"subscriptions (name, {_RULES})", [(name, *rules.to_row())])


def remove(db: Engine, name: str) -> None:
    db.execute("DELETE FROM bindings WHERE subscription = :name", name=name)
    db.execute("DELETE FROM subscriptions WHERE name = :name", name=name)


def subscribers(db: Engine, name: str) -> list[str]:
    sql = "SELECT subscriber FROM bindings WHERE subscription = :name ORDER BY subscriber"
    return [row[0] for row in db.query(sql, name=name)]


def bindings(db: Engine) -> list[tuple[str, str, int]]:
    """Every subscription and subscriber, with its `next_at`."""
    return db.query(
        "SELECT subscription, subscriber, next_at FROM bindings ORDER BY subscription, subscriber"
    )


def held_on(db: Engine, subscriber: str, queue: str) -> list[str]:
    """The subscriber's subscriptions that read the queue."""
    rows = db.query(
        """SELECT s.name FROM bindings b JOIN subscriptions s ON s.name = b.subscription
        WHERE b.subscriber = :subscriber AND s.queue = :queue ORDER BY s.name""",
        subscriber=subscriber,
        queue=queue,
    )
    return [row[0] for row in rows]


def is_bound(db: Engine, name: str, subscriber: str) -> bool:
    return bool(
        db.query(f"SELECT 1 FROM bindings WHERE {_BINDING}", name=name, subscriber=subscriber)
    )


def bind(db: Engine, name: str, subscriber: str, by_itself: bool, retire_at: int | None) -> None:
    db.insert(
        "bindings (subscription, subscriber, joined_by_itself, retire_at)",
        [(name, subscriber, int(by_itself), retire_at)],
        """ON CONFLICT (subscription, subscriber) DO UPDATE SET delete_at = NULL,
        retire_at = excluded.retire_at, joined_by_itself = excluded.joined_by_itself""",
    )


def unbind(db: Engine, name: str, subscriber: str) -> None:
    db.execute(f"DELETE FROM bindings WHERE {_BINDING}", name=name, subscriber=subscriber)


def schedule(
    db: Engine, name: str, subscriber: str, next_at: int | None, passed_over: bool
) -> None:
    """Record when the subscriber's next turn comes. A `next_at` of None keeps the old one."""
    db.execute(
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
    db.execute(sql, name=name, subscriber=subscriber, marks=" ".join(marks))
