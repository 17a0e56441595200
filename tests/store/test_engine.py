"""What the queries rely on, on each engine."""

import contextlib
import re
import resource

import pytest
from support.program import ROOT

from tundish.errors import DatabaseError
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


def test_write_ahead_meets_a_refusal_and_commits_nothing(db):
    with db.write(create=True):
        db.insert("queues (name, item_count)", [("q", 1)])
    reached = []
    with pytest.raises(DatabaseError, match=r"(?i)unique"), db.write():
        db.send("UPDATE queues SET item_count = 2")
        db.write_ahead()
        reached.append("the first")
        db.insert("queues (name, item_count)", [("q", 3)])
        db.write_ahead()
        reached.append("the second")
    with db.read():
        assert (reached, db.value("SELECT item_count FROM queues")) == (["the first"], 1)


@pytest.mark.parametrize("rows", [1, 20, 2000])
def test_a_commit_has_the_room_that_write_ahead_found(tmp_path, rows):
    """Under ever higher limits on the size of a file, it is never the commit that fails."""
    limits, refusals = resource.getrlimit(resource.RLIMIT_FSIZE), 0
    with contextlib.closing(engine_for(str(tmp_path / "inbox.db"))) as db:
        with db.write(create=True):
            db.insert("queues (name, item_count)", [(f"{n:0200}", 0) for n in range(20_000)])
        db.close()  # The log starts empty again.
        scattered = [(f"{n * 20_000 // rows:0200}+", 0) for n in range(rows)]
        with db.write():
            pass
        while True:
            is_ahead = False
            try:
                resource.setrlimit(
                    resource.RLIMIT_FSIZE, (refusals * (16 + rows // 8) << 10, limits[1])
                )
                with db.write():
                    db.insert("queues (name, item_count)", scattered)
                    db.write_ahead()
                    is_ahead = True
                break
            except DatabaseError as error:
                assert not is_ahead and "free some space" in str(error)
                refusals += 1
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert refusals and [file.name for file in tmp_path.iterdir()] == ["inbox.db"]
