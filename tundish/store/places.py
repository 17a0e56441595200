"""Queries on `places`, the repository and branch of each subscriber that `@here` has named, and on
their `departures` from `--auto` subscriptions, which they are not to join again.
"""

from __future__ import annotations

from tundish.hints import Callable
from tundish.store.engine import Engine


def variables(
    db: Engine, subscriber: str, repo: str | None, branch: str | None
) -> Callable[[], dict[str, str | None]]:
    """What filters and templates get. The stored place wins, so that they are the same anywhere."""
    sql = "SELECT repo, branch FROM places WHERE subscriber = :subscriber"
    stored = db.later(sql, subscriber=subscriber)

    def result() -> dict[str, str | None]:
        place = stored()[0] if stored() else (repo, branch)
        return {"subscriber": subscriber, "repo": place[0], "branch": place[1]}

    return result


def record(
    db: Engine, subscriber: str, host: str | None, repo: str | None, branch: str | None, now: int
) -> None:
    db.insert(
        "places (subscriber, host, repo, branch, seen_at)",
        [(subscriber, host, repo, branch, now)],
        """ON CONFLICT (subscriber) DO UPDATE SET seen_at = excluded.seen_at, delete_at = NULL,
        host = COALESCE(excluded.host, places.host)""",
    )


def add_departure(db: Engine, name: str, subscriber: str) -> None:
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


def remove_departure(db: Engine, name: str, subscriber: str) -> None:
    sql = "DELETE FROM departures WHERE subscriber = :subscriber AND subscription = :name"
    db.send(sql, name=name, subscriber=subscriber)


def remove_departures(db: Engine, name: str) -> None:
    db.send("DELETE FROM departures WHERE subscription = :name", name=name)
