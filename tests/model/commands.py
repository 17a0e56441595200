"""Commands with random arguments, each run on an inbox and on the reference model."""

import copy
import functools
import itertools
import json
from unittest import mock

import pytest
from hypothesis import assume, note
from model import reference_pull
from model.expressions import FILTERS, TEMPLATES
from model.promises import Promises
from model.reference import Model, RefusedError, Rules
from support.printed import ids
from support.stopwatches import Stopwatch

from tundish import ConflictError, Inbox, TundishError
from tundish.inbox.pull.plan import Planner
from tundish.store import subscriptions
from tundish.store.pending import Visit

QUEUES = {"ci": 6, "logs": 1}
NAMES = ["a", "b", "long-" * 12]
SUBSCRIBERS = ["w1", "w2"]
EVENTS = list(itertools.product("xy", ["start", "prompt", "prompt", "tool", "stop"]))
EVENTS += [(None, "stop")]
STEPS = [1, 4, 5, 5, 10, 10, 20, 30, 100, -1, -5, -30]
# A reader of its own plain subscription, which no random command changes, moves or ends.
WITNESS = "witness"
LIMITS = [{}, {"max_items": 3}, {"max_age": 30}, {"max_items": 5, "max_age": 60}]


def choose(dice, weights):
    return dice.choices(list(weights), list(weights.values()))[0]


def sometimes(dice, chance, values):
    return dice.choice(list(values)) if dice.random() < chance else None


def any_payload(dice):
    length = dice.choice([0, 0, 3, dice.randrange(100), dice.randrange(300)])
    return {"n": dice.randrange(8), "text": dice.choice("aé€😀") * length}


def any_rules(dice, usual_share, expire):
    """Mostly rules that can be used, and now and then a pair of flags that is refused."""
    share = sometimes(dice, 0.4, ["all", "one"]) or usual_share
    consume = choose(dice, {"on-read": 1, "on-ack": 4})
    is_latest = dice.random() < (0.3 if share == "all" else 0.02)
    gives_leases = (share, consume) == ("one", "on-ack")
    return Rules(
        queue=choose(dice, QUEUES),
        filter=sometimes(dice, 0.17, FILTERS),
        select="latest" if is_latest else choose(dice, {"since-last-read": 2, "latest-per-key": 1}),
        limit=sometimes(dice, 0.95 if is_latest else 0.4, [1, 2, 3, 12]),
        consume=consume,
        share=share,
        every=sometimes(dice, 0.3, [5, 20]),
        template=sometimes(dice, 0.08, TEMPLATES),
        lease=dice.choice([5, 10, 10, 100]),
        max_attempts=dice.choice([1, 1, 2, 3]),
        start=choose(dice, {"all": 3, "new": 1}),
        max_held=sometimes(dice, 0.3 if gives_leases else 0.02, [1, 2, 4]),
        priority=sometimes(dice, 0.2, [-1, 1]) or 0,
        expire=expire,
        overhear=dice.random() < 0.15,
    )


def outcome(action):
    """What a command gave, or how it was refused."""
    try:
        return action()
    except RefusedError as error:
        return ("refused", *error.args)
    except ConflictError as error:
        return ("refused", error.exit_code, str(error))
    except TundishError as error:
        assert error.exit_code == 2, error
        return ("refused", error.exit_code)


def break_the_pipe(_delivery):
    raise BrokenPipeError


class Commands:
    """Each command picks its arguments, mostly among things that exist, and runs on both sides."""

    WEIGHTS = {
        "publish": 20,
        "pull": 26,
        "step_the_clock": 14,
        "subscribe": 7,
        "join": 4,
        "ack": 7,
        "release": 4,
        "extend": 4,
        "retry": 5,
        "list": 3,
        "why": 6,
        "recall": 3,
        "race": 4,
        "fail_some_turns": 2,
        "stay_away": 2,
        "read_as_the_witness": 4,
        "seek": 2,
        "change": 3,
        "peek": 2,
        "fail_to_print": 2,
        "unsubscribe": 2,
        "purge": 1.5,
        "delete": 0.5,
    }

    def __init__(self, database, config, dice):
        limits = {queue: dice.choice(LIMITS) for queue in QUEUES}
        config.write_text(json.dumps({"format": 1, "queues": limits}))
        self.dice, self.model = dice, Model(limits, now=1000)
        self.inbox = Inbox(database, config, lambda: self.model.now, Stopwatch())
        self.usual_share = dice.choice(["all", "one"])
        self.expire, self.dedupe = sometimes(dice, 0.3, [100]), dice.choice([5, 10, 20])
        self.latest_time, self.receipts = self.model.now, dice.choice([0, 0.8])
        self.addressing, self.delaying = dice.choice([0, 0.4, 0.8]), dice.choice([0, 0.3, 0.6])
        self.promises = Promises(self.inbox)
        note(f"limits {limits}")
        if dice.random() < 0.4:
            self.inbox.subscribe(WITNESS, WITNESS, "ci")
            self.model.subscribe(WITNESS, WITNESS, Rules("ci"))
        for _ in range(4):
            self.subscribe()

    def run_one(self, dice):
        self.dice = dice
        command = choose(dice, self.WEIGHTS)
        if command in ("release", "extend", "retry") and not self.model.leases():
            command = sometimes(dice, 0.1, [command]) or "pull"
        getattr(self, command)()
        self.follow_the_sweep()
        # A pull deals with 1000 lapsed leases at a time, and which of equals come first is open.
        assume(all(len(s.leases) <= 1000 for s in self.model.subscriptions.values()))

    def follow_the_sweep(self):
        """A retired binding may go, but not before it has been retired for as long again."""
        with self.inbox.pool.borrow() as db, db.read():
            for s in self.model.subscriptions.values():
                for name in s.readers.keys() - s.present(self.model.now):
                    if not subscriptions.is_bound(db, s.name, name):
                        assert self.model.now >= s.leave(name).retire_at + self.expire

    def agree(self, command, real, expected):
        note(f"at {self.model.now}: {command}")
        got, wanted = outcome(real), outcome(expected)
        assert got == wanted, (got, wanted)
        return got

    def same_call(self, method, *args):
        real, expected = getattr(self.inbox, method), getattr(self.model, method)
        self.agree(f"{method}{args}", lambda: real(*args), lambda: expected(*args))

    def any_binding(self):
        held = self.model.subscriptions.values()
        bindings = [(s.name, who) for s in held for who in s.readers if who != WITNESS]
        anything = (self.dice.choice(NAMES), self.dice.choice(SUBSCRIBERS))
        return (bindings and sometimes(self.dice, 0.95, bindings)) or anything

    def any_claim(self):
        """An item, a subscriber, and perhaps a subscription."""
        name, subscriber = self.any_binding()
        id = self.model.last_id - self.dice.randrange(-1, 6)
        if leases := self.model.leases():
            lease = sometimes(self.dice, 0.85, leases)
            if lease:
                name, id, _, owner, *_ = lease
                subscriber = sometimes(self.dice, 0.7, [owner]) or subscriber
        return id, subscriber, sometimes(self.dice, 0.8, [name])

    def any_pull(self):
        name, subscriber = self.any_binding()
        budget = self.dice.choice([None, 400, 1024, 3000, *self.dice.sample(range(400, 800), 3)])
        event = sometimes(self.dice, self.receipts, EVENTS)
        return sometimes(self.dice, 0.4, [name]), subscriber, budget, event

    def real_pull(self, name, subscriber, budget, event, **options):
        visit = event and Visit(event[0] or "z", event[1], receipts=bool(event[0]))
        options.update(max_bytes=budget, json=not budget, event=visit)
        delivery = self.inbox.pull(name, subscriber, **options)
        self.promises.check_pull(delivery, self.model.now, bool(event) and event[1] == "stop")
        return delivery.output

    def step_the_clock(self, steps=STEPS):
        self.model.now += self.dice.choice(steps)
        self.latest_time = max(self.latest_time, self.model.now)

    def publish(self):
        dice = self.dice
        # Once the clock has stepped back, a lapsed sighting may or may not have been swept.
        dedupe = sometimes(dice, 0.3 * (self.model.now == self.latest_time), [self.dedupe])
        queue, key = choose(dice, QUEUES), sometimes(dice, 0.6, ["clé", "clé", "k"])
        if_changed = bool(key and not dedupe and dice.random() < 0.4)
        payloads = [any_payload(dice) for _ in range(dice.choice([1, 1, 2, 4, 12]))]
        if dice.random() < 0.01:
            payloads += [{"n": 1, "text": ""}] * dice.randrange(995, 1005)
        after = sometimes(dice, self.delaying, [5, 10, 20, 40])
        options = {"key": key, "dedupe": dedupe, "if_changed": if_changed, "after": after}
        options["wake"] = dice.random() >= self.delaying / 2
        agents = [*SUBSCRIBERS, *self.model.subscriptions.keys() & {WITNESS}]
        tos = [sometimes(dice, self.addressing, agents) for _ in range(dice.choice([1, 1, 3]))]
        entries = [(payload, tos[payload["n"] % len(tos)]) for payload in payloads]

        def real():
            if len(tos) > 1:
                ids = self.inbox.publish_many(
                    queue, payloads, to=lambda p: tos[p["n"] % 3], **options
                )
            else:
                ids, lines = [], "".join(json.dumps(p) + "\n" for p in payloads).encode()
                self.inbox.publish_input(
                    queue, [lines], ids.extend, each=True, to=tos[0], **options
                )
            for id, (_, to) in zip(ids, entries):
                self.promises.make(id, queue, to, after and self.model.now + after, options["wake"])
            return ids

        self.agree(
            f"publish {queue} {options} {[(payload['n'], to) for payload, to in entries[:12]]}",
            real,
            lambda: self.model.publish(queue, entries, **options),
        )

    def subscribe(self, has_rules=True):
        name, subscriber = self.dice.choice(NAMES), self.dice.choice(SUBSCRIBERS)
        rules = any_rules(self.dice, self.usual_share, self.expire) if has_rules else None

        def real():
            done = self.inbox.subscribe(name, subscriber, **(vars(rules) if rules else {}))
            return done.change, done.newly_bound

        command = f"subscribe {name} {subscriber} {rules}"
        self.agree(command, real, lambda: self.model.subscribe(name, subscriber, rules))

    def join(self):
        self.subscribe(has_rules=False)

    def change(self):
        name, rules = self.any_binding()[0], any_rules(self.dice, self.usual_share, self.expire)
        changes = dict(
            self.dice.sample(sorted(vars(rules).items() - {("queue", rules.queue)}, key=str), 2)
        )
        unset = [rule for rule, value in changes.items() if value is None]
        self.agree(
            f"change {name} {changes}",
            lambda: self.inbox.change(name, unset=unset, **changes) and None,
            lambda: self.model.change(name, changes),
        )

    def seek(self):
        name, subscriber = self.any_binding()
        self.same_call(
            "seek", name, max(self.model.last_id - self.dice.randrange(-1, 9), 1), subscriber
        )

    def why(self):
        id = self.model.last_id - self.dice.randrange(12)

        def real():
            fates = self.inbox.why(id)
            told = {
                (f.subscription, f.subscriber): (f.verdict, f.details.get("times")) for f in fates
            }
            return {who: told.get(who) for who in self.model.why(id)}

        self.agree(f"why {id}", real, lambda: self.model.why(id))

    def race(self):
        """A rival pulls or acks between a pull's plan and its lock. Either may count as first."""
        args, rival, claim = self.any_pull(), self.any_pull(), self.any_claim()
        args, rival = (*args[:3], None), (*rival[:3], None)
        real_rival, model_rival = self.dice.choice(
            [
                (lambda: self.real_pull(*rival), lambda m: reference_pull.pull(m, *rival)),
                (lambda: self.inbox.ack(*claim), lambda m: m.ack(*claim)),
            ]
        )
        rivals, plan = [], Planner.plan

        def overtaken(planner, *under_the_lock):
            made = plan(planner, *under_the_lock)
            if not under_the_lock and not rivals:
                rivals.append(None)
                rivals[0] = outcome(real_rival)
            return made

        note(f"at {self.model.now}: pull{args} against pull{rival} or ack{claim}")
        with mock.patch.object(Planner, "plan", overtaken):
            result = outcome(lambda: self.real_pull(*args))
        real = {"pull": result, "rival": rivals[0] if rivals else outcome(real_rival)}
        steps = {"pull": lambda m: reference_pull.pull(m, *args), "rival": model_rival}
        before = self.model
        for order in itertools.permutations(steps):
            self.model = copy.deepcopy(before)
            expected = {step: outcome(functools.partial(steps[step], self.model)) for step in order}
            if expected == real and self.real_states() == self.model_states():
                return
        raise AssertionError(f"no order gives {real}")

    def unsubscribe(self):
        self.same_call("unsubscribe", *self.any_binding())

    def delete(self):
        name, force = self.dice.choice(NAMES), self.dice.random() < 0.5
        self.agree(
            f"delete {name} {force=}",
            lambda: self.inbox.delete(name, force=force),
            lambda: self.model.delete(name, force),
        )

    def fail_some_turns(self):
        """Prompts with no model run between them, as in an outage."""
        args = (*self.any_pull()[:3], (self.dice.choice("xy"), "prompt"))
        if self.receipts:
            for _ in range(self.dice.choice([1, 5, 5])):
                self.pull(args)
            self.step_the_clock([0, 3599, 3600, 86399, 86400, 86400])
            self.pull((*args[:3], self.dice.choice([None, args[3], args[3]])))

    def stay_away(self):
        """Everyone retires, and items go meanwhile."""
        if self.expire:
            self.step_the_clock([120])
            self.dice.choice([self.publish, self.purge])()

    def read_as_the_witness(self):
        if WITNESS in self.model.subscriptions:
            self.pull((None, WITNESS, 1024, (None, "stop")))
            while self.pull((None, WITNESS, None, None)):
                pass
            self.promises.check_nothing_is_lost(WITNESS, WITNESS, "ci", self.model.now)

    def pull(self, args=None):
        args = args or self.any_pull()
        return self.agree(
            f"pull{args}",
            lambda: self.real_pull(*args),
            lambda: reference_pull.pull(self.model, *args),
        )

    def peek(self):
        args = (*self.any_pull()[:3], None)
        self.agree(
            f"peek{args}",
            lambda: self.real_pull(*args, peek=True),
            lambda: reference_pull.pull(copy.deepcopy(self.model), *args),
        )

    def fail_to_print(self):
        args = (*self.any_pull()[:3], None)
        output = outcome(lambda: reference_pull.pull(copy.deepcopy(self.model), *args))
        if output and isinstance(output, bytes):
            note(f"at {self.model.now}: pull{args} into a broken pipe")
            self.model.see(args[1])
            with pytest.raises(BrokenPipeError):
                self.real_pull(*args, emit=break_the_pipe)

    def ack(self):
        self.same_call("ack", *self.any_claim())

    def release(self):
        self.same_call("release", *self.any_claim())

    def extend(self):
        self.same_call("extend", *self.any_claim(), sometimes(self.dice, 0.5, [1, 30]))

    def retry(self):
        id, _, name = self.any_claim()
        ids = self.dice.choice([None, None, [id], [id, id + 1]])
        self.same_call("retry", name or NAMES[0], ids)

    def purge(self):
        self.same_call("purge", choose(self.dice, QUEUES), sometimes(self.dice, 0.7, [5, 20]))

    def list(self):
        queue, limit = choose(self.dice, QUEUES), self.dice.choice([-1, 0, 2, 50])
        unacked = self.dice.random() < 0.5
        name = sometimes(self.dice, 0.5 * unacked, NAMES)
        keys = sorted({item["key"] for item in self.model.items.values() if item["key"]})
        key, filter = sometimes(self.dice, 0.3, keys or ["k"]), sometimes(self.dice, 0.2, FILTERS)
        options = {"key": key, "unacked": unacked, "subscription": name, "limit": limit}
        find = functools.partial(self.inbox.matching, filter=filter) if filter else self.inbox.items
        self.agree(
            f"list {queue} {filter} {options}",
            lambda: [item.to_json() for item in find(queue, **options)],
            lambda: self.model.list(Rules(queue, filter), key, unacked, name, limit),
        )

    def recall(self):
        name, subscriber = self.any_binding()
        options = {"limit": self.dice.choice([1, 3, 10]), "unacked": self.dice.random() < 0.5}
        if name not in self.model.subscriptions or self.model.find(name).has_one_story:
            self.agree(
                f"recall {name} {subscriber} {options}",
                lambda: ids(self.inbox.recall(name, subscriber, max_bytes=99_000, **options)),
                lambda: self.model.recall(name, subscriber, **options),
            )

    def real_states(self):
        status = [{**vars(row), "last_error": bool(row.last_error)} for row in self.inbox.status()]
        leases = [tuple(vars(lease).values())[:-1] for lease in self.inbox.leases()]
        return self.past_the_removed(status), leases, list(self.inbox.queues().items())

    def model_states(self):
        return self.past_the_removed(self.model.status()), self.model.leases(), self.model.queues()

    def past_the_removed(self, status):
        """Among ids that are gone, one position is as good as another."""
        removed = self.model.last_removed
        return [{**row, "cursor": max(row["cursor"], removed[row["queue"]])} for row in status]

    def compare_states(self):
        for real, expected in zip(self.real_states(), self.model_states()):
            assert real == expected
