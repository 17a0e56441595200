"""`hook --wake`: wait in the background for an item, then give the idle agent a turn."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import subprocess
import time
from pathlib import Path

from tundish.cli.call import Call
from tundish.errors import InputError, TundishError, UsageError
from tundish.hosts.lifeline import Lifeline
from tundish.hosts.table import HOSTS, WAKE_EXIT, WAKE_LINE, WAKER_SECONDS
from tundish.system import cache, stdio
from tundish.system.files import replace_file

# The ordinary hook runs at the same stop, and what it delivers needs no wake.
_HEAD_START_SECONDS = 0.5
_COMMAND_SECONDS = 30


def wait_and_wake(call: Call, subscriber: str, session: object, max_bytes: int | None) -> int:
    host = HOSTS[call["host"]]
    if host.wake_setting is None:
        raise UsageError(f"{host.title} has no way to be woken, so --wake does nothing there")
    # Printable rules out a parsed number too, and a leading dash would make the id a flag.
    is_usable = isinstance(session, str) and session.isprintable() and session[:1] not in "-"
    if host.wake_command and not is_usable:
        raise InputError("the hook event has no usable session_id, so there is no agent to wake")

    lifeline = Lifeline()
    if _is_one_shot_claude(session, lifeline):
        return 0
    with _Post(f"{call['host']} {subscriber} {session!a}") as post:
        call.inbox.is_idle(subscriber)  # A fault shows at once.
        time.sleep(_HEAD_START_SECONDS)
        if not call.inbox.wait_for_news(
            subscriber, lambda: post.is_mine() and lifeline.holds(), max_bytes
        ):
            return 0
    if not host.wake_command:
        stdio.write_error(WAKE_LINE + "\n")
        return WAKE_EXIT
    _run([word.format(session=session) for word in host.wake_command])
    return 0


def _is_one_shot_claude(session: object, lifeline: Lifeline) -> bool:
    """`claude -p` waits for its background hooks, unless its prompts come as a stream."""
    return (
        os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
        and os.environ.get("CLAUDE_CODE_SESSION_ID") == session  # not inherited from another agent
        and not re.search(r"--input-format[ =]stream-json", lifeline.host_command())
    )


def _run(command: list[str]) -> None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise TundishError(f"cannot wake the agent with {command[0]}: {error}") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise TundishError(f"{command[0]} could not wake the agent: {cause}")


class _Post:
    """An agent has one waiter. Each stop starts another, and the newest takes over.

    Without a cache they all wait, and the inbox still lets only one of them wake for an item.
    """

    def __init__(self, agent: str) -> None:
        name = f"waiter-{hashlib.sha256(agent.encode()).hexdigest()[:32]}"
        self._token = os.urandom(16)
        self._path = Path(cache.folder() or "/dev/null", name)

    def __enter__(self) -> _Post:
        with contextlib.suppress(OSError):
            replace_file(str(self._path), self._token, 0o600)
            # A host that kills its waiter leaves the post behind.
            for post in self._path.parent.glob("waiter-*"):
                if post.stat().st_mtime < time.time() - WAKER_SECONDS:
                    post.unlink()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            if self._path.read_bytes() == self._token:
                self._path.unlink()

    def is_mine(self) -> bool:
        try:
            return self._path.read_bytes() == self._token
        except OSError:
            return True
