"""`hook`: answer a host's event with a due pull, but only where the text will reach the agent."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.errors import InputError
from tundish.hosts.adapter import START, STOP
from tundish.inbox import Inbox
from tundish.system import stdio
from tundish.system.alarm import Alarm
from tundish.text import jsontext
from tundish.text.encoding import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tundish.hosts.adapter import Host

# Every host drops the output of a hook that it has timed out, so this one ends well before that.
DEADLINE_SECONDS = 2
MAX_BUDGET = 8000


class Options:
    """A hook's flags."""

    def __init__(
        self,
        subscriber: str | None,
        *,
        database: str | None = None,
        config: str | None = None,
        max_bytes: int | None = None,
        receipts: bool = False,
        notify: bool = False,
        wake: bool = False,
        max_wakes: int | None = None,
    ) -> None:
        self.subscriber = subscriber
        self.database = database
        self.config = config
        self.max_bytes = max_bytes and min(max_bytes, MAX_BUDGET)
        self.receipts = receipts
        self.notify = notify
        self.wake = wake
        self.max_wakes = max_wakes


def hook(host: Host, options: Options, deliver: Callable[[bytes, Deadline], None]) -> int:
    deadline = Deadline(DEADLINE_SECONDS)
    data = _read_stdin(deadline)
    if options.subscriber is None or (event := host.read(_parse(data))) is None:
        return 0
    if options.wake:
        from tundish.hosts.waker import wait_and_wake

        return wait_and_wake(host, event, options.subscriber, options)
    if not event.takes_items:
        return 0
    greeting = _greeting(options) if event.moment == START else ""

    def answer(text: str) -> None:
        deliver(host.reply(event, greeting + text, "").encode() + b"\n", deadline)

    with Inbox(options.database, options.config) as inbox:
        delivery = inbox.pull(
            None,
            options.subscriber,
            max_bytes=options.max_bytes,
            only_items=event.moment == STOP,
            emit=lambda delivery: answer(delivery.text),
            deadline=deadline,
        )
    if greeting and not delivery:
        answer("")
    return 0


def _greeting(options: Options) -> str:
    from tundish.hosts.primer import PRIMER

    flags = f"--as {options.subscriber}"
    if options.database or options.config:
        from tundish.hosts.setup.commands import inbox_flags

        flags += f", and give every command{inbox_flags(options)}"
    return f"{PRIMER}\nYou are the subscriber {options.subscriber}: use {flags}\n"


def _read_stdin(deadline: Deadline) -> bytes:
    """All of it, even when it is not wanted: a host may take a broken pipe for a failure."""
    try:
        with Alarm(deadline.left()):
            return b"".join(stdio.read_pieces())
    except TimeoutError:
        raise InputError(f"no hook event ended on stdin within {DEADLINE_SECONDS} s") from None


def _parse(data: bytes) -> dict[str, Any]:
    try:
        fields = jsontext.parse(decode(data, errors="replace"))
    except ValueError as error:
        raise InputError(f"the hook event on stdin is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError("the hook event on stdin is not a JSON object")
    return fields
