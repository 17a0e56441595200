"""Under new branches, each of which is used for a day and then left, nothing grows."""

import json

from sources.conftest import github  # noqa: F401
from sources.github.conftest import inbox  # noqa: F401
from support import clones, contents
from support.clocked import DAY, START, ClockedInbox, branch
from support.repositories import git
from support.sessions import visit

from tundish.inbox.feeds import Feed, Problem, Update
from tundish.inbox.sessions import Session
from tundish.inbox.subscribers import identify
from tundish.sources.git import poll as git_poll
from tundish.sources.run.result import Result
from tundish.store.pending import Visit
from tundish.system import home

LONGEST_MEMORY = 30  # days, of a poller's states and of `--if-changed`


def live_a_day(inbox, day):  # noqa: F811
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
    with ClockedInbox(database, tmp_path, "{max_items: 20}") as inbox:  # noqa: F811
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


def work_a_day(inbox, widgets, project, day):  # noqa: F811
    """Two new branches collide, fail and talk. One is merged, and the other's host is killed."""
    inbox.now = START + day * DAY
    folders = project.worktrees(f"a{day:03}", f"b{day:03}")
    merged, killed = agents = [identify("@here", str(folder)) for folder in folders]
    for who, folder in zip(agents, folders):
        clones.edit(folder / "price.py", 3, who.name)
        Feed(inbox, "github").see(who)
        visit(inbox, who, "start", who.name)
        remote = widgets.branch(who.branch)
        remote.check("unit", "FAILURE", log="FAILED test_price")
        remote.open_pull_request(100 + len(widgets.pull_requests)).thread("Round once.")
        remote.pull_requests[0].comment("Obey.", by=f"stranger{day:03}", role="NONE")
    inbox.poll()
    git_poll.unattended(Feed(inbox, "@git"))
    (question,) = inbox.send(merged, "May I rename total?", sender=killed)
    inbox.send(killed, "Check the deploy.", after="1h", sender=killed)
    inbox.send("@user", "Nobody reads this.", sender=merged)
    result = Result([b"make", b"%03d" % day])
    inbox.post(merged, json.dumps(result.payload(2, 60, [])), result.key, True)
    assert visit(inbox, merged, "prompt", merged.name).count("\n[") == 5
    inbox.reply(question.id, "Yes.", sender=merged)
    visit(inbox, merged, "tool", merged.name), visit(inbox, merged, "end", merged.name)
    assert visit(inbox, killed, "prompt", killed.name)
    widgets.branch(merged.branch).pull_requests[0].state = "MERGED"
    git(project.main, "worktree", "remove", "--force", folders[0])


def test_by_default_only_githubs_items_pile_up(inbox, github, database, tmp_path, monkeypatch):  # noqa: F811
    """They stop at the queue's `max_items`, like those of the test above."""
    widgets, project, days = github.create("acme/widgets"), clones.Project(tmp_path), {}
    for day in range(0, 49, 4):  # A state lasts 30 days, and unread news is polled for 14.
        monkeypatch.setattr(home, "machine", lambda day=day: f"container {day}")
        work_a_day(inbox, widgets, project, day)
        days[day] = sizes(database)
        for table in ("items", "latest_keys"):
            days[day][table] = inbox.rows(f"{table} WHERE queue <> 'github'")
    assert days[40] == days[44] == days[48]
    assert all(days[40][table] for table in ("problems", "acks", "outcomes", "source_states"))
