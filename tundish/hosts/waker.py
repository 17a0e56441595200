"""`hook --wake`: wait in the background for an item, then give the idle agent a turn."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from tundish.errors import NotFoundError, UnreachableError, UsageError
from tundish.hosts.adapter import Event, Host
from tundish.hosts.lifeline import Lifeline
from tundish.hosts.options import DEFAULT_MAX_WAKES, Options
from tundish.hosts.posts import Post
from tundish.hosts.watch import Watch
from tundish.inbox.pull.part import Pulls
from tundish.inbox.sessions import Session
from tundish.inbox.subscribers import Subscriber, identify
from tundish.store.sessions import WAKER_BEAT
from tundish.system import home, stdio

# The ordinary hook runs at the same stop, and what it delivers needs no wake.
_HEAD_START_SECONDS = 0.5
_PAUSE_SECONDS = 1
_WATCH_SECONDS = 5  # between looks for a poll that is due


def wait_and_wake(host: Host, event: Event, subscriber: str, options: Options) -> int:
    if not host.can_wake:
        raise UsageError(f"{host.title} has no way to be woken, so --wake does nothing there")
    lifeline = Lifeline()
    if not host.may_wait(event, lifeline.host_command):
        return 0
    post = Post(host.name, subscriber, event.folder, event.session)
    options.max_wakes = options.max_wakes or DEFAULT_MAX_WAKES
    with post, Pulls(options.database, options.config) as inbox:
        session = Session(inbox, event.session)
        if notice := options.cap_notice(session.wakes):
            session.note_waker(cap=options.max_wakes)
            stdio.write(host.reply(event, "", f"tundish: {notice}").encode() + b"\n")
            return 0
        find = partial(identify, subscriber, event.place(session.folder) or ".")
        if not _wait(inbox, session, options, find, lambda: post.is_mine() and lifeline.holds()):
            return 0
        session.count_wake()
    return host.wake(event)


def _wait(
    inbox: Pulls,
    session: Session,
    options: Options,
    find: Callable[[], Subscriber],
    is_wanted: Callable[[], bool],
) -> bool:
    """Wait for news for whoever `find` names, which a change of branch changes.

    It waits in rounds. Between them it says that it is still there, and starts the polls that are
    due, for which no connection may be in use.
    """
    watch, noted_at, has_connected = Watch(inbox, options, home.machine()), 0.0, False

    def is_still(subscriber: Subscriber, until: float) -> bool:
        is_noted = abs(time.time() - noted_at) < WAKER_BEAT
        return is_wanted() and time.monotonic() < until and is_noted and find() == subscriber

    time.sleep(_HEAD_START_SECONDS)
    while is_wanted():
        subscriber = find()
        try:
            if abs(time.time() - noted_at) >= WAKER_BEAT:
                session.note_waker()
                noted_at, has_connected = time.time(), True
            held_back = watch.look(subscriber)
            watch.start()
            seconds = 1 if held_back else _WATCH_SECONDS if options.sources() else WAKER_BEAT
            goes_on = partial(is_still, subscriber, time.monotonic() + seconds)
            if inbox.wait_for_news(subscriber, goes_on, options.max_bytes, held_back, session):
                return True
        except NotFoundError:
            time.sleep(_PAUSE_SECONDS)  # A first message or `--auto` subscription may come.
        except UnreachableError:
            if not has_connected:
                raise
            time.sleep(_PAUSE_SECONDS)
    return False
