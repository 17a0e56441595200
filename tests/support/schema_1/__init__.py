"""An inbox that tundish 0.1.0 filled, and what that program said of it. See `make.py`."""

import contextlib
import json
import shlex
import sqlite3
from pathlib import Path

HERE = Path(__file__).parent
NOW = 1700
LAST_ID = 9


def load_sqlite(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA synchronous = OFF;" + _script("sqlite.sql", "rows.sql"))


def load_postgresql(db):
    clock = f"CREATE OR REPLACE FUNCTION unix_time() RETURNS bigint RETURN {NOW}"
    db.sql(_script("postgresql.sql", "rows.sql") + clock)


def load(user):
    user.set_local_time(NOW)
    if user.server:
        load_postgresql(user.server)
    else:
        load_sqlite(user.database)


def assert_answers(user, part, *flags):
    """The commands of `part`, "look" or "carry_on", print what they did then."""
    expected = json.loads((HERE / "answers.json").read_text("utf-8"))[part]
    assert {line: user(*flags, *shlex.split(line)) for line in expected} == expected


def _script(*names):
    return "".join((HERE / name).read_text("utf-8") for name in names)
