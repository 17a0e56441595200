"""`kill -9` at any moment loses nothing that was promised."""

import collections
import itertools
import json
import os
import random
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import hazards
from support.hazards import subscribe
from support.killer import Killer
from support.user import finish, wait_until

LEASE = 60
ROUNDS, KILLS_A_ROUND, THREADS = 4, 50, 4
WORKERS = ("w1", "w2")
DELAYS = (0, 0, LEASE, 2 * LEASE)
MAIL = "tundish:mail"
MODES = {
    "all-read": ("--share", "all", "--consume", "on-read"),
    "all-ack": ("--share", "all", "--consume", "on-ack", "--filter", ".payload > 0"),
    "one-read": ("--share", "one", "--consume", "on-read", "--filter", ".payload > 0"),
    "one-ack": ("--share", "one", "--consume", "on-ack", "--lease", LEASE, "--max-attempts", 99),
}


class Storm:
    """Runs random commands, kills most of them, and notes what each had printed by then.

    The clock stands still during a round, so every lease of a round is live until its end.
    Each payload or text is a number of its own, which tells whom it is for and when, even if the
    command was killed before it could print an id.
    """

    def __init__(self, user):
        self.user = user
        self.round = 0
        self._killer = Killer(user)
        self.kills = self._killer.kills
        self.published = []  # an id and its payload
        self.sent = []  # the same, for messages and replies
        self.questions = []  # a message to reply to, its sender and its addressee
        self.promised = {}  # by payload, its addressee and the round in which it is due
        self.printed = []  # a subscription, a subscriber, an id and its payload
        self.committed = []  # a subscription, a subscriber, an id and the round
        self.acked = []  # an id of `one-ack`, and the round
        self._payloads = itertools.count(1)

    def next_round(self):
        self.round += 1
        self.user.set_time(1000 + self.round * LEASE)

    def rage(self, seed):
        dice = random.Random(seed)
        while len(self.kills) < self.round * KILLS_A_ROUND:
            actions = [self.publish, self.stream, self.send, self.reply, *[self.work] * 4]
            dice.choice(actions)(dice)

    def promise(self, to, delay=0):
        payload = next(self._payloads)
        self.promised[payload] = to, self.round + delay // LEASE
        return payload

    def publish(self, dice):
        to, delay = dice.choice([None, *WORKERS]), dice.choice(DELAYS)
        payload = self.promise(to, delay)
        _, lines = self.run(dice, "publish", "q", payload, *options(to=to, after=delay))
        self.published += zip(map(int, lines), [payload])

    def stream(self, dice):
        to, delay = dice.choice([None, *WORKERS]), dice.choice(DELAYS)
        payloads = [self.promise(to, delay) for _ in range(dice.randint(1, 12))]
        command = ("publish", "q", "--each", *options(to=to, after=delay))
        _, lines = self.run(dice, *command, stdin="\n".join(map(str, payloads)))
        self.published += zip(map(int, lines), payloads)

    def send(self, dice):
        (sender, to), delay = dice.sample(WORKERS, 2), dice.choice(DELAYS)
        self.tell(dice, "send", to, self.promise(to, delay), "--as", sender, *options(after=delay))

    def ask(self, sender, to):
        (item_id,) = self.tell(None, "send", to, self.promise(to), "--as", sender)
        self.questions.append((item_id, sender, to))

    def reply(self, dice):
        item_id, asker, to = dice.choice(self.questions)
        self.tell(dice, "reply", item_id, self.promise(asker), "--as", to)

    def tell(self, dice, command, whom, text, *rest):
        _, lines = self.run(dice, command, whom, text, *rest)
        ids = [int(line.split("\t")[0]) for line in lines]
        self.sent += zip(ids, [text])
        return ids

    def work(self, dice):
        worker = dice.choice(WORKERS)
        ids = self.pull(dice, dice.choice([*MODES, "--due"]), worker)
        for name in ("all-ack", "one-ack"):
            for item_id in ids[name][:2]:
                _, lines = self.run(dice, "ack", item_id, "--as", worker, "--subscription", name)
                if name == "one-ack" and lines == [f"acked {item_id}"]:
                    self.acked.append((item_id, self.round))

    def pull(self, dice, which, worker):
        """The ids that the pull committed, by subscription."""
        code, lines = self.run(dice, "pull", which, "--as", worker, "--json")
        ids = collections.defaultdict(list)
        for batch in map(json.loads, lines):
            assert (batch["parked"], batch["errors"], batch["dropped"]) == (0, 0, 0)
            name = batch["subscription"]
            for item in batch["items"]:
                payload = int(item["payload"]["text"]) if name == MAIL else item["payload"]
                to, due = self.promised[payload]
                assert self.round >= due, f"{item} came early"
                assert to in (None, worker) or name.startswith("one"), f"{worker} got {item}"
                self.printed.append((name, worker, item["id"], payload))
                if code == 0:
                    self.committed.append((name, worker, item["id"], self.round))
                    ids[name].append(item["id"])
        return ids

    def run(self, dice, *args, stdin=""):
        """The exit code and the whole lines of a command."""
        command = args[0]
        result, lines = self._killer.run(dice, *args, stdin=stdin)
        if command == "ack" and result.code == 2:
            assert result.err == f"tundish: no item {args[1]}\n"  # Retention came first.
        elif result.code != -signal.SIGKILL:
            assert result.err == "" and result.code in ((0, 3) if command == "ack" else (0,))
        return result.code, lines


def options(**values):
    return [f"--{name}={value}" for name, value in values.items() if value]


def repeated(values):
    return [value for value, count in collections.Counter(values).items() if count > 1]


def test_hundreds_of_kills_lose_no_item_and_give_none_early_twice_or_to_another(anyone):
    anyone.configure("queues:\n  q: {max_items: 20}\n")
    for name, rules in MODES.items():
        for worker in WORKERS:
            subscribe(anyone, *rules, name=name, to=worker)
    storm = Storm(anyone)
    for number in range(ROUNDS):
        storm.next_round()
        for sender, to in itertools.permutations(WORKERS):
            storm.ask(sender, to)
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(storm.rage, range(number * THREADS, (number + 1) * THREADS)))
        hazards.assert_sound(anyone)
    for _ in range(max(DELAYS) // LEASE):
        storm.next_round()
    for worker in WORKERS:
        while storm.pull(None, "--due", worker):
            pass

    assert len(storm.kills) >= 200
    assert {"publish", "pull", "send", "reply"} <= set(storm.kills)
    assert repeated(item_id for item_id, _ in storm.published + storm.sent) == []
    for name, worker in itertools.product(MODES, WORKERS):
        readers = WORKERS if name.startswith("one") else [worker]
        seen = {(i, payload) for n, w, i, payload in storm.printed if n == name and w in readers}
        own = {(i, p) for i, p in storm.published if storm.promised[p][0] in (None, *readers)}
        assert own - seen == set(), f"{name} lost items"
    assert repeated((n, w, i) for n, w, i, _ in storm.committed if not n.startswith("one")) == []
    assert repeated(i for n, _, i, _ in storm.committed if n == "one-read") == []
    leases = [(i, round_) for n, _, i, round_ in storm.committed if n == "one-ack"]
    assert repeated(leases) == []
    acked_in = dict(storm.acked)
    assert [(i, round_) for i, round_ in leases if round_ > acked_in.get(i, round_)] == []
    assert_no_message_is_lost_or_half_answered(storm)


def assert_no_message_is_lost_or_half_answered(storm):
    mail = storm.user.json_lines("list", "@mail", "--limit=-1")
    results = {item["id"]: item["acks"][0]["result"] for item in mail if "acks" in item}
    replies = [item["payload"] for item in mail if "answers" in item["payload"]]
    assert results == {reply["answers"]: reply["text"] for reply in reversed(replies)}
    stored = {(item["id"], int(item["payload"]["text"])) for item in mail}
    assert set(storm.sent) <= stored
    seen = {(i, text) for name, _, i, text in storm.printed if name == MAIL}
    assert [i for i, _ in stored - seen if i not in results] == []


@pytest.mark.parametrize("flags", [(), ("--jq", ".")], ids=["plain", "jq"])
def test_a_killed_stream_keeps_every_id_that_it_printed(anyone, flags):
    anyone.configure("queues:\n  q: {}\n")
    ids = anyone.work / "ids"
    numbers = anyone.start("1000000000", program="seq")
    with ids.open("wb") as file:
        stream = anyone.start("publish", "q", "--each", *flags, stdin=numbers.stdout, stdout=file)
    wait_until(lambda: ids.stat().st_size > 2000)
    stream.kill()
    assert finish(stream).code == -signal.SIGKILL

    printed = [int(line) for line in ids.read_text().split("\n")[:-1]]
    stored = [
        (item["id"], item["payload"]) for item in anyone.json_lines("list", "q", "--limit=-1")
    ]
    assert stored[: len(printed)] == list(zip(printed, itertools.count(1)))
    hazards.assert_sound(anyone)


def test_a_pull_that_is_killed_while_it_prints_consumes_nothing(anyone):
    process = hazards.start_stalled_pull(anyone)
    process.kill()
    process.wait()
    assert hazards.total("delivered", hazards.pull(anyone)) == 1


def test_an_evaluator_does_not_outlive_a_killed_pull_or_hold_its_locks(anyone):
    subscribe(anyone, "--filter", hazards.ENDLESS)
    anyone.publish("q", 1)
    process = anyone.start("pull", "s", "--as", "reviewer")
    evaluator = hazards.busy_evaluator(process)
    os.kill(evaluator, signal.SIGSTOP)
    process.kill()
    try:
        assert finish(process).out == ""
        subscribe(anyone)
        assert hazards.item_lines(hazards.pull(anyone)) == ["[q#1] 1"]
    finally:
        if not hazards.has_ended(evaluator):
            os.kill(evaluator, signal.SIGCONT)
    wait_until(lambda: hazards.has_ended(evaluator))


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
class TestAtEachSystemCall:
    def test_an_id_is_printed_only_once_its_item_is_synced_to_disk(self, user):
        user.publish("q", 1)
        trace = ("-y", "-o", "trace", "-e", "trace=write,pwrite64,fsync,fdatasync")
        assert user(*trace, "tundish", "publish", "q", "2", program="strace") == "2\n"
        before_the_id = (user.work / "trace").read_text().partition("write(1<")[0]
        on_the_log = re.findall(r"^(\w+)\(\d+<.*-wal>", before_the_id, re.MULTILINE)
        assert "pwrite64" in on_the_log
        assert on_the_log[-1] in ("fsync", "fdatasync")

    @pytest.mark.parametrize("call", ["fsync,fdatasync", "unlink,unlinkat", "ftruncate"])
    def test_a_creator_that_is_killed_leaves_a_database_that_works(self, user, call):
        for nth in itertools.count(1):
            database = user.work / f"{nth}.db"
            kill = ("-o", os.devnull, "-e", f"inject={call}:signal=KILL:when={nth}")
            command = ("tundish", "--db", database, "publish", "q", "1")
            first = user.run(*kill, *command, program="strace", stderr=subprocess.DEVNULL)
            if first.code == 0:
                break
            user("--db", database, "publish", "q", "2")
            payloads = [item["payload"] for item in user.json_lines("--db", database, "list", "q")]
            assert payloads == [1, 2] or (payloads == [2] and first.out == "")
            assert hazards.sql(database, "PRAGMA integrity_check") == [("ok",)]
        assert nth > 1
