"""Agents on branches: alone and in a crowd, sending, watching, and listed."""

import itertools
import json
import shutil
import time

from support import repositories
from support.user import wait_until

from benchmark import inboxes, startup
from benchmark.timing import Job, interleave, milliseconds, print_table
from tundish.inbox.feeds import Feed
from tundish.inbox.subscribers import Subscriber, identify
from tundish.sources.github.items import default_rules
from tundish.store.pending import Visit

_BRANCHES, _ITEMS, _RETIRED, _AGENTS = 1000, 1_000_000, 7000, 50
_AT_A_TIME = 50_000
_DAY = 86400


def crowd(bench):
    users = [bench.user(), bench.user()]
    alone, crowded = (_among(user, others) for user, others in zip(users, (0, _BRANCHES)))
    unretired, retired = (_after_retirement(bench.user(), count) for count in (0, _RETIRED))
    rounds = max(bench.rounds // 3, 3)
    interleave([*alone.values(), *crowded.values(), unretired, retired], rounds)
    shutil.rmtree(users[1].root)
    header = ["Command", "Alone", f"With {_BRANCHES:,} branches and {_ITEMS:,} items", "Ratio"]
    print_table(header, [[name, *_compared(alone[name], crowded[name])] for name in alone])
    header = ["Command", "Alone", f"With {_RETIRED:,} retired branches", "Ratio"]
    print_table(header, [["A publish that trims", *_compared(unretired, retired)]])


def agents(bench):
    user = bench.user()
    _start_on_a_branch(user)
    others = [_branch(number) for number in range(1, _AGENTS)]
    with inboxes.open_inbox(user) as inbox:
        Feed(inbox, "github").offer_subscription("github", default_rules("github"))
        for who in others:
            inbox.send(who, "Hello")
            inbox.pull(None, who, event=Visit(who.name, "prompt", "claude", "there", who.name))
        for who, key in itertools.product(others[::5], ("ci", "review")):
            fact = {"repo": who.repo, "branch": who.branch, "open": True, "text": "It failed"}
            inbox.publish("github", fact, key, to=who.name)
        assert [agent.waiting for agent in inbox.agents()].count(2) == 10
    watching, masking = _watching(bench), _masking(bench.user())
    jobs = {
        "`send`": Job(user, [user.program, "send", "widgets:topic-2", "Hello"], expect=b"topic-2"),
        f"`agents`, for {_AGENTS}, ten of them with GitHub's news unread": Job(
            user, [user.program, "agents"], expect=b"topic-49"
        ),
        **watching,
        **masking,
    }
    base = startup.floor(user)
    interleave([base, *jobs.values()], bench.rounds)
    rows = [[name, milliseconds(job.cpu), f"{job.ratio(base):.2f} F"] for name, job in jobs.items()]
    print_table(["Command", "CPU", "Against Python alone"], rows)
    print()
    for what, pair in {"Watching": watching, "Masking, with finding the branch,": masking}.items():
        without, with_it, *_ = pair.values()
        print(f"{what} adds {(with_it.ratio(without) - 1) * without.ratio(base):.3f} F.")
    lateness = milliseconds(max(_lateness(user) for _ in range(3)))
    print(f"A delayed item wakes its waiter within {lateness} of its time.")


def _branch(number):
    name = f"topic-{number}"
    return Subscriber(f"widgets:{name}", True, "example.org", "acme/widgets", name)


def _start_on_a_branch(user, *flags):
    """Its repository has no remote, so a poll asks nobody."""
    repositories.new_checkout(user.work, origin=None)
    with inboxes.open_inbox(user) as inbox:
        inboxes.subscribe_idly(inbox, None, auto=True)
    flags = flags or ["--watch=none"]
    startup.hook(user, "@here", "SessionStart", flags=flags, expect=b"tundish").run()
    return identify("@here", str(user.work)).name


def _compared(alone, other):
    return milliseconds(alone.cpu), milliseconds(other.cpu), f"{other.ratio(alone):.2f}"


def _among(user, others):
    """The others' items are unread, and half have keys. They lie ahead of this agent's position."""
    user.configure("queues:\n  news:\n    max_items: 10000\n")
    with inboxes.open_inbox(user) as inbox:
        for name, select in (("news", "since-last-read"), ("facts", "latest-per-key")):
            inbox.subscribe(name, None, "news", auto=True, select=select)
            inbox.subscribe(name, "idle")  # Deliveries move a position, so this is another agent.
        inbox.subscribe("news", "other")
    me = _start_on_a_branch(user)
    with inboxes.open_inbox(user) as inbox:
        for number in range(others):
            inbox.pull(None, _branch(number))
        for start in range(0, _ITEMS if others else 0, _AT_A_TIME):
            inbox.publish_many(
                "news",
                map(inboxes.event, range(start, start + _AT_A_TIME)),
                lambda event: f"job{event['run'] % 70}" if event["run"] % 2 else None,
                to=lambda event: f"widgets:topic-{event['run'] // 2 % others}",
            )

    def one_for_me():
        with inboxes.open_inbox(user) as inbox:
            inbox.publish("news", inboxes.event(1), "job1", to=me)

    publish = [user.program, "publish", "news", "--to=other", "--key=job1", "{}"]
    flags = ["--watch=none"]
    return {
        "An idle hook": startup.hook(user, "idle", flags=flags),
        "A hook that delivers": startup.hook(
            user, "@here", flags=flags, expect=b"delivered=1", before=one_for_me
        ),
        "`publish --to`": Job(user, publish, expect=b"\n"),
    }


def _after_retirement(user, count):
    user.configure("queues:\n  news:\n    max_items: 100\n")
    long_ago = time.time() - 20 * _DAY
    with inboxes.open_inbox(user, clock=lambda: long_ago) as inbox:
        inbox.subscribe("news", None, "news", auto=True, filter=".payload.branch == $branch")
        for number in range(count):
            inbox.pull(None, _branch(number))
    with inboxes.open_inbox(user) as inbox:
        for number in range(200):  # Their sweeps mark the retired, once for each.
            inbox.publish("news", inboxes.event(number))
    return Job(user, [user.program, "publish", "news", "{}"], expect=b"\n")


def _watching(bench):
    def hook(*flags, is_due=False):
        user = bench.user()
        user.configure("github:\n  every: 1h\ngit:\n  every: 1h\n")
        _start_on_a_branch(user, *flags)

        def settle():
            """So that no poll runs beside another job."""
            with inboxes.open_inbox(user) as inbox, inbox.pool.borrow() as db:
                wait_until(lambda: not _is_polling(db))
                if is_due:
                    with db.write():
                        assert not db.query("SELECT 1 FROM polls WHERE started_at = 0")
                        db.send("UPDATE polls SET started_at = 0 WHERE queue = '@git'")

        settle()
        return startup.hook(user, "@here", flags=flags, after=settle)

    return {
        "An idle `@here` hook, with `--watch none`": hook("--watch=none"),
        "The same, as it is installed": hook("--watch=github,git"),
        "One that starts a poll": hook("--watch=github,git", is_due=True),
    }


def _masking(user):
    me = _start_on_a_branch(user)
    user("subscribe", "five", "--as=@here", "--queue=plain", "--limit=5")
    with inboxes.open_inbox(user) as inbox:
        inboxes.publish(inbox, "plain", 10_000)
    pull = [user.program, "pull", "five", "--max-bytes=2000", "--as"]
    return {
        "A pull of 5, by a branch's full name": Job(user, [*pull, me], expect=b"delivered=5"),
        "The same as `@here`, which masks": Job(user, [*pull, "@here"], expect=b"delivered=5"),
    }


def _is_polling(db):
    with db.read():
        return db.query("SELECT 1 FROM polls WHERE ended_at IS NULL")


def _lateness(user):
    """Times are whole seconds, and so is an item's `due_at`."""
    user("subscribe", "alarm", "--as=sleeper", "--queue=alarm")
    waiter = user.start("pull", "alarm", "--as=sleeper", "--wait=1m", "--json")
    user("publish", "alarm", "--after=2s", "{}")
    line = waiter.stdout.readline()
    now = time.time()
    waiter.communicate()
    return now - json.loads(line)["items"][0]["due_at"]
