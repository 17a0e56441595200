"""`github`: poll once, or until stopped."""

from __future__ import annotations

import os
import re
import time
from functools import partial
from typing import NoReturn

from tundish.cli.call import Call
from tundish.config import values
from tundish.errors import DatabaseError, UsageError
from tundish.inbox.feeds import Feed
from tundish.inbox.part import Part
from tundish.sources.github.gh import GitHubError
from tundish.sources.github.polling import Outcome, Poller
from tundish.text import escape_controls, quoted

_SINGLE_POLL_PROMISE = 15 * 60
_INTERVALS_PROMISED = 5
_LONGEST_BACK_OFF = 10 * 60
_DAY = 86400
# Request ids, ports and times, which differ between two reports of one cause.
_PARTICULARS = re.compile(r"\b[0-9A-Fa-f]{4,}\b|\b\d\d:\d\d:\d\d\b")


def github(call: Call) -> int:
    every = None if call["every"] is None else values.parse_duration("--every", call["every"])
    trusted = _logins(call["trust"])
    queue = values.check_queue("github" if call["queue"] is None else call["queue"])
    try:
        values.check_name("subscription", queue)
    except UsageError as error:
        raise UsageError(f"--queue also names the queue's subscription, and {error}") from None
    poller = Poller(
        Feed(call.open(Part), queue),
        trusted,
        every * _INTERVALS_PROMISED if every else _SINGLE_POLL_PROMISE,
        lambda item_id, text: call.print(f"{queue}#{item_id}\t{_first_line(text)}"),
        partial(_name_strangers, call),
    )
    if every:
        _keep_polling(call, poller, every)
    outcome = _poll(call, poller, is_first=True)
    for fault in outcome.faults:
        call.warn(escape_controls(fault))
    return 1 if outcome.faults else 0


def _keep_polling(call: Call, poller: Poller, every: int) -> NoReturn:
    reported: set[str] = set()
    pause, is_first = every, True
    while True:
        started = time.monotonic()
        outcome = _poll(call, poller, is_first)
        causes = {_PARTICULARS.sub("", fault): fault for fault in outcome.faults}
        for cause, fault in causes.items():
            if cause not in reported:
                call.warn(escape_controls(fault))
        if outcome.is_lost:
            reported |= causes.keys()
            pause = max(every, min(2 * pause, _LONGEST_BACK_OFF))
        else:  # One repository that is gone must not slow the others' news.
            reported, pause = set(causes), every
        is_first = False
        # However long a poll takes, GitHub is left alone for half an interval.
        _sleep_until(max(started + pause, time.monotonic() + pause / 2))


def _poll(call: Call, poller: Poller, is_first: bool) -> Outcome:
    try:
        outcome = poller.poll()
    except (GitHubError, DatabaseError) as error:
        return Outcome(0, [str(error)], is_lost=True)
    if is_first and not outcome.branches and os.isatty(2):
        call.warn("no branch to poll yet: run this, or an @here agent, in a clone from GitHub")
    return outcome


def _sleep_until(moment: float) -> None:
    while (seconds := moment - time.monotonic()) > 0:
        time.sleep(min(seconds, _DAY))


def _logins(text: str | None) -> set[str]:
    logins = [] if text is None else [login.strip() for login in text.split(",")]
    for login in logins:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*(\[bot\])?", login):
            raise UsageError(f"--trust takes logins such as ann,lint[bot], not {quoted(login)}")
    return {login.lower() for login in logins}


def _first_line(text: str) -> str:
    return escape_controls(text.partition("\n")[0])


def _name_strangers(call: Call, place: str, logins: set[str | None]) -> None:
    names = ", ".join(sorted(login or "a deleted user" for login in logins))
    message = f"left out the words of {names} on {place}; --trust <login> lets them through"
    call.warn(escape_controls(message))
