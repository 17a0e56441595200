"""`github`: poll once, or until stopped."""

from __future__ import annotations

import os

from tundish.cli.call import Call
from tundish.config import values
from tundish.inbox.feeds import Feed
from tundish.inbox.part import Part
from tundish.sources import life
from tundish.sources.github import branches, poll
from tundish.sources.github.wording import first_line
from tundish.store.sources import ANY_MACHINE
from tundish.text import escape_controls

_SINGLE_POLL_PROMISE = 15 * 60
_INTERVALS_PROMISED = 5


def github(call: Call) -> int:
    every = None if call["every"] is None else values.parse_duration("--every", call["every"])
    trusted = None if call["trust"] is None else values.parse_logins("--trust", call["trust"])
    queue = None if call["queue"] is None else values.check_source_queue("--queue", call["queue"])
    inbox = call.open(Part)
    section = inbox.config.sources["github"]
    feed = Feed(inbox, queue or section.queue)
    promise = every * _INTERVALS_PROMISED if every else _SINGLE_POLL_PROMISE
    if os.isatty(2) and not (branches.in_this_folder(feed) or feed.places()):
        call.warn("no branch to poll yet: run this, or an @here agent, in a clone from GitHub")

    def print_item(item_id: int, text: str) -> None:
        call.print(f"{feed.queue}#{item_id}\t{escape_controls(first_line(text))}")

    return life.by_hand(
        feed,
        ANY_MACHINE,
        lambda: poll.by_hand(feed, trusted or section.trust, promise, print_item),
        every,
        section.every,
        lambda message: call.warn(escape_controls(message)),
    )
