"""The byte budget, within one subscription and across those of a due pull."""

import pytest
from support.printed import batch, ids, reporters, standing

STATUS_BYTES = len(batch("a", "w1"))


def payload_for(line_bytes):
    """A payload that prints as a line of this size, under a tag such as [a#1]."""
    return "x" * (line_bytes - len('[a#1] ""\n'))


def due(user, *flags):
    return user("pull", "--due", "--as", "w1", *flags)


def test_the_default_budget_of_1024_bytes_is_used_to_the_last_byte(anyone):
    anyone.subscribe(name="a", queue="a")
    room = 1024 - STATUS_BYTES
    anyone.publish("a", *map(payload_for, [500, room - 500, 500, room - 499]))
    full = due(anyone)
    assert (len(full), ids(full)) == (1024, [1, 2])
    assert due(anyone) == batch("a", "w1", f'[a#3] "{payload_for(500)}"', more=1)
    assert ids(due(anyone)) == [4]


def test_a_small_item_does_not_overtake_one_that_must_wait(user):
    user.subscribe(name="a", queue="a")
    user.publish("a", 1, payload_for(2000), 3)
    assert [ids(due(user)) for _ in range(4)] == [[1], [2], [3], []]


@pytest.mark.parametrize("budget", [400, 401, 402, 403])
def test_a_first_item_that_is_too_long_is_cut_between_characters(user, budget):
    user.subscribe(name="a", queue="a")
    user.publish("a", "🙂" * 500)
    ending = " … tundish show 1"
    kept = (budget - len(batch("a", "w1", f'[a#1] "{ending}').encode())) // 4
    cut = user("pull", "a", "--as", "w1", "--max-bytes", budget)
    assert cut == batch("a", "w1", f'[a#1] "{"🙂" * kept}{ending}')
    assert due(user) == ""


def test_the_longest_names_still_fit_the_least_budget(user):
    name, queue = "n" * 64, "q" * 1024
    user("subscribe", name, "--as", name, "--queue", queue, "--share=one", "--consume=on-ack")
    user.publish(queue, 1)
    cut = user("pull", name, "--as", name, "--max-bytes", 400)
    assert len(cut.encode()) == 400 and cut.endswith("qq … tundish show 1\n")


def test_latest_keeps_the_newest_that_fit_and_says_that_no_more_will_come(anyone):
    anyone.subscribe("--select", "latest", "--limit", 4, name="a", queue="a")
    text = payload_for(400)
    anyone.publish("a", *[text] * 5)
    assert due(anyone) == batch("a", "w1", f'[a#4] "{text}"', f'[a#5] "{text}"')
    assert due(anyone) == ""


@pytest.mark.parametrize("rules", [[], ["--select=latest", "--limit=1"]], ids=["oldest", "latest"])
@pytest.mark.parametrize(
    ("spare", "notice"), [(64, batch("b", "w1", more=1)), (63, "")], ids=["says so", "is silent"]
)
def test_a_later_subscription_without_room_keeps_its_item(user, rules, spare, notice):
    user.subscribe(name="a", queue="a")
    user.subscribe(*rules, name="b", queue="b")
    filler = payload_for(1024 - 2 * STATUS_BYTES - spare)
    user.publish("a", filler)
    user.publish("b", payload_for(100))
    assert due(user) == batch("a", "w1", f'[a#1] "{filler}"') + notice
    assert standing(user, "b", "w1", "cursor", "next_at") == (0, 0)
    assert ids(due(user)) == [2]


def test_a_subscription_that_was_refused_room_comes_first_next_time(anyone):
    anyone.set_time(1000)  # Both stay due at the same time, so the order by name favours `a`.
    for name in "ab":
        anyone.subscribe(name=name, queue=name)
        anyone.publish(name, *[payload_for(2000)] * 3)
    assert [reporters(due(anyone)) for _ in range(6)] == [["a"], ["b"]] * 3


def test_counts_wait_for_a_pull_with_room_for_them(anyone):
    anyone.subscribe(name="a", queue="a")
    anyone.subscribe("--filter", "error", name="b", queue="b")
    anyone.publish("a", payload_for(2000))
    anyone.publish("b", 1)
    assert reporters(due(anyone)) == ["a"]
    assert due(anyone) == batch("b", "w1", errors=1)
    assert due(anyone) == ""
