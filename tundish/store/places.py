"""Queries on `places`: the repository and branch of each subscriber that `@here` has named."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine


def variables(
    db: Engine, subscriber: str, repo: str | None, branch: str | None
) -> dict[str, str | None]:
    """What filters and templates get. The stored place wins, so that they are the same anywhere."""
    sql = "SELECT repo, branch FROM places WHERE subscriber = :subscriber"
    ((repo, branch),) = db.query(sql, subscriber=subscriber) or [(repo, branch)]
    return {"subscriber": subscriber, "repo": repo, "branch": branch}


def record(
    db: Engine, subscriber: str, host: str | None, repo: str | None, branch: str | None, now: int
) -> None:
    db.insert(
        "places (subscriber, host, repo, branch, seen_at)",
        [(subscriber, host, repo, branch, now)],
        """ON CONFLICT (subscriber) DO UPDATE SET seen_at = excluded.seen_at, delete_at = NULL,
        host = COALESCE(excluded.host, places.host)""",
    )
