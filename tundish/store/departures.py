"""Queries on `departures`: who has left an `--auto` subscription, and is not to join it again."""

from __future__ import annotations

from tundish.store.engine import Engine


def add(db: Engine, name: str, subscriber: str) -> None:
    """Only a subscriber with a place can join by itself, and its departures go with its place."""
    db.send(
        """INSERT INTO departures (subscriber, subscription)
        SELECT subscriber, :name FROM places WHERE subscriber = :subscriber
        ON CONFLICT DO NOTHING""",
        name=name,
        subscriber=subscriber,
    )


def open_to(db: Engine, subscriber: str, is_here: bool) -> list[str]:
    """The `--auto` subscriptions that the subscriber may join by itself, or has."""
    has_place = "AND (SELECT 1 FROM places WHERE subscriber = :subscriber) = 1"
    rows = db.query(
        f"""SELECT name FROM subscriptions WHERE auto = 1 {"" if is_here else has_place} AND (
            SELECT 1 FROM departures WHERE subscriber = :subscriber AND subscription = name
        ) IS NULL""",
        subscriber=subscriber,
    )
    return [row[0] for row in rows]


def remove(db: Engine, name: str, subscriber: str) -> None:
    sql = "DELETE FROM departures WHERE subscriber = :subscriber AND subscription = :name"
    db.send(sql, name=name, subscriber=subscriber)


def remove_all(db: Engine, name: str) -> None:
    db.send("DELETE FROM departures WHERE subscription = :name", name=name)
