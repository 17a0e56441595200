"""`hook --wake`: wait in the background for an item, then give the idle agent a turn."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from tundish.errors import NotFoundError, UsageError
from tundish.hosts.adapter import Event, Host
from tundish.hosts.lifeline import Lifeline
from tundish.hosts.options import Options
from tundish.hosts.posts import Post
from tundish.inbox.pull.part import Pulls
from tundish.inbox.sessions import Session
from tundish.inbox.subscribers import Subscriber, identify
from tundish.system import stdio

# The ordinary hook runs at the same stop, and what it delivers needs no wake.
_HEAD_START_SECONDS = 0.5
_NOTHING_TO_JOIN_SECONDS = 2  # between looks for a first --auto subscription


def wait_and_wake(host: Host, event: Event, subscriber: str, options: Options) -> int:
    if not host.can_wake:
        raise UsageError(f"{host.title} has no way to be woken, so --wake does nothing there")
    lifeline = Lifeline()
    if not host.may_wait(event, lifeline.host_command):
        return 0
    post = Post(host.name, subscriber, event.folder, event.session)
    with post, Pulls(options.database, options.config) as inbox:
        session = Session(inbox, event.session)
        if notice := options.cap_notice(session.wakes):
            stdio.write(host.reply(event, "", f"tundish: {notice}").encode() + b"\n")
            return 0
        find = partial(identify, subscriber, event.place(session.folder) or ".")
        if not _wait(inbox, find, lambda: post.is_mine() and lifeline.holds(), options.max_bytes):
            return 0
        session.count_wake()
    return host.wake(event)


def _wait(
    inbox: Pulls,
    find: Callable[[], Subscriber],
    is_wanted: Callable[[], bool],
    max_bytes: int | None,
) -> bool:
    """Wait for news for whoever `find` names, which a change of branch changes."""

    def is_still(subscriber: Subscriber) -> bool:
        return is_wanted() and find() == subscriber

    time.sleep(_HEAD_START_SECONDS)
    while is_wanted():
        subscriber = find()
        try:
            news = inbox.wait_for_news(subscriber, partial(is_still, subscriber), max_bytes)
        except NotFoundError:
            if not subscriber.is_here:
                raise
            time.sleep(_NOTHING_TO_JOIN_SECONDS)
        else:
            if news:
                return True
    return False
