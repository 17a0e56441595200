"""What the queries rely on, on each engine."""

import contextlib

import pytest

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
