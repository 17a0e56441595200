"""The queries of an idle pull: which of a subscriber's subscriptions may have something."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.cursors import Cursor
from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.hints import Any, Callable, Row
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
_LEASE_FIGURES = {
    "lapsed": f"SELECT COUNT(*) FROM {_LAPSED}",
    "exhausted": f"SELECT COUNT(*) FROM {_LAPSED} WHERE attempts >= s.max_attempts",
    "unreported": f"SELECT COUNT(*) FROM {unreported_leases('s.name')}",
    "held": f"SELECT COUNT(*) FROM {_OPEN} AND owner = b.subscriber AND s.max_held > 0",
    "next_expiry": f"SELECT MIN(expires_at) FROM {_OPEN}",
}
_OF_LEASES = ", ".join(
    f"CASE s.share WHEN 'one' THEN ({sql}) END AS {name}" for name, sql in _LEASE_FIGURES.items()
)
_RULES = ", ".join(f"s.{rule.column}" for rule in RULES)
_NEWEST = "COALESCE((SELECT MAX(id) FROM items WHERE queue = s.queue), 0)"
_SURVEY = f"""
    SELECT s.name, b.next_at, b.passed_over, b.unacked, {_NEWEST} AS newest,
        (SELECT MIN(retry_at) FROM {_POSTPONED}) AS first_retry,
        (SELECT MAX(retry_at) FROM {_POSTPONED}) AS last_retry,
        CASE WHEN :session <> '' THEN (SELECT MIN(item_id) FROM outcomes
            WHERE subscriber = b.subscriber AND subscription = s.name AND {TO_REPEAT}
        ) END AS repeat,
        {_OF_LEASES},
        c.position, c.parked, c.errors, c.dropped, c.last_error, {_RULES}, :now AS now
    FROM bindings b
    JOIN subscriptions s ON s.name = b.subscription
    JOIN cursors c ON c.subscription = s.name
        AND c.reader = CASE s.share WHEN 'one' THEN '' ELSE :subscriber END
    WHERE b.subscriber = :subscriber"""

_TO_JOIN = """subscriptions s WHERE auto = 1
    AND (SELECT 1 FROM bindings WHERE subscriber = :subscriber AND subscription = s.name) IS NULL
    AND (SELECT 1 FROM departures WHERE subscriber = :subscriber AND subscription = s.name)
        IS NULL"""
_IS_A_BRANCH = "(:is_here = 1 OR (SELECT 1 FROM places WHERE subscriber = :subscriber) = 1)"
_SURVEY_AS_IF_JOINED = f"""
    SELECT s.name, {_NEWEST} AS newest, CASE s.start WHEN 'new' THEN {_NEWEST} END AS position,
        {_RULES}, :now AS now
    FROM {_TO_JOIN} AND {_IS_A_BRANCH}"""


class Reader:
    """Who pulls and, for a hook that keeps receipts, at which moment of which session."""

    def __init__(self, subscriber: str, is_here: bool, session: str, moment: str) -> None:
        self.subscriber, self.is_here = subscriber, is_here
        self.session, self.moment = session, moment
        # Only these events show that the model has not run since an earlier delivery.
        self.again = moment if moment in ("start", "prompt") else ""


class Pending:
    """A subscription at a glance. It may err, but only by promising something that is not there."""

    def __init__(self, row: dict[str, Any], is_named: bool) -> None:
        def number(column: str) -> int:
            return row.get(column) or 0

        now, next_at, first_retry = row.pop("now"), number("next_at"), row.get("first_retry")
        self.name: str = row["name"]
        self.rules = rules = Rules.from_row([row[rule.column] for rule in RULES])
        owed = number("parked"), number("errors"), number("dropped")
        self.cursor = Cursor(number("position"), *owed, row.get("last_error"))
        self.unacked = number("unacked")
        self.passed_over = bool(number("passed_over"))
        self.newly_parked = number("exhausted") + number("unreported")
        self.free_leases = rules.max_held - number("held") if rules.max_held else MAX_INTEGER

        # A time further off than the rules allow comes from a wrong reading of the clock.
        is_resting = now < next_at <= now + (rules.every or 0)
        is_due = is_named or self.passed_over or not is_resting
        may_take = is_due and self.free_leases > 0
        self.has_repeats = bool(number("repeat"))
        self.has_retries = may_take and number("lapsed") > number("exhausted")
        self.has_many_retries = number("lapsed") == LEASES_AT_A_TIME
        self.has_postponed = bool(
            may_take
            and first_retry is not None
            and (first_retry <= now or number("last_retry") > now + LONGEST_POSTPONEMENT)
        )
        self.has_unread = may_take and number("newest") > self.cursor.position
        self.has_items = (
            self.has_repeats or self.has_retries or self.has_postponed or self.has_unread
        )
        self.has_counts = bool(is_due and (any(owed) or self.newly_parked))

        urgency = -rules.priority, not self.has_repeats, not self.passed_over
        self.order = (*urgency, next_at, self.name)
        # No commit announces these.
        times = next_at, first_retry, number("next_expiry")
        self.changes_in = min((at - now for at in times if at and at > now), default=None)
        # What a turn's text and record depend on, beside its items.
        self.basis = self.cursor, rules, next_at, self.unacked, self.newly_parked, self.free_leases
        self.evidence = (row, self.has_items, self.has_postponed)  # equal while nothing is new


def survey(
    db: Engine, reader: Reader, name: str | None, as_if_joined: bool = False
) -> Callable[[], list[Pending]]:
    """The reader's subscriptions in a pull's order, or the one that is named."""
    only = "" if name is None else " AND s.name = :name"
    who = {"subscriber": reader.subscriber, "name": name}
    asked = [db.named(_SURVEY + only, **who, session=reader.session, again=reader.again)]
    if as_if_joined:  # A peek joins nothing, but prints what a pull that did would.
        asked.append(db.named(_SURVEY_AS_IF_JOINED + only, **who, is_here=int(reader.is_here)))
    return lambda: sorted(
        [Pending(row, name is not None) for rows in asked for row in rows()], key=lambda p: p.order
    )


JOIN, REFRESH, REDATE, CONFIRM, PLACE = "join", "refresh", "redate", "confirm", "place"
SEEN_EVERY_SECONDS = 3600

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


def chores(db: Engine, reader: Reader) -> Callable[[], list[Row]]:
    """What a pull must write before it delivers: each chore's kind, and its subscription."""
    who = {"subscriber": reader.subscriber, "is_here": int(reader.is_here)}
    return db.later(_CHORES, **who, confirming=None if reader.again else reader.session or None)


def joinable(db: Engine, subscriber: str) -> dict[str, tuple[Rules, int]]:
    """The rules of each subscription that it may join by itself, and the queue's newest id."""
    sql = f"""SELECT name, {_NEWEST}, {_RULES} FROM {_TO_JOIN}"""
    rows = db.query(sql, subscriber=subscriber)
    return {name: (Rules.from_row(rules), newest) for name, newest, *rules in rows}


def refresh(db: Engine, name: str, subscriber: str, retire_at: int | None) -> None:
    sql = """UPDATE bindings SET retire_at = :retire_at, delete_at = NULL
        WHERE subscription = :name AND subscriber = :subscriber"""
    db.send(sql, name=name, subscriber=subscriber, retire_at=retire_at)
