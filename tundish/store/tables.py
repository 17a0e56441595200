"""Queries on whole tables. They go by the catalog, so that a copy can miss no table or column."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tundish.hints import Row
from tundish.store import schema
from tundish.store.engine import Engine

_PAGE_ROWS = 1000
_PAGE_CHARACTERS = 4 << 20

# Each table's columns in order, with their place in its primary key, from 1.
_CATALOG = {
    "SQLITE": """SELECT t.name, c.name, c.pk FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND substr(t.name, 1, 7) <> 'sqlite_' ORDER BY t.name, c.cid""",
    "POSTGRES": """SELECT CAST(t.relname AS text), CAST(c.attname AS text),
            (SELECT array_position(conkey, c.attnum) FROM pg_constraint
            WHERE conrelid = t.oid AND contype = 'p')
        FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid
        WHERE t.relnamespace = to_regnamespace('tundish') AND t.relkind = 'r'
            AND t.relname <> 'tundish_schema' AND c.attnum > 0 AND NOT c.attisdropped
        ORDER BY t.relname, c.attnum""",
}


@dataclass
class Table:
    name: str
    columns: list[str]
    key: list[str]
    select: str | None = None  # where its rows come from, if not from the table of that name


def stored(db: Engine) -> dict[str, Table]:
    found: dict[str, list[tuple[str, int | None]]] = {}
    for table, column, place in db.query(_CATALOG[db.dialect]):
        found.setdefault(table, []).append((column, place))
    return {
        name: Table(
            name,
            [column for column, _ in columns],
            [column for _, column in sorted((place, c) for c, place in columns if place)],
        )
        for name, columns in found.items()
    }


def are_empty(db: Engine) -> bool:
    return not any(db.query(f'SELECT 1 FROM "{name}" LIMIT 1') for name in stored(db))


def copy(source: Engine, table: Table, target: Engine) -> int:
    """Returns the number of rows. Columns that the source lacks take their defaults."""
    count = 0
    for rows in pages(source, table):
        target.insert(f"{table.name} ({', '.join(table.columns)})", rows)
        count += len(rows)
    return count


def pages(db: Engine, table: Table, **parameters: object) -> Iterator[list[Row]]:
    """A table's rows in the order of its key, a few megabytes at a time."""
    source = f"({table.select}) AS {table.name}" if table.select else table.name
    key = ", ".join(table.key)
    lengths = (f"COALESCE(length(CAST({column} AS TEXT)), 0)" for column in table.columns)
    size = "size" if "size" in table.columns else " + ".join(lengths)
    last: dict[str, object] = {}

    def following(columns: str, most: int) -> list[Row]:
        where = f"WHERE ({key}) > (:{', :'.join(table.key)})" if last else ""
        sql = f"SELECT {columns} FROM {source} {where} ORDER BY {key} LIMIT :most"
        return db.query(sql, most=most, **last, **parameters)

    while sizes := following(size, _PAGE_ROWS):
        for count in _page_lengths([row[0] for row in sizes]):
            rows = following(", ".join(table.columns), count)
            yield rows
            last = {column: rows[-1][table.columns.index(column)] for column in table.key}


def _page_lengths(sizes: list[int]) -> Iterator[int]:
    count = total = 0
    for size in sizes:
        if total > _PAGE_CHARACTERS:
            yield count
            count = total = 0
        count, total = count + 1, total + size
    yield count


def fill_in(db: Engine, version: int) -> None:
    """For rows copied from an old schema, derive what the migrations since then would have."""
    kept = stored(db)
    for statement in schema.statements(version, db.dialect):
        verb, table, *_ = statement.replace("INSERT INTO", "INSERT").split()
        if verb in ("INSERT", "UPDATE") and table in kept:
            db.send(statement)


def lockable_names(db: Engine) -> tuple[list[str], list[str]]:
    """The queues that are in use, and the subscriptions."""
    queues = db.query("SELECT name FROM queues UNION SELECT queue FROM subscriptions")
    subscriptions = db.query("SELECT name FROM subscriptions")
    return [row[0] for row in queues], [row[0] for row in subscriptions]
