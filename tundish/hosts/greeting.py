"""What an agent is told at a start, and so again after its context has been compacted."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.hosts.adapter import Host
from tundish.hosts.options import Options
from tundish.hosts.primer import PRIMER
from tundish.hosts.protocol import GREETING_MARK
from tundish.inbox import arriving
from tundish.inbox.subscribers import Subscriber
from tundish.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.inbox import Inbox

_LONGEST_QUEUE = 80
_ON_GITHUB = (
    "End every comment or review that you post on GitHub with a blank line and then this one, "
    "so that it does not come back to you: [//]: # (tundish)"
)


def greeting(
    host: Host, inbox: Inbox, subscriber: Subscriber, options: Options, deadline: Deadline
) -> str:
    """Raises NotFoundError for a subscriber that is not bound, who needs none."""
    arriving.join(inbox, subscriber, deadline)
    flags = f"--as {subscriber.name}"
    if options.inbox_flags():
        flags += f", and give every command{options.inbox_flags()}"
    lines = [_primer(host, options), f"{GREETING_MARK} {subscriber.name}: use {flags}"]
    if subscriber.is_here:
        lines.append("That name is this branch's. On another branch, use --as @here.")
    if arriving.hears_github(inbox, subscriber, deadline):
        lines.append(_ON_GITHUB)
    if tags := inbox.unacked_tags(subscriber, deadline):
        lines.append(
            f"These still wait for your ack: {' '.join(map(_short, tags))}\n"
            f"  tundish recall --as {subscriber.name} --unacked  # read them again"
        )
    return "".join(f"{line}\n" for line in lines)


def _short(tag: str) -> str:
    """Ten queues' names could otherwise leave no room for an item."""
    queue, mark, rest = tag.rpartition("#")
    return shorten(queue, _LONGEST_QUEUE) + mark + rest


def _primer(host: Host, options: Options) -> str:
    if not host.escapes_angles or (host.had_hooks_before_receipts and not options.receipts):
        return PRIMER
    first, *rest = PRIMER.split("<")
    parts = (part.partition(">") for part in rest)
    return first + "".join(placeholder.upper() + after for placeholder, _, after in parts)
