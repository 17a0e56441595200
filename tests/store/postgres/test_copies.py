"""`copy-to`, from each engine to each engine."""

import contextlib
import itertools
import threading

import pytest
from support.contents import every_row
from support.postgres import NO_SETTINGS
from support.user import PATIENCE

from tundish import Inbox
from tundish.errors import DatabaseError, UnreachableError, UsageError
from tundish.store import tables
from tundish.store.databases import engine_for
from tundish.store.postgres.engine import PostgresEngine

ENGINES = ["sqlite", "postgresql"]
NOW = 1_700_000_000
LARGE = "é" * 2_500_000
all_directions = pytest.mark.parametrize(
    ("source", "target"), list(itertools.product(ENGINES, ENGINES)), indirect=True
)


def new_database(request, name):
    if request.param == "sqlite":
        yield str(request.getfixturevalue("tmp_path") / name)
    else:
        db = request.getfixturevalue("server").new_database()
        yield db.url
        db.drop()


@pytest.fixture
def source(request):
    yield from new_database(request, "source.db")


@pytest.fixture
def target(request):
    yield from new_database(request, "target.db")


def opened(database):
    return Inbox(database, NO_SETTINGS, clock=lambda: NOW)


def make_schema(database):
    with contextlib.closing(engine_for(database)) as db, db.write(create=True):
        db.query("SELECT 1")


def publish_many(inbox, queue, count):
    inbox.publish_input(queue, [b"1 " * count], list, each=True)


def fill(inbox):
    """Something of every kind, and more rows than are copied at once."""
    inbox.subscribe("work", "w1", "jobs", share="one", consume="on-ack", limit=4, max_attempts=1)
    inbox.subscribe("work", "w2")
    inbox.subscribe("each", "reviewer", "jobs", consume="on-ack", limit=3, every="1h")
    inbox.subscribe("fussy", "reviewer", "jobs", filter='error("no")', template=".id")
    inbox.subscribe("bulk", "w1", "Bulk é", share="one")
    inbox.subscribe("late", "reviewer", "gone")
    for n in range(6):
        inbox.publish("jobs", {"z": n, "a": "\0"}, key=f"k{n}", dedupe="1h")
    for payload in (LARGE, "small", LARGE):
        inbox.publish("large", payload)
    publish_many(inbox, "Bulk é", 1100)
    while inbox.pull("bulk", "w1", json=True):
        pass
    inbox.pull("work", "w1")
    inbox.ack(1, "w1")
    inbox.release(2, "w1")
    inbox.pull("each", "reviewer")
    inbox.pull("fussy", "reviewer")
    inbox.ack(1, "reviewer", "each")
    assert inbox.publish("gone", "the newest id, which no item keeps") == 1110
    inbox.purge("gone")


def carry_on(inbox):
    return [
        inbox.status(),
        inbox.leases(),
        inbox.publish("jobs", "again", key="k3", dedupe="1h"),
        inbox.publish("jobs", "new"),
        inbox.retry("work"),
        inbox.pull("work", "w2"),
        inbox.pull("each", "reviewer"),
        inbox.pull("late", "reviewer"),
    ]


@all_directions
def test_a_copy_is_whole_and_carries_on_as_the_original_would(source, target):
    with opened(source) as original, opened(target) as copy:
        fill(original)
        before = every_row(source)

        assert original.copy_to(target) == 1109

        assert every_row(target) == every_row(source) == before
        afterwards = carry_on(copy)
        assert afterwards == carry_on(original)
        assert afterwards[2:5] == [4, 1111, [2]]


@all_directions
def test_a_copy_misses_no_table_or_column_even_one_added_since(source, target):
    for database in (source, target):
        make_schema(database)
        with contextlib.closing(engine_for(database)) as db, db.write():
            db.send("ALTER TABLE items ADD COLUMN added BIGINT DEFAULT 0")
            db.send("CREATE TABLE additions (b TEXT, a TEXT, PRIMARY KEY (a, b))")
    with contextlib.closing(engine_for(source)) as db, db.write():
        values = itertools.count(100)
        for name, table in tables.stored(db).items():
            # Digits suit a column of any type. Only a lease's state has a check.
            row = ["open" if column == "state" else next(values) for column in table.columns]
            literals = ", ".join(f"'{value}'" for value in row)
            db.send(f"INSERT INTO {name} VALUES ({literals})")
    before = every_row(source)
    assert all(len(rows) == 1 and None not in rows[0] for rows in before.values())
    with opened(source) as inbox:
        assert inbox.copy_to(target) == 1
    assert every_row(target) == before


@pytest.mark.parametrize("source", ENGINES, indirect=True)
def test_large_rows_come_a_few_at_a_time(source):
    with opened(source) as inbox:
        inbox.subscribe("all", "w1", "large", consume="on-ack")
        for _ in range(3):
            inbox.ack(inbox.publish("large", LARGE), "w1", result=LARGE)
    with contextlib.closing(engine_for(source)) as db, db.read():
        for name in ("items", "acks"):
            assert list(map(len, tables.pages(db, tables.stored(db)[name]))) == [2, 1]


@all_directions
def test_a_live_source_is_copied_as_of_one_moment_and_not_held_up(source, target, monkeypatch):
    def pages_amid_work(db, table, pages=tables.pages):
        inbox.ack(inbox.publish("jobs", table.name, dedupe=60), "w1")
        inbox.pull("work", "w1")
        return pages(db, table)

    with opened(source) as inbox, opened(target) as copy:
        inbox.subscribe("work", "w1", "jobs", share="one", consume="on-ack", limit=1)
        publish_many(inbox, "jobs", 5)
        before = every_row(source)
        monkeypatch.setattr(tables, "pages", pages_amid_work)

        assert inbox.copy_to(target) == 5

        assert every_row(target) == before != every_row(source)
        assert copy.publish("jobs", 1) > 5


@pytest.mark.parametrize("target", ENGINES, indirect=True)
@pytest.mark.parametrize(
    "use",
    [
        lambda inbox: inbox.publish("theirs", 1),
        lambda inbox: inbox.subscribe("all", "reviewer", "theirs"),
        lambda inbox: (inbox.publish("theirs", 1), inbox.purge("theirs")),
    ],
    ids=["an item", "a subscription", "a spent id"],
)
def test_a_target_that_has_been_used_is_refused(tmp_path, target, use):
    with opened(tmp_path / "source.db") as inbox, opened(target) as theirs:
        inbox.publish("jobs", 1)
        use(theirs)
        before = every_row(target)
        with pytest.raises(UsageError, match="is not empty; copy-to needs a new database"):
            inbox.copy_to(target)
    assert every_row(target) == before


@pytest.mark.parametrize("source", ENGINES, indirect=True)
def test_an_empty_source_and_a_copy_onto_itself_are_refused(source, tmp_path):
    with opened(source) as inbox:
        with pytest.raises(UsageError, match="is empty, so there is nothing to copy"):
            inbox.copy_to(tmp_path / "target.db")
        assert not (tmp_path / "target.db").exists()
        inbox.publish("jobs", 1)
        with pytest.raises(UsageError, match="is not empty"):
            inbox.copy_to(source)


def test_of_two_copies_that_both_found_the_target_empty_one_wins(
    tmp_path, db, together, monkeypatch
):
    both_have_begun = threading.Barrier(2, timeout=PATIENCE)

    def lock_together(engine, lock=PostgresEngine.lock_everything):
        both_have_begun.wait()
        lock(engine)

    def copy():
        with contextlib.suppress(UsageError):
            return source.copy_to(db.url)

    make_schema(db.url)
    monkeypatch.setattr(PostgresEngine, "lock_everything", lock_together)
    with opened(tmp_path / "source.db") as source:
        publish_many(source, "jobs", 100)
        assert set(together(copy, copy)) == {100, None}
    assert every_row(db.url) == every_row(str(tmp_path / "source.db"))


@pytest.mark.parametrize("target", ENGINES, indirect=True)
def test_losing_the_source_midway_leaves_the_target_empty_for_another_try(inbox, proxy, target):
    publish_many(inbox, "jobs", 3)
    proxy.hang_up_at(b"FROM sightings  ORDER BY")
    with proxy.inbox() as unlucky, pytest.raises(UnreachableError):
        unlucky.copy_to(target)
    assert not any(every_row(target).values())
    assert inbox.copy_to(target) == 3


def test_losing_the_target_at_the_last_step_leaves_it_empty_for_another_try(tmp_path, db, proxy):
    make_schema(db.url)  # It has a commit of its own.
    with opened(tmp_path / "source.db") as source:
        publish_many(source, "jobs", 3)
        proxy.hang_up_at(b"COMMIT\0")
        with pytest.raises(DatabaseError):
            source.copy_to(proxy.url)
        assert not any(every_row(db.url).values())
        assert source.copy_to(db.url) == 3


def test_the_command_moves_an_inbox_to_a_server_and_backs_it_up_privately(user, db):
    user.publish("jobs", "one", "two")
    assert user("copy-to", db.url) == f"copied 2 items to {db.shown}\n"
    user.connect(db)
    assert user("publish", "jobs", '"three"') == "3\n"
    assert user("copy-to", "backups/monday.db") == "copied 3 items to backups/monday.db\n"
    assert user("list", "--db", "backups/monday.db") == "jobs\t3\n"
    assert (user.work / "backups/monday.db").stat().st_mode & 0o777 == 0o600
