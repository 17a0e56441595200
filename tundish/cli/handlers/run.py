from __future__ import annotations

import os
import time
from contextlib import suppress

from tundish.cli.call import Call
from tundish.errors import (
    ConfigError,
    DatabaseError,
    LockedError,
    TundishError,
    UnreachableError,
    UsageError,
)
from tundish.hosts.options import FLAG_WINS, choose_subscriber
from tundish.inbox.runs import Runs
from tundish.inbox.subscribers import HERE, Subscriber, identify
from tundish.sources.run import command, slots, tracked
from tundish.sources.run.result import Result, exit_code
from tundish.system.detach import detach
from tundish.text import jsontext

_BACKGROUND_PATIENCE = 120  # seconds, for a database that is busy or away


def run(call: Call) -> int:
    if call["slot"] == "":
        raise UsageError("--slot needs a name")
    # The agent is settled now, since the command may check out another branch.
    agent: str | Subscriber = call["to"]
    if agent is None:
        agent = identify(choose_subscriber(None, FLAG_WINS) or HERE)
    if not call.is_on("background"):
        with suppress(ConfigError, DatabaseError), _open(call) as runs:
            agent = runs.find(agent)
        return _run(call, agent)
    with _open(call) as runs:
        agent = runs.find(agent)
        with suppress(LockedError):
            runs.check_sendable()

    def run_in(folder: str) -> None:
        os.chdir(folder)
        _run(call, agent)

    detach(run_in, [os.getcwd()])
    return 0


def _run(call: Call, agent: str | Subscriber) -> int:
    argv = [word.encode(errors="surrogateescape") for word in call["command"]]
    result = Result(argv)
    if call["slot"] is not None:
        try:
            slots.take(call["slot"], result.purpose, call.warn)
        except OSError as error:
            call.warn(f"running without the slot: {error.strerror}")
    before, started = tracked.contents(), time.monotonic()
    status = command.run(argv, result.capture)
    seconds = time.monotonic() - started
    payload = jsontext.compact(result.payload(status, seconds, tracked.changed_since(before)))
    # In the background nobody would hear that it was lost, and nobody waits for it.
    until = time.monotonic() + _BACKGROUND_PATIENCE * call.is_on("background")
    while True:
        try:
            with _open(call) as runs:
                runs.post(agent, payload, result.key, not call.is_on("no_wake"))
        except (TundishError, OSError) as error:
            if isinstance(error, (LockedError, UnreachableError)) and time.monotonic() < until:
                time.sleep(1)
                continue
            call.warn(f"no result was sent: {error}")
        return exit_code(status)


def _open(call: Call) -> Runs:
    """Opened for each use, so that no connection is held across a fork or a long command."""
    return Runs(call["db"], call["config"])
