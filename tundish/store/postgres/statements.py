"""A statement on its way to PostgreSQL, and the spelling of the shared SQL for that."""

from __future__ import annotations

from tundish.hints import Iterator, Row, Sequence

# The server keeps each reading of its clock, so a statement can use one that the client awaits.
READ_CLOCK = "CAST(set_config('tundish.now', CAST(unix_time() AS text), true) AS bigint)"
_LAST_READING = "CAST(current_setting('tundish.now') AS bigint)"
_ROWS_PER_INSERT = 1000
_LARGE_PRIME = 10**18 + 9
_MOST_SPELLINGS = 500
_spellings: dict[tuple[str, ...], tuple[str, list[str]]] = {}


class Statement:
    """SQL with `$1` for each value. It has `rows` once it has run."""

    def __init__(self, sql: str, values: Sequence[object] = ()) -> None:
        self.sql = sql
        self.values = values
        self.rows: list[Row] | None = None
        self.names: list[str] | None = None  # a list to fill with the columns' names, if wanted

    def size(self) -> int:
        return len(self.sql) + sum([len(value) for value in self.values if type(value) is str])


def numbered(sql: str, parameters: dict[str, object]) -> Statement:
    """Turn `:name` into `$1`, and a `:now` that is not given into the server's last reading."""
    key = (sql, *parameters)
    if (spelling := _spellings.get(key)) is None:
        names = []
        for name in sorted(parameters, key=len, reverse=True):
            if f":{name}" in sql:
                names.append(name)
                sql = sql.replace(f":{name}", f"${len(names)}")
        if len(_spellings) > _MOST_SPELLINGS:
            _spellings.clear()
        spelling = _spellings[key] = sql.replace(":now", _LAST_READING), names
    return Statement(spelling[0], [parameters[name] for name in spelling[1]])


def inserts(into: str, rows: Sequence[Row], on_conflict: str) -> Iterator[Statement]:
    for start in range(0, len(rows), _ROWS_PER_INSERT):
        chunk = rows[start : start + _ROWS_PER_INSERT]
        values = [value for row in chunk for value in row]
        marks = (f"${number}" for number in range(1, len(values) + 1))
        tuples = "), (".join(map(", ".join, zip(*[marks] * len(chunk[0]))))
        yield Statement(f"INSERT INTO {into} VALUES ({tuples}) {on_conflict}", values)


def channel_of(queue: str | None) -> str:
    """Where a queue's news is announced. A channel's name is too short to hold a queue's."""
    if queue is None:
        return "tundish"
    return f"tundish_{int.from_bytes(queue.encode(), 'big') % _LARGE_PRIME}"
