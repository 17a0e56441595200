"""What the queries rely on, on each engine."""

import contextlib
import re

import pytest
from support.program import ROOT

from tundish.store import tables
from tundish.store.databases import engine_for


@pytest.fixture
def db(database):
    with contextlib.closing(engine_for(database)) as db:
        yield db


def test_rows_by_column_name(db):
    with db.write(create=True):
        db.insert("queues (name, item_count)", [("q", 2)])
    for _ in range(3):  # A server prepares what comes again.
        with db.read():
            rows = db.named("SELECT q.name, item_count + :n AS more FROM queues q", n=1)
            none = db.named("SELECT name FROM subscriptions")
        assert (rows(), none()) == ([{"name": "q", "more": 3}], [])


def test_the_architecture_page_lists_every_table_and_column(db):
    page = (ROOT / "docs/architecture.md").read_text("utf-8").partition("\n## The schema\n")[2]
    rows = re.findall(r"^\| `(\w+)` \|.*?\| (.*?) \|", page.partition("\n## ")[0], re.MULTILINE)
    listed = {
        table: (re.findall(r"\w+", columns), set(re.findall(r"\*\*(\w+)", columns)))
        for table, columns in rows
    }
    with db.write(create=True):
        stored = tables.stored(db)
    stored["items"].key = ["id"]  # PostgreSQL's begins with the queue, for the planner's sake.
    assert listed == {name: (table.columns, set(table.key)) for name, table in stored.items()}


def test_the_stand_in_for_a_missing_file_has_the_same_columns(tmp_path):
    with contextlib.closing(engine_for(str(tmp_path / "real.db"))) as db, db.write(create=True):
        stored = tables.stored(db)
    with contextlib.closing(engine_for(str(tmp_path / "missing.db"))) as db, db.read():
        for name, table in stored.items():
            db.query(f"SELECT 1 FROM {name}")
            assert set(tables.stored(db)[name].columns) == set(table.columns)
