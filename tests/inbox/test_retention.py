"""Retention runs other people's filters inside `publish`, by a clock that can be wrong."""

import pytest
from support import hazards
from support.clocked import ClockedInbox
from support.hazards import ENDLESS, HOG, MIB, subscribe
from support.postgres import NO_SETTINGS

from tundish import Inbox
from tundish.inbox import health


def fill_with_old_items(user, count):
    user.configure("queues:\n  q: {max_age: 1h}\n")
    user.set_time(1000)
    user.publish("q", *range(count))
    user.set_time(9000)


def keep_commits_in_the_log(user):
    """An open connection stops the log from being emptied, as on a busy inbox."""
    stream = user.start("publish", "other", "--each")
    assert hazards.send(stream, 1) == "6"


def test_an_endless_filter_neither_fails_nor_holds_up_a_publish(anyone):
    subscribe(anyone, "--filter", ENDLESS)
    fill_with_old_items(anyone, 500)
    assert anyone.publish("q", "new") == [501]
    status = anyone.status("s", "reviewer")
    assert (status["cursor"], status["dropped"], status["errors"]) == (500, 500, 0)


def test_all_filters_together_get_a_tenth_of_a_second(user):
    for name in "abc":
        subscribe(user, "--filter", f'{hazards.busy_for(0.02)} | "{name}" == ""', name=name)
    fill_with_old_items(user, 50)
    assert user.publish("q", "new") == [51]
    evaluated = sum(50 - user.status(name, "reviewer")["dropped"] for name in "abc")
    assert evaluated <= 5


def test_what_cannot_be_evaluated_without_jq_counts_as_dropped(make_user, built, tmp_path):
    user = make_user(hazards.copy_of(built, tmp_path / "copy"))
    subscribe(user, "--filter", "false")
    fill_with_old_items(user, 3)
    next(user.program.parent.glob("*.whl")).unlink()
    assert user.publish("q", "new") == [4]
    assert user.status("s", "reviewer")["dropped"] == 3


@pytest.mark.parametrize("expression", [".payload > 1", ENDLESS, HOG, "error"])
def test_a_transaction_that_has_spilled_to_disk_survives_the_evaluator(user, expression):
    subscribe(user, "--filter", expression)
    fill_with_old_items(user, 5)
    keep_commits_in_the_log(user)
    assert user.publish("q", "x" * 6 * MIB) == [7]
    hazards.assert_sound(user)
    assert [item["payload"] for item in user.json_lines("list", "q")] == ["x" * 6 * MIB]


def test_a_spilled_transaction_survives_an_evaluator_that_raises(make_user, built, tmp_path):
    user = make_user(hazards.copy_of(built, tmp_path / "copy"))
    subscribe(user, "--filter", "true")
    fill_with_old_items(user, 5)
    keep_commits_in_the_log(user)
    next(user.program.parent.glob("*.whl")).unlink()
    (tmp_path / "jq.py").write_text("raise RuntimeError('a broken installation')")
    command = ("-S", user.program, "publish", "q", "--text")
    options = {"program": "python3", "env": {"PYTHONPATH": str(tmp_path)}}
    assert user(*command, stdin="x" * 6 * MIB, **options) == "7\n"
    hazards.assert_sound(user)
    assert [item["payload"] for item in user.json_lines("list", "q")] == ["x" * 6 * MIB]


@pytest.mark.parametrize("remover", [("publish", "q", 3), ("purge", "q", "--older-than", "1h")])
def test_a_clock_that_steps_back_costs_no_younger_item(anyone, remover):
    anyone.configure("queues:\n  q: {max_age: 1h}\n")
    for time, payload in [(9000, 1), (1000, 2)]:
        anyone.set_time(time)
        anyone.publish("q", payload)
    anyone.set_time(9001)
    anyone(*remover)
    assert [item["id"] for item in anyone.json_lines("list", "q")][:2] == [1, 2]


def test_an_emptied_queue_reuses_no_id_that_a_position_would_hide(anyone):
    subscribe(anyone)
    anyone.publish("q", 1, 2)
    hazards.pull(anyone)
    assert anyone("purge", "q") == "purged 2 from q\n"
    assert anyone.publish("q", "new") == [3]
    assert hazards.item_lines(hazards.pull(anyone)) == ['[q#3] "new"']


@pytest.mark.parametrize("acked", [True, False])
def test_acks_go_with_their_item_even_when_the_subscriber_has_left(user, acked):
    user.configure("queues:\n  q: {max_items: 1}\n")
    subscribe(user, "--consume", "on-ack")
    user.publish("q", "old")
    hazards.pull(user)
    if acked:
        user("ack", 1, "--as", "reviewer")
        user("unsubscribe", "s", "--as", "reviewer")
    left = "SELECT item_id FROM acks UNION ALL SELECT item_id FROM awaited_acks"
    assert hazards.sql(user.database, left) == [(1,)]
    user.publish("q", "new")
    assert hazards.sql(user.database, left) == []


def test_a_server_remembers_the_limits_for_a_publisher_that_states_none(database, engine, tmp_path):
    with ClockedInbox(database, tmp_path, "{max_items: 2}") as inbox:
        inbox.fill(1)
        with Inbox(database, NO_SETTINGS) as other:
            other.publish_many("q", range(4))
        assert len(inbox.kept()) == {"postgresql": 2, "sqlite": 5}[engine]
        assert len(list(health.remembered_limits(inbox))) == (engine == "postgresql")
