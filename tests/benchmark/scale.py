"""The same commands on a small inbox, and on one that has grown for a long time."""

import itertools
import shutil

from benchmark import inboxes, startup
from benchmark.timing import Job, interleave, milliseconds, print_table

_SMALL, _LARGE = 10_000, 1_000_000


def measure(bench):
    users = {size: bench.user() for size in (_SMALL, _LARGE)}
    for size, user in users.items():
        _fill(user, size)
    rows = []
    for commands in (_commands, _publish_for_the_abandoned):
        small, large = (commands(user, size) for size, user in users.items())
        interleave([*small.values(), *large.values()], max(bench.rounds // 3, 3))
        rows += [
            [name, milliseconds(job.cpu), milliseconds(grown.cpu), f"{grown.ratio(job):.2f}"]
            for (name, job), grown in zip(small.items(), large.values())
        ]
    shutil.rmtree(users[_LARGE].root)
    print_table(["Command", f"{_SMALL:,} items", f"{_LARGE:,} items", "Ratio"], rows)


def _fill(user, size):
    """`worker` has been given, and has acked, every build. `gone` has abandoned every event."""
    inboxes.fill(user, size)
    with inboxes.open_inbox(user) as inbox:
        inbox.subscribe("abandoned", "gone", "events")
        inbox.subscribe("acked", "worker", "builds", share="one")
        while inbox.pull("acked", "worker", json=True):
            pass
        inbox.subscribe("current", "current", "events", select="latest-per-key", limit=5)
        inbox.subscribe("urgent", "ranked", "events", priority=9, limit=1)
        inbox.subscribe("routine", "ranked", "builds", limit=1)
        inbox.subscribe("rewound", "seeker", "events")
        inbox.subscribe("jobs", "leaser", "events", share="one", consume="on-ack", limit=1)
        for number in range(100):
            queue = ("events", "builds")[number % 2]
            inbox.subscribe(f"other{number}", f"agent{number}", queue, start="new")


def _commands(user, size):
    def job(*words, expect, **options):
        return Job(user, [user.program, *map(str, words)], expect=expect, **options)

    def pull(subscriber, expect):
        return job("pull", "--due", "--as", subscriber, "--max-bytes=2000", expect=expect)

    def lease_one():
        ack.argv[-1] = str(
            user.json_lines("pull", "jobs", "--as=leaser", "--json")[0]["items"][0]["id"]
        )

    def change_payload():
        changed.argv[-1] = str(next(numbers))

    def turn_around():
        seek.argv[-1] = str(next(ends))

    numbers, ends = itertools.count(), itertools.cycle([size, 1])
    ack = job("ack", "--as=leaser", 0, expect=b"acked", before=lease_one)
    key = f"--key=job{size // 10}"
    changed = job("publish", "builds", key, "--if-changed", 0, expect=b"\n", before=change_payload)
    seek = job("seek", "--as=seeker", "rewound", 0, expect=b"will read", before=turn_around)
    return {
        **startup.commands(user),
        "`ack`": ack,
        "A pull by `--priority`": pull("ranked", b"subscription=urgent"),
        "A pull of 5 under `latest-per-key`": pull("current", b"delivered=5"),
        "`publish --if-changed`": changed,
        "`why`": job("why", size + size // 2, expect=b"worker"),
        "`recall`": job("recall", "--as=worker", expect=b"[builds#"),
        "`list`": job("list", "events", expect=b"job"),
        "`list --key`": job("list", "builds", "--key=job1000", expect=b"job1000"),
        "`seek`, from one end to the other": seek,
        "`status` of one who keeps up": job("status", "--as=idle", expect=b"failures"),
        "`status` of all": job("status", expect=b"abandoned"),
    }


def _publish_for_the_abandoned(user, size):
    """It gives the idle subscriber something to read, so it is measured last."""
    publish = Job(user, [user.program, "publish", "events", "{}"], expect=b"\n")
    return {"A publish to a queue that a reader has abandoned": publish}
