"""The query for what a pull must write, or say, besides its items."""

from __future__ import annotations

from tundish.delivery.expiry import SEEN_EVERY_SECONDS
from tundish.delivery.moments import END, FAILED, PROMPT, START, STOP, TOOL
from tundish.hints import Callable
from tundish.store.engine import Engine
from tundish.store.pending import (
    IN_SESSION,
    IS_A_BRANCH,
    OVERDUE,
    TO_JOIN,
    Visit,
    misdated_leases,
)

Chores = dict[str, list[str]]  # by kind, the subscriptions concerned

JOIN, RETURN, REFRESH, REDATE, PLACE = "join", "return", "refresh", "redate", "place"
CONFIRM, REOPEN, GIVE_UP = "confirm", "reopen", "give up"
STATE, LEASES, MISSED, GREET = "state", "leases", "missed", "greet"
STATES = {
    START: "idle",
    PROMPT: "working",
    TOOL: "working",
    STOP: "idle",
    FAILED: "idle",
    END: "gone",
}
# A session's `needs_greeting`: its start could take none, it had nothing to join then, or its
# standing facts had to wait for a poll.
AT_NEXT_PROMPT, AT_FIRST_ITEM, AFTER_A_POLL = 1, 2, 3

# The time at which one was seen never moves back, so a mark for a misdated one is renewed instead.
_OF_ANY_PULL = f"""
    SELECT '{JOIN}', name FROM {TO_JOIN} AND {IS_A_BRANCH}
    UNION ALL
    SELECT CASE WHEN b.retire_at <= :now AND s.trimmed_through > (
        SELECT position FROM cursors WHERE subscription = s.name AND reader = :subscriber
    ) THEN '{RETURN}' ELSE '{REFRESH}' END, s.name
    FROM bindings b JOIN subscriptions s ON s.name = b.subscription
    WHERE b.subscriber = :subscriber AND (b.retire_at - s.expire_seconds <= :now
        OR b.delete_at - s.expire_seconds <= :now OR b.delete_at >= b.retire_at)
    UNION ALL
    SELECT '{REDATE}', s.name FROM bindings b JOIN subscriptions s ON s.name = b.subscription
    WHERE b.subscriber = :subscriber AND s.share = 'one'
        AND (SELECT 1 FROM {misdated_leases("s.name", "s.lease_seconds")} LIMIT 1) = 1
    UNION ALL
    SELECT '{PLACE}', '' WHERE COALESCE((
        SELECT CASE WHEN delete_at IS NULL
            AND seen_at BETWEEN :now - {SEEN_EVERY_SECONDS} AND :now THEN 0 ELSE 1 END
        FROM places WHERE subscriber = :subscriber
    ), :is_here) = 1"""
_OF_A_FOLDER = f"""SELECT '{PLACE}', '' WHERE (SELECT 1 FROM folders
    WHERE subscriber = :subscriber AND folder = :folder
        AND seen_at BETWEEN :now - {SEEN_EVERY_SECONDS} AND :now LIMIT 1) IS NULL"""
_OPEN = "SELECT '{}', subscription FROM outcomes WHERE {}".format
_CONFIRM = _OPEN(CONFIRM, f"{IN_SESSION} AND subscriber || '' = :subscriber")
_REOPEN, _GIVE_UP = _OPEN(REOPEN, IN_SESSION), _OPEN(GIVE_UP, OVERDUE)
_OF_RECEIPTS = {START: _REOPEN, PROMPT: _REOPEN, TOOL: _CONFIRM, STOP: _CONFIRM}
_OF_A_HOST = f"""
    SELECT '{STATE}', '' WHERE (SELECT 1 FROM sessions WHERE id = :session AND state = :state
        AND subscriber = :subscriber AND seen_at BETWEEN :now - :fresh_for AND :now) IS NULL
    UNION ALL
    SELECT '{MISSED}', missed FROM sessions
    WHERE id = :session AND subscriber || '' = :subscriber AND missed <> ''
    UNION ALL
    SELECT '{GREET}', '' FROM sessions WHERE id = :session AND needs_greeting = {AT_FIRST_ITEM}
    UNION ALL
    {_OPEN(LEASES, "subscriber = :subscriber AND holder IS NOT NULL")}"""


def find(
    db: Engine, subscriber: str, is_here: bool, folder: str | None, visit: Visit | None
) -> Callable[[], Chores]:
    parts = [_OF_ANY_PULL]
    parameters: dict[str, object] = {"subscriber": subscriber, "is_here": int(is_here)}
    if folder and not (visit and visit.host):
        parts.append(_OF_A_FOLDER)
        parameters["folder"] = folder
    if visit:
        parameters["session"] = visit.session
        if visit.receipts and visit.is_in_doubt:
            parts.append(_REOPEN)
        elif visit.receipts and not visit.is_an_aside and visit.moment in _OF_RECEIPTS:
            parts.append(_OF_RECEIPTS[visit.moment])
        if visit.moment in (START, PROMPT):
            parts.append(_GIVE_UP)
        if visit.host:
            parts.append(_OF_A_HOST)
            # A start or a prompt may have moved to another folder of the same branch.
            fresh_for = -1 if visit.moment in (START, PROMPT) else 59
            parameters.update(state=STATES[visit.moment], fresh_for=fresh_for)
    rows = db.later(" UNION ALL ".join(parts), **parameters)

    def by_kind() -> Chores:
        chores: Chores = {}
        for kind, name in dict.fromkeys(rows()):
            chores.setdefault(kind, []).append(name)
        return chores

    return by_kind
