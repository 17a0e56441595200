"""No everyday call does more work as a queue, its history or the number of branches grows.

The work is SQLite's virtual machine steps, which show a walk along an index as well as a scan.
"""

import pytest
from support import contents, crowd
from support.clocked import HOUR, POOL, START, ClockedInbox, branch

from tundish.inbox.feeds import Feed, Update
from tundish.inbox.sessions import Session

SHORT, LONG = 300, 3000


def key_of(number):
    return [None, "one", str(number)][number % 3]


def add_history(inbox, size):
    """Items that were read in every mode and remembered, and a branch for every tenth."""
    inbox.subscribe("each", "w1", "q", consume="on-ack")
    inbox.subscribe("once", "w1", "q", share="one")
    inbox.subscribe("pool", "w1", "q", max_attempts=1, **POOL)
    inbox.subscribe("newest", "w1", "q", select="latest", limit=1)
    inbox.subscribe("current", "w1", "q", select="latest-per-key", priority=1)
    inbox.subscribe("failing", "w1", "q", filter="error")
    inbox.subscribe("behind", "slow", "q", select="latest-per-key", limit=2)
    inbox.subscribe("branches", None, "ci", auto=True)
    inbox.subscribe("optional", None, "ci", auto=True)
    inbox.publish_many("q", range(size), key_of, if_changed=True)
    inbox.publish_many("q", range(size), "one")
    inbox.publish_many("retired", range(size), dedupe="30d")
    while inbox.pull(None, "w1", json=True):
        inbox.now += 600  # This parks what was just leased.
    inbox.ack_many(range(1, size, 2), "w1", "each", result="done")
    inbox.change("pool", max_attempts=3, max_held=9)
    for name in ("each", "once", "pool", "current"):
        inbox.change(name, limit=2)
    inbox.now = START + HOUR * 9
    Feed(inbox, "ci").commit([Update(str(n), branch(n), 0, "state") for n in range(size)])
    for number in range(size // 10):
        inbox.take(branch(number))
        inbox.unsubscribe("optional", branch(number))
        Session(inbox, str(number)).note(folder="/")
    inbox.sql(f"""INSERT INTO spans SELECT 'newest', 'w2', id, id, 'skipped', NULL
        FROM items WHERE queue = 'q' AND id > {size // 2}""")


def everyday_calls(inbox):
    """Yields what it has just done."""
    inbox.publish("q", "plain")
    yield "publish"
    inbox.publish("q", "fresh", "one")
    yield "publish under a key"
    for _ in range(2):
        inbox.publish("q", "again", dedupe=60)
        inbox.publish("q", "same", "one", if_changed=True)
        inbox.publish("q", "first", "absent", if_changed=True, expect_every="1h")
    yield "publish a repeat"
    for name in ("each", "once", "pool", "newest", "current", "failing"):
        assert inbox.pull(name, "w1")
        yield f"pull {name}"
    assert inbox.pull("behind", "slow").batches[0].ids
    yield "pull far behind"
    assert inbox.status("slow")[0].unread >= SHORT
    yield "status far behind"
    first, second = [lease.id for lease in inbox.leases("pool")[-2:]]
    yield None
    inbox.extend(first, "w1", "pool")
    inbox.release(first, "w1", "pool", reason="busy")
    assert inbox.pull("pool", "w1").batches[0].ids[0] == first
    yield "extend, release and take again"
    for session, moment in [("a", "prompt"), ("b", "start"), ("b", "prompt"), ("b", "tool")]:
        inbox.pull(None, "w1", event=(session, moment), thorough=True, max_bytes=9000)
    inbox.confirm("b")
    yield "pull by priority, with receipts"
    assert not inbox.take("w1")
    yield "an idle pull"
    inbox.ack_many([first, second], "w1", "pool", result=1)
    inbox.ack(first, "w1", "each", result=2)
    assert len(inbox.show(first, wait=1).acks) == 3
    yield "ack with a result, and show it"
    for item_id in (first, 20, 22):
        inbox.why(item_id)
    yield "why"
    assert inbox.recall(None, "w1") and inbox.recall("each", "w1", unacked=True)
    assert inbox.unacked_tags("w1")
    yield "recall"
    for which in ({}, {"key": "one"}, {"key": "nowhere"}):
        list(inbox.items("q", limit=5, **which))
    inbox.queues()
    yield "list"
    for which in ({}, {"key": "one"}, {"unacked": True, "subscription": "each"}):
        matches = inbox.matching("q", ".id > 0", subscriber=branch(1), limit=5, **which)
        assert len(list(inbox.render(matches, "$branch", subscriber=branch(1)))) == 5
    yield "try a filter and a template"
    for name in ("each", "pool", "current"):
        inbox.seek(name, first, "w1")
        inbox.seek(name, first + 9, "w1")
    yield "seek"
    for name in ("each", "pool"):
        inbox.change(name, priority=2)
    yield "change"
    (late,) = inbox.fill("late")
    inbox.seek("failing", late + 1, "w1")
    inbox.postpone(late, "w1", "failing")
    inbox.pull("failing", "w1")
    assert not inbox.unsettled()
    yield "pull what was postponed"
    (late,) = inbox.fill("later")
    inbox.seek("each", late, "w1")
    assert inbox.pull("each", "w1", event=("c", "start"))
    inbox.ack(late, "w1", "each")
    yield "ack an open delivery"
    for name in ("each", "failing", "newest"):
        inbox.subscribe(name, "guest")
        inbox.unsubscribe(name, "guest")
    yield "join and leave"
    inbox.take(branch("new"))
    yield "a new branch's first pull"
    inbox.now += 2 * HOUR
    inbox.take(branch(1))
    Session(inbox, "1").note(wakes=1)
    yield "an idle pull that is noted"
    Feed(inbox, "ci").commit([Update("1", branch(1), 1, "new state", [("key", 1, True)])])
    yield "a poll"
    inbox.subscribe("brief", "gone", "other", expire=1)
    for _ in range(2):
        inbox.now += 61
        inbox.publish("other", 0)
    assert inbox.rows("bindings WHERE subscriber = 'gone'") == 0
    yield "expiry and the sweep"


def trimming_calls(inbox):
    inbox.config.retention("q").max_items = inbox.queues()["q"] - 2
    inbox.publish("q", "over")
    yield "trim by count"
    inbox.unsubscribe("behind", "slow")
    inbox.subscribe("behind", "late")
    inbox.sql("UPDATE items SET created_at = 0 WHERE id < 30")
    yield None
    inbox.publish("q", "held")
    yield "trim by age what is unread"
    assert inbox.dropped()["late"]


def steps_of_each_call(inbox, *scripts):
    steps, taken = {}, []
    with inbox.pool.borrow() as db:
        db._db()._sqlite.set_progress_handler(lambda: taken.append(1), 1)
    for calls in scripts:
        for name in calls(inbox):
            steps[name] = len(taken)
            taken.clear()
    del steps[None]
    assert all(steps.values())
    return steps


def slower(few, many):
    return {name: (few[name], many[name]) for name in few if many[name] > few[name] + 200}


def after_a_history(folder, size):
    with ClockedInbox(folder / f"{size}.db", folder, "{max_items: 99999, max_age: 9d}") as inbox:
        add_history(inbox, size)
        tables = contents.every_row(str(folder / f"{size}.db"))
        rows = {table: len(rows) for table, rows in tables.items()}
        return rows, steps_of_each_call(inbox, everyday_calls, trimming_calls)


def test_no_call_takes_more_steps_after_a_longer_history(quick_folder):
    few, short = after_a_history(quick_folder, SHORT)
    many, long = after_a_history(quick_folder, LONG)
    unchanged = {table for table in many if many[table] < 5 * few[table] + 1}
    assert unchanged == {
        *("queues", "subscriptions", "expectations"),
        *("queue_limits", "folders", "polls", "problems"),
    }
    assert not slower(short, long)


@pytest.mark.parametrize("more", [{"each": 600}, {"retired": 600}, {"active": 600}], ids=str)
def test_no_call_takes_more_steps_in_a_larger_crowd(quick_folder, more):
    def steps(name, sizes):
        with crowd.open_inbox(quick_folder / name, quick_folder) as inbox:
            list(crowd.calls(inbox))
            crowd.add_crowd(inbox, **sizes)
            return steps_of_each_call(inbox, crowd.calls, crowd.trimming_calls)

    small = {"active": 4, "retired": 4, "each": 6}
    grown = slower(steps("small.db", small), steps("large.db", {**small, **more}))
    # Before an item for everybody goes, each active reader's position is looked at.
    assert {name for name in grown if "active" not in more or "everybody" not in name} == set()
