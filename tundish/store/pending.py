"""The queries of an idle pull: which of a subscriber's subscriptions may have something."""

from __future__ import annotations

from tundish.config.values import MAX_INTEGER
from tundish.delivery.cursors import Cursor
from tundish.delivery.expiry import FUTURE_SECONDS
from tundish.delivery.moments import PROMPT, START, STOP
from tundish.hints import Any, Callable, Record
from tundish.rules import RULES, Rules
from tundish.store.engine import Engine
from tundish.store.items import lanes

LEASES_AT_A_TIME = 1000  # Any number can run out together, and a pull deals with this many.
LONGEST_POSTPONEMENT = 86400
IS_DUE = f"retry_at NOT BETWEEN :now + 1 AND :now + {LONGEST_POSTPONEMENT}"
ANY_EVENT = ""  # the session of a repeat that there was no room for
# Of an outcome, as its index spells it.
IN_SESSION = "COALESCE(session, '') = :session AND COALESCE(session, '') <> ''"

MAX_REPEATS = 3  # An open delivery with this many `repeats` is only named from then on.
OVERDUE = f"""session IS NOT NULL AND subscriber = :subscriber AND repeats >= {MAX_REPEATS}
    AND owed_at <= :now - 86400"""
_UNCONFIRMED_SECONDS = 3600  # after which a pull that keeps no receipts gives it again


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


def _first(column: str, rows: str, order: str = "") -> str:
    """As MIN, or with DESC as MAX, each of which PostgreSQL would plan in two ways."""
    return f"SELECT {column} FROM {rows} ORDER BY {column} {order} LIMIT 1"


_POSTPONED = """outcomes WHERE subscriber = c.reader AND subscription = s.name
    AND retry_at IS NOT NULL"""
_OPEN = "leases WHERE subscription = s.name AND state = 'open' AND expires_at > :now"
_LAPSED = lapsed_leases("s.name")
_LEASE_FIGURES = {
    "lapsed": f"SELECT COUNT(*) FROM {_LAPSED}",
    "exhausted": f"SELECT COUNT(*) FROM {_LAPSED} WHERE attempts >= s.max_attempts",
    "unreported": f"SELECT COUNT(*) FROM {unreported_leases('s.name')}",
    "held": f"SELECT COUNT(*) FROM {_OPEN} AND owner = b.subscriber AND s.max_held > 0",
    "next_expiry": _first("expires_at", _OPEN),
    "busy_session": """SELECT id FROM sessions WHERE subscriber = :subscriber AND state = 'working'
        AND seen_at + 0 > :now - 3600 ORDER BY seen_at + 0 DESC LIMIT 1""",
}
_OF_LEASES = ", ".join(
    f"CASE s.share WHEN 'one' THEN ({sql}) END AS {name}" for name, sql in _LEASE_FIGURES.items()
)
_RULES = ", ".join(f"s.{rule.column}" for rule in RULES)
_NEWEST = f"COALESCE(({_first('id', 'items WHERE queue = s.queue', 'DESC')}), 0)"
_LANES = {f"lane{n}": rows for n, (_, rows) in enumerate(lanes(":subscriber", queue="s.queue"))}
_OF_LANES = ", ".join(
    f"CASE s.share WHEN 'all' THEN ({_first('id', rows, 'DESC')}) END AS {name}"
    for name, rows in _LANES.items()
)
_SURVEYED = f"""s.name, b.next_at, b.passed_over, b.unacked, {_NEWEST} AS newest, {_OF_LANES},
        s.trimmed_through,
        ({_first("retry_at", _POSTPONED)}) AS first_retry,
        ({_first("retry_at", _POSTPONED, "DESC")}) AS last_retry,
        {_OF_LEASES},
        c.position, c.parked, c.errors, c.dropped, c.last_error, {_RULES}, :now AS now
    FROM bindings b
    JOIN subscriptions s ON s.name = b.subscription
    JOIN cursors c ON c.subscription = s.name
        AND c.reader = CASE s.share WHEN 'one' THEN '' ELSE :subscriber END
    WHERE b.subscriber = :subscriber"""

TO_JOIN = """subscriptions s WHERE auto = 1
    AND (SELECT 1 FROM bindings WHERE subscriber = :subscriber AND subscription = s.name) IS NULL
    AND (SELECT 1 FROM departures WHERE subscriber = :subscriber AND subscription = s.name)
        IS NULL"""
IS_A_BRANCH = "(:is_here = 1 OR (SELECT 1 FROM places WHERE subscriber = :subscriber) = 1)"
_SURVEY_AS_IF_JOINED = f"""
    SELECT s.name, {_NEWEST} AS newest, {_OF_LANES},
        CASE s.start WHEN 'new' THEN {_NEWEST} END AS position, {_RULES}, :now AS now
    FROM {TO_JOIN} AND {IS_A_BRANCH}"""


class Visit(Record):
    """An event of a session. With its `host`, the inbox keeps the agent's state too."""

    session: str
    moment: str
    host: str | None = None
    machine: str = ""
    folder: str = ""
    receipts: bool = True
    is_in_doubt: bool = False  # A prompt's hook has failed, so what is open may be unseen.
    is_an_aside: bool = False  # It neither begins a turn nor shows that the model has run.
    greet: Callable[[], object] | None = None  # called before the first item, if that is owed


class Reader:
    """Who pulls, and so which open deliveries and which items are for this pull."""

    def __init__(self, subscriber: str, visit: Visit | None = None, is_waker: bool = False) -> None:
        self.subscriber = subscriber
        self.session = visit.session if visit and visit.receipts else ""
        moment = visit and visit.moment
        self.is_urgent = is_waker or moment == STOP  # It wants only what is worth a turn.
        # Only these events show that the model has not run since an earlier delivery.
        self.takes_over = bool(self.session) and moment in (START, PROMPT)
        if self.is_urgent:
            repeats = "FALSE"
        elif self.session:
            repeats = "session <> :session" if self.takes_over else f"session = '{ANY_EVENT}'"
        else:
            repeats = f"delivered_at <= :now - {_UNCONFIRMED_SECONDS}"
        self.to_repeat = f"session IS NOT NULL AND {repeats}"


class Pending:
    """A subscription at a glance. It may err, but only by promising something that is not there."""

    def __init__(self, row: dict[str, Any], is_named: bool) -> None:
        self._row, figure = row, row.get  # A figure is None where it does not apply.
        self.name: str = row["name"]
        self.now = now = int(row.pop("now"))
        self.rules = rules = Rules.from_row([row[rule.column] for rule in RULES])
        position, trimmed = figure("position") or 0, figure("trimmed_through") or 0
        has_missed = trimmed > position  # A peek does not `catch_up` first.
        owed = figure("parked", 0), figure("errors", 0), figure("dropped", 0) + has_missed
        self.cursor = Cursor(max(position, trimmed), *owed, figure("last_error"))
        self.unacked: int = figure("unacked", 0)
        self.busy_session: str | None = figure("busy_session")
        self.passed_over = bool(figure("passed_over"))
        lapsed, exhausted = figure("lapsed") or 0, figure("exhausted") or 0
        self.newly_parked: int = exhausted + (figure("unreported") or 0)
        self.free_leases: int = (rules.max_held or MAX_INTEGER) - (figure("held") or 0)
        self._newest = row["newest"] if rules.hears_all else max(row[n] or 0 for n in _LANES)
        self._next_at = next_at = figure("next_at") or 0

        # A time further off than the rules allow comes from a wrong reading of the clock.
        is_resting = now < next_at <= now + (rules.every or 0)
        is_due = is_named or self.passed_over or not is_resting
        may_take = is_due and self.free_leases > 0
        # These three hold whatever the interval, or the cap on leases.
        self.any_retries: bool = lapsed > exhausted
        self.any_postponed = figure("first_retry") is not None
        self.any_unread: bool = self._newest > self.cursor.position
        self.has_repeats = bool(figure("repeat"))
        self.has_retries = may_take and self.any_retries
        self.has_many_retries: bool = lapsed == LEASES_AT_A_TIME
        self.has_postponed: bool = (
            may_take
            and self.any_postponed
            and (row["first_retry"] <= now or row["last_retry"] > now + LONGEST_POSTPONEMENT)
        )
        self.has_unread = may_take and self.any_unread
        self.has_items = (
            self.has_repeats or self.has_retries or self.has_postponed or self.has_unread
        )
        self.has_counts = bool(is_due and (any(owed) or self.newly_parked))

    def order(self) -> tuple[int, bool, bool, int, str]:
        urgency = -self.rules.priority, not self.has_repeats, not self.passed_over
        return (*urgency, self._next_at, self.name)

    @property
    def changes_in(self) -> int | None:
        """The seconds until something that no commit announces."""
        times = map(self._row.get, ("next_at", "first_retry", "next_retry", "next_expiry"))
        return min((at - self.now for at in times if at and at > self.now), default=None)

    @property
    def basis(self) -> tuple[object, ...]:
        """What a turn's text and record depend on, beside its items."""
        counts = self.unacked, self.newly_parked, self.free_leases
        return self.cursor, self.rules, self._next_at, counts, self.busy_session

    @property
    def evidence(self) -> tuple[object, ...]:
        """Equal while nothing is new."""
        return {**self._row, "newest": self._newest}, self.has_items, self.has_postponed


def survey(
    db: Engine, reader: Reader, name: str | None, is_here: bool | None = None
) -> Callable[[], list[Pending]]:
    """The reader's subscriptions in a pull's order, or the one that is named.

    A peek joins nothing, but prints what a pull that did would. It says whether it `is_here`.
    """
    if reader.is_urgent:  # What is due may be no news, and must not hide what is due next.
        first = _first("retry_at", f"{_POSTPONED} AND retry_at > :now")
        own = f"({first}) AS next_retry"
    else:
        rows = "outcomes WHERE subscriber = b.subscriber AND subscription = s.name"
        first = _first("item_id", f"{rows} AND {reader.to_repeat}")
        own = f"({first}) AS repeat"
    only = "" if name is None else " AND s.name = :name"
    who = {"subscriber": reader.subscriber, "name": name}
    asked = [db.named(f"SELECT {own}, {_SURVEYED}{only}", **who, session=reader.session)]
    if is_here is not None:
        asked.append(db.named(_SURVEY_AS_IF_JOINED + only, **who, is_here=int(is_here)))
    return lambda: sorted(
        [Pending(row, name is not None) for rows in asked for row in rows()], key=Pending.order
    )


def joinable(db: Engine, subscriber: str) -> Callable[[], dict[str, tuple[Rules, int]]]:
    """The rules of each subscription that it may join by itself, and the queue's newest id."""
    rows = db.later(f"SELECT name, {_NEWEST}, {_RULES} FROM {TO_JOIN}", subscriber=subscriber)
    return lambda: {name: (Rules.from_row(rules), newest) for name, newest, *rules in rows()}
