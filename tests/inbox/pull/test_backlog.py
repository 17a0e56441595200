"""A busy machine, a taken lock or a large backlog costs no item, and stops no pull."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.hazards import ENDLESS, MIB, busy_for, on_payload
from support.pulls import locked, publish, pulled, verdict
from support.stopwatches import short_of_time
from support.user import PATIENCE, wait_until

from tundish import DeadlineError, EvaluatorError, LockedError
from tundish.deadline import Deadline
from tundish.delivery.offer import OutOfTimeError
from tundish.evaluator.rule_program import RuleProgram
from tundish.inbox import waiters
from tundish.inbox.pull.evaluation import Evaluation

LEASED = {"share": "one", "consume": "on-ack"}
YEARS = 10 * 365 * 86400


@pytest.fixture
def evaluated(monkeypatch):
    """The id of each item that a filter has given its verdict on."""
    ids, matches = [], RuleProgram.matches

    def noting(self, items):
        for item, result in zip(items, matches(self, items)):
            ids.append(item.id)
            yield result

    monkeypatch.setattr(RuleProgram, "matches", noting)
    return ids


def pull_in_haste(inbox, **options):
    return inbox.pull(None, "ann", deadline=short_of_time(), **options)


def speed_up(inbox, rule, expression):
    """As if only a busy machine had made the rule slow. `subscribe` would do more than that."""
    with inbox.pool.borrow() as db, db.write():
        db.send(f"UPDATE subscriptions SET {rule}_jq = :quick", quick=expression)


@pytest.mark.parametrize("share", ["all", "one"])
@pytest.mark.parametrize("rule", ["filter", "template"])
def test_a_slow_item_is_postponed_and_then_delivered(inbox, clock, rule, share):
    inbox.subscribe("s", "ann", "q", share=share, **{rule: on_payload(1, ENDLESS)})
    publish(inbox, 1, 2)
    assert (pull_in_haste(inbox).batches[0].errors, verdict(inbox, 1)) == (1, "postponed")
    speed_up(inbox, rule, "true")
    assert pulled(inbox) == [2]
    clock.now += 59
    assert pulled(inbox) == []
    clock.now += 1
    (batch,) = inbox.pull(None, "ann").batches
    assert (batch.ids, batch.errors, verdict(inbox, 1)) == ([1], 0, "delivered")
    assert inbox.is_idle("ann")


def test_a_postponed_item_is_tried_ever_more_rarely_and_counts_once(inbox, clock):
    inbox.subscribe("s", "ann", "q", filter=ENDLESS)
    publish(inbox, 1)
    pull_in_haste(inbox)
    for seconds in (60, 120, 240):
        clock.now += seconds - 1
        assert inbox.is_idle("ann")
        clock.now += 1
        assert not inbox.is_idle("ann")
        assert not any(batch.errors for batch in pull_in_haste(inbox).batches)
    assert inbox.status()[0].errors == 0


@pytest.mark.parametrize("later", [[], [True]])
def test_what_latest_had_no_time_for_waits_unless_a_later_match_comes(inbox, later):
    inbox.subscribe("s", "ann", "q", select="latest", limit=1, filter=on_payload(0, ENDLESS))
    publish(inbox, True, False, 0)
    assert (pull_in_haste(inbox).batches[0].errors, verdict(inbox, 1)) == (3, "postponed")
    speed_up(inbox, "filter", ".payload == true")
    ids = publish(inbox, *later)
    assert (pulled(inbox), pulled(inbox)) == (ids or [1], [])
    assert verdict(inbox, 1) == ("skipped" if later else "delivered")


def test_the_extra_time_for_a_large_item_goes_to_no_other(inbox, monkeypatch):
    inbox.subscribe("s", "ann", "q", filter="true", template=".id")
    publish(inbox, "x" * 4 * MIB, 2, 3, 4, 5)
    render = RuleProgram.render

    def slowly(self, item):
        inbox.pool.stopwatch.now += 3 if item.id == 1 else 0.9
        return render(self, item)

    monkeypatch.setattr(RuleProgram, "render", slowly)
    assert pulled(inbox) == [1, 2, 3]


def test_no_lock_is_held_while_an_expression_runs(inbox, other, monkeypatch):
    inbox.subscribe("s", "ann", "q", filter="true", template=".id")
    publish(inbox, 1)
    calls = []

    def writing(method):
        def call(self, argument):
            with locked(other, lock_wait=0.01):
                calls.append(method.__name__)
            return method(self, argument)

        return call

    for name in ("matches", "render"):
        monkeypatch.setattr(RuleProgram, name, writing(getattr(RuleProgram, name)))
    assert inbox.wait_for_news("ann", lambda: True)
    assert pulled(inbox) == [1]
    assert calls == ["matches", "render"] * 2


def test_a_waiter_evaluates_each_item_once_and_saves_its_progress(inbox, other, evaluated):
    inbox.subscribe("s", "ann", "q", filter=".payload")
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(inbox.wait_for_news, "ann", lambda: True)
        try:
            for _ in range(3):
                last = publish(other, False, False)[-1]
                wait_until(lambda last=last: other.status()[0].cursor == last)
        finally:
            publish(other, True)
        assert waiter.result(PATIENCE)
    assert evaluated == list(range(1, 8))


@pytest.mark.parametrize("wait", ["pull", "news"])
def test_a_waiter_outlives_a_lock(inbox, other, monkeypatch, wait):
    monkeypatch.setattr(waiters, "PAUSE_SECONDS", 0.02)  # A server times its locks itself.
    inbox.pool.stopwatch.tick = 0.1
    inbox.subscribe("s", "ann", "q")
    publish(inbox, 1)
    timed_out, init = threading.Semaphore(0), LockedError.__init__
    monkeypatch.setattr(LockedError, "__init__", lambda *a: (init(*a), timed_out.release())[0])
    waits = {
        "pull": lambda: pulled(inbox, wait=PATIENCE) == [1],
        "news": lambda: inbox.wait_for_news("ann", lambda: True),
    }
    with ThreadPoolExecutor() as pool:
        with locked(other):
            waiter = pool.submit(waits[wait])
            assert all(timed_out.acquire(timeout=PATIENCE) for _ in range(3))
        assert waiter.result(PATIENCE)


def test_a_broken_evaluator_takes_the_lock_only_to_report_itself(inbox, other, monkeypatch):
    inbox.subscribe("s", "ann", "q", filter="true")
    publish(inbox, 1)

    def broken(*_):
        raise EvaluatorError("no jq")

    monkeypatch.setattr(RuleProgram, "matches", broken)
    assert inbox.pull(None, "ann").batches[0].errors == 1
    with locked(other):
        assert not inbox.pull(None, "ann", deadline=Deadline(5))


@pytest.mark.parametrize("options", [{"thorough": True}, {"wait": PATIENCE}], ids=["hook", "wait"])
def test_a_match_far_behind_mismatches_takes_one_pull(inbox, options):
    inbox.subscribe("s", "ann", "q", filter=".payload")
    publish(inbox, *[False] * 3000, True)
    assert pulled(inbox, **options) == [3001]


@pytest.mark.parametrize("options", [{"thorough": True}, {"wait": PATIENCE}], ids=["hook", "wait"])
def test_an_item_far_behind_acked_ones_takes_one_pull(inbox, options):
    inbox.subscribe("s", "ann", "q", **LEASED)
    *acked, last = publish(inbox, *range(2500))
    inbox.ack_many(acked, "ann")
    assert pulled(inbox, **options) == [last]


@pytest.mark.parametrize("options", [{"thorough": True}, {"wait": PATIENCE}], ids=["hook", "wait"])
def test_latest_finds_a_match_far_behind_newer_mismatches(inbox, options):
    inbox.subscribe("s", "ann", "q", filter=".payload", select="latest", limit=2)
    publish(inbox, True, True, *[False] * 1500)
    assert pulled(inbox, **options) == [2]
    assert (verdict(inbox, 1), inbox.is_idle("ann")) == ("skipped", True)


def test_latest_that_runs_out_of_time_past_the_limit_skips_the_rest(inbox, monkeypatch):
    inbox.subscribe("s", "ann", "q", filter=".payload", select="latest", limit=1)
    publish(inbox, *[False] * 1500)
    judge = Evaluation.judge

    def tiring(self, items):
        if items[0].id < 400:
            raise OutOfTimeError
        return judge(self, items)

    monkeypatch.setattr(Evaluation, "judge", tiring)
    assert not inbox.pull(None, "ann", thorough=True)
    assert (verdict(inbox, 1), verdict(inbox, 400)) == ("skipped", "filtered")


def test_a_thorough_pull_that_runs_out_of_time_says_nothing(inbox):
    inbox.subscribe("s", "ann", "q", filter=on_payload(0, ENDLESS, ".payload"))
    publish(inbox, False, 0, True)
    assert not pull_in_haste(inbox, thorough=True)
    assert inbox.status()[0].cursor == 1
    speed_up(inbox, "filter", ".payload == true")
    assert pulled(inbox, thorough=True) == [3]


@pytest.mark.parametrize("attempts", [1, 2])
def test_leases_that_run_out_together_are_dealt_with_a_part_at_a_time(inbox, clock, attempts):
    inbox.subscribe("s", "ann", "q", max_attempts=attempts, **LEASED)
    ids = publish(inbox, *range(2500))
    while pulled(inbox, json=True):
        pass
    clock.now += 600
    pulls = (inbox.pull(None, "ann", json=True) for _ in range(9))
    batches = [delivery.batches[0] for delivery in itertools.takewhile(bool, pulls)]
    if attempts == 1:
        assert [batch.parked for batch in batches] == [1000, 1000, 500]
    else:
        assert [batch.ids for batch in batches] == [ids[:2000], ids[2000:]]


@pytest.mark.parametrize("every", [None, 60])
def test_a_delivery_while_the_clock_is_years_ahead_silences_nobody(inbox, clock, every):
    inbox.subscribe("s", "ann", "q", every=every, limit=1)
    publish(inbox, 1, 2)
    clock.now += YEARS
    assert pulled(inbox) == [1]
    clock.now -= YEARS
    assert pulled(inbox) == [2]


@pytest.mark.parametrize(("extension", "seconds"), [(None, 600), ("1s", 600), ("30d", 30 * 86400)])
def test_a_lease_dated_years_ahead_lasts_only_its_length(inbox, clock, extension, seconds):
    inbox.subscribe("s", "ann", "q", max_held=1, **LEASED)
    publish(inbox, 1)
    clock.now += YEARS
    assert pulled(inbox) == [1]
    if extension:
        inbox.extend(1, "ann", duration=extension)
    clock.now -= YEARS
    inbox.extend(1, "ann")  # This must not make the wrong date pass for a right one.
    assert pulled(inbox) == []
    clock.now += seconds - 1
    assert inbox.is_idle("ann")
    clock.now += 1
    assert pulled(inbox) == [1]


def test_a_lease_released_years_ahead_is_offered_at_once(inbox, clock):
    inbox.subscribe("s", "ann", "q", **LEASED)
    publish(inbox, 1)
    clock.now += YEARS
    assert pulled(inbox) == [1]
    inbox.release(1, "ann")
    clock.now -= YEARS
    assert pulled(inbox) == [1]


def test_a_pull_that_is_short_of_time_commits_its_turns_and_the_rest_come_first(inbox):
    names = [f"s{number:03}" for number in range(130)]
    for name in names:
        inbox.subscribe(name, "ann", "q")
    publish(inbox, 1)
    no_time = Deadline(PATIENCE)
    no_time.evaluate_by = 0
    served = [b.subscription for b in inbox.pull(None, "ann", json=True, deadline=no_time).batches]
    assert served == names[: len(served)] != names
    publish(inbox, 2)
    assert inbox.pull(None, "ann").batches[0].subscription == names[len(served)]


@pytest.mark.real_time
def test_a_deadline_that_passes_during_the_wait_for_a_lock_costs_no_item(inbox, other):
    inbox.subscribe("s", "ann", "q", filter=busy_for(0.06))
    publish(inbox, 1)
    with locked(other), pytest.raises(DeadlineError):
        inbox.pull(None, "ann", deadline=Deadline(0.5))
    assert (verdict(inbox, 1), pulled(inbox)) == ("unread", [1])
