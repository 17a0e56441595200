"""Queries on `places`: the repository and branch of each subscriber that `@here` has named."""

from __future__ import annotations

from tundish.hints import Callable
from tundish.store.engine import Engine


def variables(
    db: Engine, subscriber: str, repo: str | None, branch: str | None
) -> dict[str, str | None]:
    """What filters and templates get. The stored place wins, so that they are the same anywhere."""
    return variables_later(db, subscriber, repo, branch)()


def variables_later(
    db: Engine, subscriber: str, repo: str | None, branch: str | None
) -> Callable[[], dict[str, str | None]]:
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
