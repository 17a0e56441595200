"""`hook`: answer a host's event with a due pull, but only where the text will reach the agent."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.errors import InputError, TundishError
from tundish.hosts.identity import find_subscriber
from tundish.hosts.table import HOSTS, START
from tundish.system import stdio
from tundish.system.alarm import Alarm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tundish.cli.call import Call
    from tundish.hosts.table import Host

# Every host drops the output of a hook that it has timed out, so this one ends well before that.
DEADLINE_SECONDS = 2
MAX_BUDGET = 8000
_SMALL_EVENT_BYTES = 16 * 1024


def hook(call: Call) -> int:
    deadline = Deadline(DEADLINE_SECONDS)
    host, subscriber = HOSTS[call["host"]], find_subscriber(call["as"])
    data = _read_stdin(deadline)
    if subscriber is None:
        return 0
    budget = call["max_bytes"] and min(call["max_bytes"], MAX_BUDGET)
    if not call.is_on("wake") and _is_safe_to_skip(call, data, subscriber, deadline):
        return 0
    event = _parse(data)
    name = event.get("hook_event_name")
    # A subagent would take its parent's items, and other programs run Claude Code's hooks too.
    if event.get("agent_id") is not None or name not in (*host.events, *host.also_answers):
        return 0
    if call.is_on("wake"):
        from tundish.hosts.waker import wait_and_wake

        return wait_and_wake(call, subscriber, event.get("session_id"), budget)
    if event.get("stop_hook_active") is True:
        return 0

    greeting = _greeting(call, subscriber) if name == START else ""

    def answer(text: str) -> None:
        call.deliver(_envelope(host, name, greeting + text), deadline)

    delivery = call.inbox.pull(
        None,
        subscriber,
        max_bytes=budget,
        only_items=name == host.stop,
        emit=lambda delivery: answer(delivery.text),
        deadline=deadline,
    )
    if greeting and not delivery:
        answer("")
    return 0


def _read_stdin(deadline: Deadline) -> bytearray:
    """All of it, even when it is not wanted: a host may take a broken pipe for a failure."""
    data = bytearray()
    try:
        with Alarm(deadline.left()):
            for piece in stdio.read_pieces():
                data += piece
    except TimeoutError:
        raise InputError(f"no hook event ended on stdin within {DEADLINE_SECONDS} s") from None
    return data


def _is_safe_to_skip(call: Call, data: bytearray, subscriber: str, deadline: Deadline) -> bool:
    """A large event is a tool's output or a prompt. Looking for work costs less than parsing it."""
    if len(data) <= _SMALL_EVENT_BYTES:
        return False
    if START.encode() in data:
        return False
    try:
        return call.inbox.is_idle(subscriber, deadline)
    except TundishError:
        return False  # The pull will report it, if the event turns out to call for one.


def _parse(data: bytearray) -> dict[str, Any]:
    from tundish.text import jsontext

    try:
        event = jsontext.parse(data.decode(errors="replace").removeprefix("\ufeff"))
    except ValueError as error:
        raise InputError(f"the hook event on stdin is not JSON: {error}") from None
    if not isinstance(event, dict):
        raise InputError("the hook event on stdin is not a JSON object")
    return event


def _greeting(call: Call, subscriber: str) -> str:
    from tundish.hosts.primer import PRIMER

    flags = f"--as {subscriber}"
    if call["db"] or call["config"]:
        from tundish.hosts.commands import inbox_flags

        flags += f", and give every command{inbox_flags(call)}"
    return f"{PRIMER}\nYou are the subscriber {subscriber}: use {flags}\n"


def _envelope(host: Host, event: object, text: str) -> bytes:
    from tundish.text import jsontext

    reply: dict[str, object]
    if event == host.stop and host.blocks_at_stop:
        reply = {"decision": "block", "reason": text}
    else:
        reply = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
    return jsontext.compact(reply).encode() + b"\n"
