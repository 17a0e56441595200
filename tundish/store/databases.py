"""SQLite and PostgreSQL behind one interface, and the choice between them."""

from __future__ import annotations

from tundish.errors import UsageError
from tundish.hints import Callable
from tundish.store.engine import Engine
from tundish.text import quoted


def is_server(database: str) -> bool:
    return database.startswith(("postgresql://", "postgres://"))


def engine_for(database: str, clock: Callable[[], float] | None = None) -> Engine:
    """An engine for a path or a URL. It connects at its first transaction."""
    if is_server(database):
        from tundish.store.postgres.engine import PostgresEngine

        return PostgresEngine(database, clock)
    if _is_mistyped_url(database):
        raise UsageError("a PostgreSQL database is written postgresql://user@host/name")
    scheme, separator, _ = database.partition("://")
    if not database or "\0" in database or (separator and "/" not in scheme):
        raise UsageError(f"a database is a path or a postgresql:// URL, not {quoted(database)}")
    from tundish.store.sqlite.engine import SqliteEngine

    return SqliteEngine(database, clock)


def _is_mistyped_url(database: str) -> bool:
    """Taken for a path, such a thing would make a local file with the password in its name."""
    first, separator, _ = database.lower().lstrip().replace("//", ":").partition(":")
    has_scheme = bool(separator) and first in ("postgres", "postgresql")
    has_login = "@" in database.partition("/")[0].partition(":")[2]
    return has_scheme or has_login or "password=" in database
