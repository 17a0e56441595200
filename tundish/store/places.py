"""Queries on `places`, the repository and branch of each subscriber that `@here` has named; on the
`folders` in which agents have run; and on `departures` from `--auto` subscriptions.
"""

from __future__ import annotations

from tundish.delivery.expiry import KEPT_SECONDS, SEEN_EVERY_SECONDS
from tundish.hints import Any, Callable, Row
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
        host = COALESCE(excluded.host, places.host),
        repo = CASE WHEN places.host IS NULL AND excluded.host IS NOT NULL
            THEN excluded.repo ELSE places.repo END""",
    )


def known_as(db: Engine, name: str) -> Callable[[], list[Row]]:
    """The host, repository and branch of a known subscriber, after whether it has a place."""
    its = "WHERE subscriber = :name"
    sql = f"""SELECT 1, host, repo, branch FROM places {its} UNION ALL
        SELECT 0, NULL, NULL, NULL WHERE COALESCE((SELECT 1 FROM bindings {its} LIMIT 1),
            (SELECT 1 FROM folders {its} LIMIT 1), (SELECT 1 FROM sessions {its} LIMIT 1)) = 1
        ORDER BY 1 DESC"""
    return db.later(sql, name=name)


def all_places(db: Engine, branch: str | None = None) -> list[Row]:
    """Each subscriber, host, repository and branch, the latest seen first."""
    where = "" if branch is None else "WHERE branch = :branch"
    sql = f"SELECT subscriber, host, repo, branch FROM places {where} ORDER BY seen_at DESC, 1"
    return db.query(sql, branch=branch)


def repositories(db: Engine) -> list[str]:
    """Those that an agent has spelt come last."""
    sql = """SELECT repo FROM places WHERE repo IS NOT NULL GROUP BY repo
        ORDER BY CASE WHEN MAX(host) IS NULL THEN 0 ELSE 1 END, repo"""
    return [row[0] for row in db.query(sql)]


def expect(db: Engine, subscriber: str, repo: str | None, branch: str | None) -> None:
    """A branch that is only addressed. It is dated so that its agent's first pull records it."""
    row = subscriber, repo, branch, db.now() - SEEN_EVERY_SECONDS - 1
    db.insert("places (subscriber, repo, branch, seen_at)", [row], "ON CONFLICT DO NOTHING")


def record_folder(db: Engine, subscriber: str, machine: str, folder: str, host: str) -> None:
    """`hosts` has a space before and after each name."""
    db.send(
        f"""INSERT INTO folders (subscriber, machine, folder, hosts, seen_at, expires_at)
        VALUES (:subscriber, :machine, :folder, :hosts, :now, :now + {KEPT_SECONDS})
        ON CONFLICT (subscriber, machine, folder) DO UPDATE SET seen_at = excluded.seen_at,
            expires_at = excluded.expires_at,
            hosts = replace(folders.hosts, excluded.hosts, '') || excluded.hosts""",
        subscriber=subscriber,
        machine=machine,
        folder=folder,
        hosts=host and f" {host} ",
    )


def yet_to_join(db: Engine, name: str, seen_within: int) -> list[tuple[str, int]]:
    """The known branches that would join a subscription by themselves, and when each was seen."""
    its = "WHERE subscriber = p.subscriber AND subscription = :name"
    sql = f"""SELECT subscriber, seen_at FROM places p WHERE seen_at > :now - :seconds
        AND (SELECT 1 FROM bindings {its}) IS NULL AND (SELECT 1 FROM departures {its}) IS NULL"""
    return db.query(sql, name=name, seconds=seen_within)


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


def folders(db: Engine) -> list[dict[str, Any]]:
    """Every folder, the latest last, and every place that has none. A named agent has no place."""
    columns = (
        "p.host, p.repo, p.branch, CASE WHEN p.subscriber IS NULL THEN 0 ELSE 1 END AS is_here"
    )
    return db.named(
        f"""SELECT f.subscriber, machine, folder, hosts, remote, f.seen_at, {columns}
        FROM folders f LEFT JOIN places p ON p.subscriber = f.subscriber
        UNION ALL SELECT subscriber, NULL, NULL, '', NULL, seen_at, {columns} FROM places p
        WHERE (SELECT 1 FROM folders WHERE subscriber = p.subscriber LIMIT 1) IS NULL
        ORDER BY 6, 1"""
    )()


def set_remote(db: Engine, subscriber: str, machine: str, folder: str, remote: str) -> None:
    sql = """UPDATE folders SET remote = :remote
        WHERE subscriber = :subscriber AND machine = :machine AND folder = :folder"""
    db.send(sql, subscriber=subscriber, machine=machine, folder=folder, remote=remote)
