"""Whatever happens between a plan and its lock, the pull is one that could have come after it."""

import pytest
from support.pulls import publish, pulled

from tundish import NotFoundError
from tundish.inbox.pull.plan import Planner

LEASED = {"share": "one", "consume": "on-ack", "limit": 1, "filter": "true"}


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs each action after one plan is made, and before it is locked."""
    actions, plan = [], Planner.plan

    def plan_and_be_overtaken(self, *arguments):
        made = plan(self, *arguments)
        if actions and not running:
            running.append(actions.pop(0))
            running[0]()
            running.clear()
        return made

    running = []
    monkeypatch.setattr(Planner, "plan", plan_and_be_overtaken)
    return lambda *more: actions.extend(more)


@pytest.fixture
def inbox(inbox):
    inbox.subscribe("s", "ann", "q", **LEASED)
    inbox.subscribe("s", "bob")
    publish(inbox, *range(1, 10))
    return inbox


@pytest.mark.parametrize(
    ("action", "ids"),
    [
        (lambda other: pulled(other, "bob"), [2]),
        (lambda other: pulled(other, "ann"), [2]),
        (lambda other: other.ack(1, "bob"), [2]),
        (lambda other: other.seek("s", 5, "bob"), [5]),
        (lambda other: other.change("s", filter=".payload > 2"), [3]),
        (lambda other: other.purge("q"), []),
        (lambda other: publish(other, 10), [1]),
    ],
    ids=["another", "twin", "ack", "seek", "change", "purge", "publish"],
)
def test_a_new_item(inbox, other, meanwhile, action, ids):
    meanwhile(lambda: action(other))
    assert pulled(inbox) == ids


@pytest.mark.parametrize(
    "action",
    [
        lambda other: pulled(other, "bob"),
        lambda other: other.ack(1, "bob"),
        lambda other: other.extend(1, "bob"),
    ],
    ids=["another", "ack", "extend"],
)
def test_a_lease_that_had_run_out(inbox, other, meanwhile, clock, action):
    assert pulled(inbox, "bob") == [1]
    clock.now += 600
    meanwhile(lambda: action(other))
    assert pulled(inbox) == [2]


def test_a_subscriber_that_has_left_gets_nothing(inbox, other, meanwhile):
    meanwhile(lambda: other.unsubscribe("s", "ann"))
    with pytest.raises(NotFoundError):
        pulled(inbox)
    assert inbox.leases() == []


def test_a_contested_subscription_does_not_hold_up_the_others(inbox, other, meanwhile):
    inbox.subscribe("t", "ann", "news")
    (news,) = publish(inbox, "news", queue="news")
    meanwhile(*[lambda: pulled(other, "bob")] * 8)
    assert pulled(inbox) == [news]
    assert [lease.owner for lease in inbox.leases()] == ["bob"] * 3
