"""The queries of an idle pull: which of a subscriber's subscriptions may have something."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.hints import Callable, Row
from tundish.rules import RULES, Rules
from tundish.store.engine import Engine

LEASES_AT_A_TIME = 1000  # Any number can run out together, and a pull deals with this many.
LONGEST_POSTPONEMENT = 86400
IS_DUE = f"retry_at NOT BETWEEN :now + 1 AND :now + {LONGEST_POSTPONEMENT}"
ANY_EVENT = ""  # the session of a repeat that there was no room for

# An open delivery that is to be given again. `:again` is "start", "prompt", or "" at other events.
TO_REPEAT = f"""session IS NOT NULL AND (session = '{ANY_EVENT}' OR (:again <> ''
    AND (session <> :session OR (:again = 'prompt' AND given_at_start = 0))))"""


def lapsed_leases(name: str) -> str:
    return f"""(SELECT item_id, attempts FROM leases WHERE subscription = {name} AND state = 'open'
        AND expires_at <= :now ORDER BY expires_at LIMIT {LEASES_AT_A_TIME}) AS lapsed"""


def unreported_leases(name: str) -> str:
    return f"""(SELECT item_id FROM leases WHERE subscription = {name} AND state = 'parked'
        ORDER BY state, item_id, expires_at LIMIT {LEASES_AT_A_TIME}) AS unreported"""


def misdated_leases(name: str, seconds: str) -> str:
    """Those dated by a clock that was ahead. The test of `expires_at` lets an index find them."""
    return f"""(SELECT item_id FROM leases WHERE subscription = {name} AND state = 'open'
        AND expires_at > :now + {FUTURE_SECONDS} + {seconds} AND dated_at > :now + {FUTURE_SECONDS}
        ORDER BY expires_at LIMIT {LEASES_AT_A_TIME}) AS misdated"""


_POSTPONED = """outcomes WHERE subscriber = c.reader AND subscription = s.name
    AND retry_at IS NOT NULL"""
_OPEN = "leases WHERE subscription = s.name AND state = 'open' AND expires_at > :now"
_LAPSED = lapsed_leases("s.name")
_LEASE_FIGURES = (
    f"SELECT COUNT(*) FROM {_LAPSED}",
    f"SELECT COUNT(*) FROM {_LAPSED} WHERE attempts >= s.max_attempts",
    f"SELECT COUNT(*) FROM {unreported_leases('s.name')}",
    f"SELECT COUNT(*) FROM {_OPEN} AND owner = b.subscriber AND s.max_held > 0",
    f"SELECT MIN(expires_at) FROM {_OPEN}",
)
_SURVEY = f"""
    SELECT s.name, b.next_at, b.passed_over, b.unacked,
        (SELECT MAX(id) FROM items WHERE queue = s.queue),
        (SELECT MIN(retry_at) FROM {_POSTPONED}), (SELECT MAX(retry_at) FROM {_POSTPONED}),
        CASE WHEN :session <> '' THEN (SELECT MIN(item_id) FROM outcomes
            WHERE subscriber = b.subscriber AND subscription = s.name AND {TO_REPEAT}) END,
        {", ".join(f"CASE s.share WHEN 'one' THEN ({sql}) ELSE 0 END" for sql in _LEASE_FIGURES)},
        c.position, c.parked, c.errors, c.dropped, c.last_error,
        {", ".join(f"s.{rule.column}" for rule in RULES)}, :now
    FROM bindings b
    JOIN subscriptions s ON s.name = b.subscription
    JOIN cursors c ON c.subscription = s.name
        AND c.reader = CASE s.share WHEN 'one' THEN '' ELSE :subscriber END
    WHERE b.subscriber = :subscriber"""


class Pending:
    """A subscription at a glance. It may err, but only by promising something that is not there."""

    def __init__(self, row: Row, is_named: bool) -> None:
        row, now = row[:-1], row[-1]
        self.name: str = row[0]
        next_at, passed_over, self.unacked, newest, first_retry, last_retry, repeat = row[1:8]
        lapsed, exhausted, unreported, held, next_expiry = row[8:13]
        self.cursor_fields = position, *owed, _ = row[13:18]
        self.rules = rules = Rules.from_row(row[18:])
        self.passed_over = bool(passed_over)
        self.newly_parked: int = exhausted + unreported
        self.free_leases: int = MAX_INTEGER if rules.max_held is None else rules.max_held - held

        # A time further off than the rules allow comes from a wrong reading of the clock.
        is_resting = now < next_at <= now + (rules.every or 0)
        is_due = is_named or self.passed_over or not is_resting
        may_take = is_due and self.free_leases > 0
        self.has_repeats = repeat is not None
        self.has_retries: bool = may_take and lapsed > exhausted
        self.has_many_retries: bool = lapsed == LEASES_AT_A_TIME
        self.has_postponed = bool(
            may_take
            and first_retry is not None
            and (first_retry <= now or last_retry > now + LONGEST_POSTPONEMENT)
        )
        self.has_unread: bool = may_take and (newest or 0) > position
        self.has_items = (
            self.has_repeats or self.has_retries or self.has_postponed or self.has_unread
        )
        self.has_counts = bool(is_due and (any(owed) or self.newly_parked))

        self.order = (-rules.priority, not self.has_repeats, -passed_over, next_at, self.name)
        # No commit announces these.
        self.changes_in: int | None = min(
            (at - now for at in (next_at, first_retry, next_expiry) if at and at > now),
            default=None,
        )
        # What a turn's text and record depend on, beside its items.
        self.basis = (row[13:], next_at, self.unacked, self.newly_parked, self.free_leases)
        self.evidence = (row, self.has_items, self.has_postponed)  # equal while nothing is new


def survey(
    db: Engine, subscriber: str, name: str | None, session: str, again: str
) -> Callable[[], list[Row]]:
    """A row for each Pending of the subscriber's, or for the one that is named."""
    sql = _SURVEY if name is None else f"{_SURVEY} AND b.subscription = :name"
    return db.later(sql, subscriber=subscriber, name=name, session=session, again=again)


JOIN, REFRESH, REDATE, CONFIRM, PLACE = "join", "refresh", "redate", "confirm", "place"
SEEN_EVERY_SECONDS = 3600

_TO_JOIN = """subscriptions s WHERE auto = 1
    AND (SELECT 1 FROM bindings WHERE subscriber = :subscriber AND subscription = s.name) IS NULL
    AND (SELECT 1 FROM departures WHERE subscriber = :subscriber AND subscription = s.name)
        IS NULL"""
_IS_A_BRANCH = "(:is_here = 1 OR (SELECT 1 FROM places WHERE subscriber = :subscriber) = 1)"
_NEWEST = "COALESCE((SELECT MAX(id) FROM items WHERE queue = s.queue), 0)"
_SURVEY_AS_IF_JOINED = f"""
    SELECT s.name, 0, 0, 0, {_NEWEST}, NULL, NULL, NULL, {", ".join("0" for _ in _LEASE_FIGURES)},
        CASE s.start WHEN 'new' THEN {_NEWEST} ELSE 0 END, 0, 0, 0, NULL,
        {", ".join(f"s.{rule.column}" for rule in RULES)}, :now
    FROM {_TO_JOIN} AND {_IS_A_BRANCH}"""
_CHORES = f"""
    SELECT '{JOIN}', name FROM {_TO_JOIN} AND {_IS_A_BRANCH}
    UNION ALL
    SELECT '{REFRESH}', s.name FROM bindings b JOIN subscriptions s ON s.name = b.subscription
    WHERE b.subscriber = :subscriber AND (b.delete_at IS NOT NULL
        OR b.retire_at - s.expire_seconds NOT BETWEEN :now + 1 AND :now + {SEEN_EVERY_SECONDS})
    UNION ALL
    SELECT '{REDATE}', s.name FROM bindings b JOIN subscriptions s ON s.name = b.subscription
    WHERE b.subscriber = :subscriber AND s.share = 'one'
        AND (SELECT 1 FROM {misdated_leases("s.name", "s.lease_seconds")} LIMIT 1) = 1
    UNION ALL
    SELECT DISTINCT '{CONFIRM}', subscription FROM outcomes WHERE session = :confirming
    UNION ALL
    SELECT '{PLACE}', '' WHERE COALESCE((
        SELECT CASE WHEN delete_at IS NULL
            AND seen_at BETWEEN :now - {SEEN_EVERY_SECONDS} AND :now THEN 0 ELSE 1 END
        FROM places WHERE subscriber = :subscriber
    ), :is_here) = 1"""


def chores(
    db: Engine, subscriber: str, is_here: bool, confirming: str | None
) -> Callable[[], list[Row]]:
    """What a pull must write before it delivers: each chore's kind, and its subscription."""
    return db.later(_CHORES, subscriber=subscriber, is_here=int(is_here), confirming=confirming)


def survey_as_if_joined(
    db: Engine, subscriber: str, name: str | None, is_here: bool
) -> Callable[[], list[Row]]:
    """The rows that `survey` would have in addition, once the subscriber had joined by itself."""
    sql = _SURVEY_AS_IF_JOINED if name is None else f"{_SURVEY_AS_IF_JOINED} AND s.name = :name"
    return db.later(sql, subscriber=subscriber, name=name, is_here=int(is_here))


def joinable(db: Engine, subscriber: str) -> dict[str, tuple[Rules, int]]:
    """The rules of each subscription that it may join by itself, and the queue's newest id."""
    sql = f"""SELECT name, {_NEWEST}, {", ".join(rule.column for rule in RULES)}
        FROM {_TO_JOIN}"""
    rows = db.query(sql, subscriber=subscriber)
    return {name: (Rules.from_row(rules), newest) for name, newest, *rules in rows}


def refresh(db: Engine, name: str, subscriber: str, retire_at: int | None) -> None:
    sql = """UPDATE bindings SET retire_at = :retire_at, delete_at = NULL
        WHERE subscription = :name AND subscriber = :subscriber"""
    db.send(sql, name=name, subscriber=subscriber, retire_at=retire_at)
