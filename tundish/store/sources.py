"""Queries on what the sources keep: each subject's state, their polls, and their problems."""

from __future__ import annotations

from tundish.hints import Callable, Iterable, Record, Row, Sequence
from tundish.store.engine import Engine

# Longer than an `--auto` subscriber lasts, so that one who returns is not told everything again.
_STATE_SECONDS = 30 * 86400
_MACHINE_SECONDS = 14 * 86400
LONGEST_POLL = 280  # One that has not ended by then is taken for dead.
ANY_MACHINE = ""  # a poller that serves every machine's agents
# A problem's weight. All are told to the person once, and are in `doctor` and `agents <agent>`.
FAULT = 1  # `doctor` fails.
ADVICE = 0  # The agent does not hear, but perhaps is not meant to.
ASIDE = -1  # It hears the rest, so the table of `agents` leaves this out.
# A machine's next poll ends its problems, but it may never make one. So they are also over when
# another has served the branch since, or to the others when it has been away for two days.
_IS_OVER = f"""EXISTS (SELECT 1 FROM polls p
    WHERE p.machine = problems.machine AND p.queue = problems.queue
    AND (p.machine <> :machine AND p.started_at < :now - {2 * 86400}
        OR (SELECT expires_at - {_STATE_SECONDS} FROM source_states
            WHERE queue = p.queue AND subject = problems.subscriber)
        BETWEEN p.ended_at + 1 AND :now))"""
_POLL = "machine = :machine AND queue = :queue"
_UNDER_KEY = "FROM latest_keys WHERE key = :key AND queue = :queue AND addressee"


class Poll(Record):
    """The latest of a queue on one machine. One that began in the future counts for nothing."""

    machine: str
    queue: str
    age: int
    has_ended: bool
    rests_for: int  # One by hand keeps the hooks away for longer than their own interval.
    pauses_for: int

    @property
    def is_running(self) -> bool:
        return not self.has_ended and self.age < LONGEST_POLL

    @property
    def has_died(self) -> bool:
        return not self.has_ended and not self.is_running

    def is_busy(self, every: int = 0) -> bool:
        """Whether it is too soon for another."""
        is_resting = self.has_ended and (self.age < every or self.rests_for > 0)
        return self.is_running or is_resting or self.pauses_for > 0


def polls(db: Engine, machine: str) -> Callable[[], list[Poll]]:
    rows = db.later(
        f"""SELECT machine, queue, :now - started_at, ended_at IS NOT NULL,
            next_at - :now, paused_until - :now
        FROM polls WHERE machine IN (:machine, '{ANY_MACHINE}') AND started_at <= :now""",
        machine=machine,
    )
    return lambda: [Poll(*row) for row in rows()]


def begin_poll(db: Engine, machine: str, queue: str, rest: int = 0) -> None:
    db.send(
        """INSERT INTO polls (machine, queue, started_at, next_at)
        VALUES (:machine, :queue, :now, :now + :rest) ON CONFLICT (machine, queue) DO UPDATE
        SET started_at = excluded.started_at, ended_at = NULL, next_at = excluded.next_at,
            paused_until = CASE WHEN polls.started_at > :now THEN 0 ELSE polls.paused_until END""",
        machine=machine,
        queue=queue,
        rest=rest,
    )


def end_poll(db: Engine, machine: str, queue: str, pause: int) -> None:
    paused = ", paused_until = :now + :pause" if pause else ""
    sql = f"UPDATE polls SET ended_at = :now {paused} WHERE {_POLL}"
    db.send(sql, machine=machine, queue=queue, pause=pause)


def forget_poll(db: Engine, machine: str, queue: str) -> None:
    db.send(f"DELETE FROM polls WHERE {_POLL}", machine=machine, queue=queue)


def forget_machines(db: Engine, queue: str) -> None:
    """Those that poll no more, with the problems that they left. Each container is one."""
    lapsed = f"FROM polls WHERE queue = :queue AND started_at < :now - {_MACHINE_SECONDS}"
    for (machine,) in db.query(f"SELECT machine {lapsed}", queue=queue):
        db.send(f"DELETE FROM problems WHERE {_POLL}", machine=machine, queue=queue)
        forget_poll(db, machine, queue)


def is_stale(db: Engine, queue: str, subscriber: str, seconds: int) -> bool:
    """Whether the subscriber's last good poll is older than that."""
    sql = f"""SELECT MAX(expires_at) - {_STATE_SECONDS} < :now - :seconds
        FROM source_states WHERE reader = :subscriber AND queue || '' = :queue"""
    return bool(db.value(sql, queue=queue, subscriber=subscriber, seconds=seconds))


def has_fault(db: Engine, machine: str, queue: str, subscriber: str) -> bool:
    sql = f"""SELECT 1 FROM problems
        WHERE {_POLL} AND subscriber IN ('', :subscriber) AND is_fault = {FAULT} LIMIT 1"""
    return bool(db.query(sql, machine=machine, queue=queue, subscriber=subscriber))


def add_fault(db: Engine, machine: str, queue: str, message: str) -> None:
    """It lasts until a poll ends."""
    db.insert(
        "problems (machine, queue, subscriber, cause, message, is_fault)",
        [(machine, queue, "", message, message, FAULT)],
        "ON CONFLICT DO NOTHING",
    )


def set_problems(db: Engine, machine: str, queue: str, problems: dict[Row, Row]) -> None:
    """Each is a subscriber and a cause, with a message and its weight.

    A cause that is already told stays so, whomever else it comes to concern. What is no fault
    outlasts a poll that failed as a whole, and so did not get as far as seeing it again.
    """
    here = {"machine": machine, "queue": queue}
    sql = f"SELECT subscriber, cause, is_fault FROM problems WHERE {_POLL}"
    earlier, has_failed = db.later(sql, **here), any(not who for who, _ in problems)
    sql = "SELECT machine, subscriber, cause FROM problems WHERE queue = :queue AND is_told = 1"
    told = {
        cause
        for by, subscriber, cause in db.query(sql, queue=queue)
        if by == machine or (subscriber and (subscriber, cause) in problems)
    }
    for subscriber, cause, weight in earlier():
        if (subscriber, cause) not in problems and (weight == FAULT or not has_failed):
            sql = f"DELETE FROM problems WHERE {_POLL} AND subscriber = :who AND cause = :cause"
            db.send(sql, **here, who=subscriber, cause=cause)
    db.insert(
        "problems (machine, queue, subscriber, cause, message, is_fault, is_told)",
        [(machine, queue, *key, *what, int(key[1] in told)) for key, what in problems.items()],
        """ON CONFLICT (queue, machine, subscriber, cause)
        DO UPDATE SET message = excluded.message, is_fault = excluded.is_fault""",
    )


def problems(db: Engine, machine: str) -> list[Row]:
    """Each machine, subscriber or "", message and weight."""
    sql = f"""SELECT machine, subscriber, message, is_fault FROM problems
        WHERE NOT {_IS_OVER} ORDER BY queue, 1, 2, cause"""
    return db.query(sql, machine=machine)


def untold(db: Engine, machine: str, subscriber: str) -> list[Row]:
    """The cause and message of what this machine's person has yet to hear."""
    sql = f"""SELECT cause, MIN(message) FROM problems WHERE is_told = 0 AND NOT {_IS_OVER}
        AND (machine = :machine OR subscriber = :subscriber) GROUP BY cause ORDER BY cause"""
    return db.query(sql, machine=machine, subscriber=subscriber)


def mark_told(db: Engine, machine: str, subscriber: str, cause: str) -> None:
    sql = """UPDATE problems SET is_told = 1
        WHERE cause = :cause AND (machine = :machine OR subscriber = :subscriber)"""
    db.send(sql, machine=machine, subscriber=subscriber, cause=cause)


def states(db: Engine, queue: str, subjects: Iterable[str]) -> dict[str, tuple[int, str | None]]:
    """Each subject's revision and state. One that has none is at revision 0."""
    sql = "SELECT revision, state FROM source_states WHERE queue = :queue AND subject = :subject"
    asked = {subject: db.later(sql, queue=queue, subject=subject) for subject in subjects}
    return {subject: next(iter(rows()), (0, None)) for subject, rows in asked.items()}


def subjects(db: Engine, queue: str) -> dict[str, str]:
    """Each that has a state, with its reader."""
    return dict(
        db.query(
            "SELECT subject, reader FROM source_states WHERE queue = :queue AND reader <> ''",
            queue=queue,
        )
    )


def save_states(db: Engine, queue: str, rows: Sequence[Row]) -> None:
    db.insert(
        "source_states (queue, expires_at, subject, reader, revision, state, standing)",
        [(queue, db.now() + _STATE_SECONDS, *row) for row in rows],
        """ON CONFLICT (queue, subject) DO UPDATE SET revision = excluded.revision,
        expires_at = excluded.expires_at, state = excluded.state, standing = excluded.standing""",
    )


def standing(db: Engine, subscriber: str | None = None) -> list[Row]:
    """Each reader and queue, with its standing facts as a JSON object of first lines by key."""
    whose = "IS NOT NULL" if subscriber is None else "= :subscriber"
    sql = (
        f"SELECT reader, queue, standing FROM source_states WHERE reader {whose} AND standing <> ''"
    )
    return sorted(db.query(sql, subscriber=subscriber))


def feeds_github(db: Engine, subscriber: str) -> bool:
    """Whether the subscriber reads a queue that the GitHub poller publishes to."""
    sql = """SELECT 1 FROM bindings b JOIN subscriptions s ON s.name = b.subscription
        WHERE b.subscriber = :subscriber AND s.queue <> '@git' AND (s.queue = 'github'
            OR (SELECT MIN(subject) FROM source_states WHERE queue = s.queue) IS NOT NULL)"""
    return bool(db.query(sql, subscriber=subscriber))


def newest_under(
    db: Engine, queue: str, subscriber: str, keys: Iterable[str]
) -> dict[str, tuple[int, bool]]:
    """The id of each key's newest item that is still there, and whether it was given."""
    sql = f"""SELECT item_id, {_is_given(db, "latest_keys.item_id")}
        {_UNDER_KEY} IN ('', :subscriber) ORDER BY item_id + 0 DESC"""
    asked = {key: db.later(sql, queue=queue, subscriber=subscriber, key=key) for key in keys}
    return {key: (rows()[0][0], bool(rows()[0][1])) for key, rows in asked.items() if rows()}


def replace_unaddressed(db: Engine, queue: str, keys: Iterable[str]) -> None:
    """A source's items from before schema 3 have no addressee, and their keys name their branch."""
    for key in keys:
        db.send(f"DELETE {_UNDER_KEY} = ''", queue=queue, key=key)


def latest_payloads(db: Engine, queue: str, subscriber: str, prefix: str) -> dict[str, str]:
    """The newest payload of each key that starts with the prefix."""
    sql = """SELECT key, (SELECT payload FROM items WHERE id = item_id) FROM latest_keys
        WHERE key >= :prefix AND key < :beyond AND queue || '' = :queue
        AND addressee || '' IN ('', :subscriber)"""
    return dict(db.query(sql, queue=queue, subscriber=subscriber, **_starting_with(prefix)))


def given_payloads(db: Engine, queue: str, subscriber: str, prefix: str) -> list[str]:
    """Of each item whose key starts with the prefix, and that the subscriber has been given."""
    sql = f"""SELECT payload FROM items
        WHERE key >= :prefix AND key < :beyond AND key <> '' AND queue || '' = :queue
        AND {_is_given(db, "items.id")} IS NOT NULL"""
    rows = db.query(sql, queue=queue, subscriber=subscriber, **_starting_with(prefix))
    return [payload for (payload,) in rows]


def _starting_with(prefix: str) -> dict[str, str]:
    return {"prefix": prefix, "beyond": prefix[:-1] + chr(ord(prefix[-1]) + 1)}


def _is_given(db: Engine, item_id: str) -> str:
    return f"""(SELECT 1 FROM outcomes o WHERE o.item_id = {item_id}
        AND subscription {db.among("SELECT name FROM subscriptions WHERE queue = :queue")}
        AND subscriber = :subscriber AND times > 0 AND session IS NULL LIMIT 1)"""
