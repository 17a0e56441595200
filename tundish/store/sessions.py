"""Queries on `sessions`: what a host's hooks remember from one event to the next."""

from __future__ import annotations

from tundish.store.engine import Engine


def get(db: Engine, session: str) -> tuple[str | None, int, int, int] | None:
    """Its folder, its wakes, whether it needs a greeting, and the seconds until it is forgotten."""
    sql = "SELECT folder, wakes, needs_greeting, expires_at - :now FROM sessions WHERE id = :id"
    rows = db.query(sql, id=session)
    return rows[0] if rows else None


def put(db: Engine, session: str, columns: dict[str, object]) -> None:
    """Set these columns and leave the others, which another hook may be setting."""
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
    db.insert(
        f"sessions (id, {', '.join(columns)})",
        [(session, *columns.values())],
        f"ON CONFLICT (id) DO UPDATE SET {changes}",
    )
