import pytest
from support.postgres import NO_SETTINGS
from support.stopwatches import Stopwatch

from tundish import Inbox


class Clock:
    now = 1000

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def inbox(database, clock):
    with Inbox(database, NO_SETTINGS, clock, Stopwatch()) as inbox:
        yield inbox


@pytest.fixture
def other(database, clock):
    """The same inbox, on a connection of its own."""
    with Inbox(database, NO_SETTINGS, clock, Stopwatch()) as inbox:
        yield inbox
