"""What an agent is told at a start, and so again after its context has been compacted."""

from __future__ import annotations

from tundish.hosts.primer import PRIMER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.deadline import Deadline
    from tundish.hosts.adapter import Host
    from tundish.hosts.hook import Options
    from tundish.inbox import Inbox
    from tundish.inbox.identity import Subscriber


def greeting(
    host: Host, inbox: Inbox, subscriber: Subscriber, options: Options, deadline: Deadline
) -> str:
    flags = f"--as {subscriber.name}"
    if options.database or options.config:
        from tundish.hosts.setup.commands import inbox_flags

        flags += f", and give every command{inbox_flags(options)}"
    lines = [_primer(host, options), f"You are the subscriber {subscriber.name}: use {flags}"]
    if subscriber.is_here:
        lines.append("That name is this branch's. On another branch, use --as @here.")
    return "".join(f"{line}\n" for line in lines)


def _primer(host: Host, options: Options) -> str:
    if not host.escapes_angles or (host.had_hooks_before_receipts and not options.receipts):
        return PRIMER
    first, *rest = PRIMER.split("<")
    parts = (part.partition(">") for part in rest)
    return first + "".join(placeholder.upper() + after for placeholder, _, after in parts)
