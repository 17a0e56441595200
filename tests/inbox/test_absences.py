"""What a retired reader is told on its return, and what does not retire one."""

import pytest
from support.clocked import DAY, HOUR, ClockedInbox


@pytest.fixture
def inbox(database, tmp_path):
    with ClockedInbox(database, tmp_path, "{max_items: 2}") as opened:
        yield opened


def dropped(inbox, **options):
    return sum(batch.dropped for batch in inbox.pull(None, "ann", **options).batches)


@pytest.mark.parametrize("seeks", [False, True])
def test_what_went_before_a_reader_came_is_no_loss_of_its_own(inbox, seeks):
    inbox.subscribe("s", "bob", "q", expire=HOUR)
    inbox.fill(1, 2)
    inbox.purge("q")
    inbox.subscribe("s", "ann")
    if seeks:
        inbox.seek("s", 1, "ann")
    inbox.now += 2 * HOUR
    assert dropped(inbox) == 0


@pytest.mark.parametrize("step", [0, -2 * HOUR])
def test_a_loss_is_told_once_and_to_a_peek_whatever_the_clock_does(inbox, step):
    inbox.subscribe("s", "ann", "q", expire=HOUR)
    inbox.now += 2 * HOUR
    inbox.fill(1, 2, 3, 4)
    inbox.now += step
    assert [dropped(inbox, peek=True), dropped(inbox), dropped(inbox)] == [1, 1, 0]


def test_subscribing_again_under_a_clock_that_is_behind_retires_nobody(inbox):
    for step in (0, -DAY):
        inbox.now += step
        inbox.subscribe("s", "ann", "q", expire=HOUR)
    inbox.now += DAY
    assert [line.subscriber for line in inbox.status()] == ["ann"]


def test_a_peek_tells_of_a_loss_though_no_item_is_left(inbox):
    inbox.subscribe("s", "ann", "q", expire=HOUR)
    inbox.fill(1, 2)
    inbox.now += 2 * HOUR
    inbox.purge("q")
    assert [dropped(inbox, peek=True), dropped(inbox)] == [1, 1]
