"""`git`: poll once, or until stopped."""

from __future__ import annotations

from tundish.cli.call import Call
from tundish.config import values
from tundish.inbox.feeds import Feed
from tundish.inbox.part import Part
from tundish.sources import life
from tundish.sources.git.poll import poll
from tundish.text.invisible import escape_invisible


def git(call: Call) -> int:
    every = None if call["every"] is None else values.parse_duration("--every", call["every"])
    feed = Feed(call.open(Part), values.GIT)

    def print_item(item_id: int, text: str) -> None:
        call.print(f"{feed.queue}#{item_id}\t{escape_invisible(text)}")

    return life.by_hand(
        feed,
        feed.machine,
        lambda: poll(feed, print_item),
        every,
        feed.config.sources["git"].every,
        lambda message: call.warn(escape_invisible(message)),
    )
