"""A poll's life, for any source: by hand, at an interval, or started by a hook."""

from __future__ import annotations

import importlib
import os
import signal
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from tundish.errors import DatabaseError, TundishError
from tundish.inbox.feeds import Feed, Problem
from tundish.inbox.part import Part
from tundish.store.sources import LONGEST_POLL
from tundish.system.search_path import trusted_path

_MOST_SECONDS = LONGEST_POLL - 40
_LONGEST_BACK_OFF = 10 * 60
_DAY = 86400


class Outcome(NamedTuple):
    problems: Sequence[Problem] = ()
    is_lost: bool = False  # Nothing was served, so asking again soon is of no use.
    pause: int = 0  # seconds for which no process is to ask again
    unsaid: Sequence[Problem] = ()  # for `agents` and `doctor`, and not for the command's stderr


Poll = Callable[[], Outcome]


class _OverdueError(BaseException):
    """No source may catch it. The next poll to be claimed reports it, as it does a kill."""


def watched(inbox: Part, name: str, folder: str | None) -> None:
    """The one poll that a hook has claimed. `tundish.sources.<name>.poll.unattended` makes it.

    It runs outside the agents' sandboxes, so it takes no program from where they can write.
    `folder` is the hook's own agent's, which a busy inbox may not have recorded yet.
    """

    def give_up(*_: object) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        raise _OverdueError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_MOST_SECONDS)
    feed = Feed(inbox, inbox.config.sources[name].queue)

    def poll() -> Outcome:
        try:
            for variable in [each for each in os.environ if each.startswith("GIT_")]:
                del os.environ[variable]
            folders = filter(None, [folder, *feed.agent_folders()])
            os.environ["PATH"] = os.pathsep.join(trusted_path(folders)) or os.devnull
            source = importlib.import_module(f"tundish.sources.{name}.poll")
            outcome: Outcome = source.unattended(feed)
        except TundishError:
            raise
        except Exception as error:  # Nobody would see a traceback.
            raise TundishError(
                f"a poll of {name} failed: {type(error).__name__}: {error}"
            ) from None
        return outcome

    _live(feed, feed.machine, poll)


def by_hand(
    feed: Feed,
    machine: str,
    poll: Poll,
    every: int | None,
    rest: int,
    warn: Callable[[str], object],
) -> int:
    """Poll once and return the exit code, or at an interval until stopped.

    Each poll keeps the hooks of `machine` from starting one for `rest` seconds, and a tenth more,
    so that they leave the next to cron.
    """

    def once() -> Outcome:
        try:
            if left := feed.pause_left():
                waiting = f"a rate limit forbids another poll for {left} s"
                return Outcome([Problem(waiting)], is_lost=True, pause=left)
            interval = max(rest, min(every or 0, 5 * rest))
            feed.begin_poll(machine, interval + interval // 10)
            return _live(feed, machine, poll)
        except DatabaseError as error:
            return Outcome([Problem(str(error))], is_lost=True)

    if every:
        _keep_polling(once, every, warn)
    problems = once().problems
    for message in dict.fromkeys(problem.message for problem in problems):
        warn(message)
    return int(any(problem.is_fault for problem in problems))


def _live(feed: Feed, machine: str, poll: Poll) -> Outcome:
    try:
        outcome = poll()
    except TundishError as error:
        outcome = Outcome([Problem(str(error))], is_lost=True)
    feed.end_poll(machine, [*outcome.problems, *outcome.unsaid], outcome.pause, outcome.is_lost)
    return outcome


def _keep_polling(once: Poll, every: int, warn: Callable[[str], object]) -> NoReturn:
    reported: set[str] = set()
    pause = every
    while True:
        started = time.monotonic()
        outcome = once()
        causes = {problem.cause: problem.message for problem in outcome.problems}
        for cause in causes:
            if cause not in reported:
                warn(causes[cause])
        if outcome.is_lost:
            reported |= causes.keys()
            pause = max(every, min(2 * pause, _LONGEST_BACK_OFF))
        else:  # One repository that is gone must not slow the others' news.
            reported, pause = set(causes), every
        # However long a poll takes, what it asks is left alone for half an interval.
        until = max(started + pause, time.monotonic() + max(pause / 2, outcome.pause))
        while (seconds := until - time.monotonic()) > 0:
            time.sleep(min(seconds, _DAY))
