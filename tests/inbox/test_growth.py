"""Under ten new branches a day, each of which is used for a day and then left, nothing grows."""

from support import contents
from support.clocked import DAY, START, ClockedInbox, branch

from tundish.inbox.feeds import Feed, Problem, Update
from tundish.inbox.sessions import Session
from tundish.store.pending import Visit

LONGEST_MEMORY = 30  # days, of a poller's states and of `--if-changed`


def live_a_day(inbox, day):
    inbox.now = START + day * DAY
    names = [f"{day}-{number}" for number in range(10)]
    for name in names:
        Session(inbox, name).note(folder=f"/worktrees/{name}")
        inbox.take(branch(name), event=Visit(name, "start", "claude", "machine", f"/{name}"))
    inbox.unsubscribe("optional", branch(names[0]))
    feed = Feed(inbox, "q")
    feed.begin_poll("", 60)
    feed.commit([Update(name, None, 0, "red", [(name, "failed", True)]) for name in names])
    feed.end_poll("", [Problem(f"fault of day {day}")], 0)
    ids = inbox.publish_many("q", names, "{}/build".format, if_changed=True)
    inbox.publish(f"queue of day {day}", 0, dedupe="1d", expect_every="1h")
    inbox.purge(f"queue of day {day}")
    # One acks, one reads, and one quits before its model has run. The rest never come back.
    for name in names[:3]:
        assert inbox.take(branch(name), event=(name, "prompt"))[-1] == ids[-1]
    inbox.ack_many(ids, branch(names[0]))
    inbox.confirm(names[1])
    inbox.take("worker")


def sizes(database):
    return {table: len(rows) for table, rows in contents.every_row(database).items()}


def test_every_table_stops_growing(database, tmp_path):
    with ClockedInbox(database, tmp_path, "{max_items: 20}") as inbox:
        inbox.subscribe("ci", None, "q", auto=True, start="new", consume="on-ack", expire="3d")
        inbox.subscribe("optional", None, "elsewhere", auto=True, expire="3d")
        inbox.subscribe("pool", "worker", "q", share="one", consume="on-ack", max_attempts=1)
        days = {}
        for day in range(LONGEST_MEMORY + 3):
            live_a_day(inbox, day)
            days[day] = sizes(database) if day >= LONGEST_MEMORY else None
        assert len(inbox.status()) == 4 * 19 + 1
    steady = days[LONGEST_MEMORY]
    assert all(count for table, count in steady.items() if table != "queue_limits"), steady
    assert [days[LONGEST_MEMORY + more] for more in range(3)] == [steady] * 3
    assert (steady["items"], steady["places"], steady["sessions"]) == (4 * 20, 280, 140)
