"""`purge` gives a SQLite file's space back, in steps between which others can write."""

import os
import time

import pytest
from support import contents, hazards
from support.hazards import MIB
from support.postgres import NO_SETTINGS
from support.schemas import schema_1

from tundish import Inbox
from tundish.store.sqlite import space


@pytest.fixture(params=["new", "released"])
def path(request, tmp_path):
    if request.param == "released":
        schema_1.load_sqlite(tmp_path / "inbox.db")
    return tmp_path / "inbox.db"


def fill(inbox, queue, megabytes):
    inbox.publish_input(queue, [b'"%b"\n' % (b"x" * 4000) * 250 * megabytes], list, each=True)


def bytes_used(path):
    return os.path.getsize(path) + os.path.getsize(f"{path}-wal")


@pytest.mark.parametrize("kept", [0, 6])
def test_the_file_and_its_log_shrink_though_others_have_them_open(path, kept):
    with Inbox(path, NO_SETTINGS) as inbox, Inbox(path, NO_SETTINGS) as other:
        fill(inbox, "purged", 8)
        fill(inbox, "kept", kept)
        other.queues()
        assert inbox.purge("purged") == 2000
        assert bytes_used(path) < (kept + 0.5) * MIB
        assert other.queues().get("kept", 0) == 250 * kept
    assert hazards.sql(path, "PRAGMA integrity_check") == [("ok",)]


def test_a_writer_gets_in_between_the_steps(path, monkeypatch):
    def write_meanwhile(_):
        with contents.open_sqlite(path) as db:
            db.execute("PRAGMA busy_timeout = 0")
            db.execute("BEGIN IMMEDIATE")
            sizes.append(db.execute("PRAGMA page_count").fetchone()[0])

    sizes = []
    with Inbox(path, NO_SETTINGS) as inbox:
        fill(inbox, "purged", 8)
        fill(inbox, "kept", 6)
        monkeypatch.setattr(time, "sleep", write_meanwhile)
        inbox.purge("purged")
    steps = [before - after for before, after in zip(sizes, sizes[1:])]
    assert sum(steps) > 1500 and max(steps) <= 300


def test_a_reader_that_stays_does_not_fail_the_purge(path, monkeypatch):
    monkeypatch.setattr(space, "_TRIES", 2)
    with Inbox(path, NO_SETTINGS) as inbox:
        fill(inbox, "purged", 1)
        with contents.open_sqlite(path) as reader:
            reader.executescript("BEGIN; SELECT 1 FROM queues")
            assert inbox.purge("purged") == 250
        assert inbox.purge("purged") == 0
        assert bytes_used(path) < MIB / 2
