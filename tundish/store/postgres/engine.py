"""The PostgreSQL engine: a schema of its own, with advisory locks on queues and subscriptions.

A transaction takes two round trips: one for the beginning, locks and reads, and one for the rest.
Statements are held until somebody wants an answer, and so is the beginning itself. The first trip
takes it for granted that the schema is current, and carries a check that fails if it is not. Only
then does the transaction begin again the slow way, which can migrate.
"""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.errors import DatabaseError, LockedError, UnreachableError
from tundish.hints import Any, Callable, Row, Sequence
from tundish.store import schema
from tundish.store.engine import Engine, Terms
from tundish.store.postgres.opening import Opening
from tundish.store.postgres.server import ANSWER_SECONDS, NoSchemaError, Server
from tundish.store.postgres.statements import (
    READ_CLOCK,
    Statement,
    channel_of,
    inserts,
    numbered,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.postgres.waiting import Waiter

_QUEUE_LOCK, _SUBSCRIPTION_LOCK = schema.APPLICATION_ID + 1, schema.APPLICATION_ID + 2
_MIGRATION_SECONDS = 3600
# More than this goes at once. It bounds memory, and the time in which a commit is in doubt.
_MOST_HELD_CHARACTERS = 1 << 18

# On any other version this divides by zero, and so the server skips what was sent behind it.
_REQUIRE_VERSION = f"""SELECT {READ_CLOCK}, 1 / count(*) AS is_the_expected_version
    FROM tundish_schema WHERE version = {schema.VERSION}"""


class PostgresEngine(Engine):
    needs_locks = True
    dialect = "POSTGRES"
    _waiter: Waiter | None = None

    def __init__(self, url: str, clock: Callable[[], float] | None) -> None:
        super().__init__(clock)
        self._server = Server(url)
        self.location, self.name = url, self._server.name
        self._version_check = Statement(_REQUIRE_VERSION)
        self._clock_reading = self._version_check  # the latest statement that read the time
        self._forget()

    def _forget(self) -> None:
        self._held: list[Statement] = []
        self._held_characters = 0
        self._unbegun = False  # True from `start` until the first trip
        self._opening: Opening | None = None  # from the first trip on
        self._has_failed = False
        self._channels: set[str] = set()
        self._answer_seconds = ANSWER_SECONDS

    def later(self, sql: str, **parameters: object) -> Callable[[], list[Row]]:
        statement = self._hold_sql(sql, parameters)
        return lambda: self._rows_of(statement)

    def named(self, sql: str, **parameters: object) -> Callable[[], list[dict[str, Any]]]:
        names: list[str] = []
        statement = self._hold_sql(sql, parameters, names)
        return lambda: [dict(zip(names, row)) for row in self._rows_of(statement)]

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        for statement in inserts(into, rows, on_conflict):
            self._hold(statement)

    def among(self, select: str) -> str:
        # IN becomes a join, which the planner may drive from the large side.
        return f"= ANY (ARRAY({select}))"

    def items_among(self, ids: str) -> str:
        # With `among`, a plan that was made for a short queue may walk all of it.
        return f"""({ids}) AS wanted (wanted_id), LATERAL (
            SELECT * FROM items WHERE queue = :queue AND id = wanted_id LIMIT 1
        ) AS items WHERE TRUE"""

    def merged(self, selects: Sequence[str], order_and_limit: str) -> str:
        # Without limits of their own, the planner may read them whole and sort.
        parts = [f"SELECT * FROM ({select} {order_and_limit}) AS part" for select in selects]
        return super().merged(parts, order_and_limit)

    def lock_queue(self, queue: str) -> None:
        self._lock(_QUEUE_LOCK, "VALUES (:queue)", {"queue": queue})

    def lock_subscriptions(self, names: Sequence[str]) -> None:
        # A pull prints before its writes are sent. This refuses now a role that may not make them.
        self.send("LOCK TABLE cursors IN ROW EXCLUSIVE MODE")
        self.lock_selected("SELECT string_to_table(:names, ' ')", names=" ".join(sorted(names)))

    def lock_selected(self, select: str, **parameters: object) -> Callable[[], list[str]]:
        statement = self._lock(_SUBSCRIPTION_LOCK, select, parameters)
        return lambda: (self._rows_of(statement)[0][1] or "").split()

    def lock_everything(self) -> None:
        self._send_held()  # It makes the schema, if there is none.
        # Every transaction begins with a shared lock, and two that raised theirs would deadlock.
        self.rollback()
        self._accept(self._begin_migration())
        self._clock_reading = self._hold_sql(f"SELECT {READ_CLOCK}", {})

    def _lock(self, kind: int, select: str, parameters: dict[str, object]) -> Statement:
        # The aggregates run first, so the clock is read when all the locks are held.
        sql = f"""SELECT {READ_CLOCK}, string_agg(name, ' '),
            count(pg_advisory_xact_lock(hashtextextended(name, {kind})))
            FROM ({select}) AS named (name)"""
        self._clock_reading = statement = self._hold_sql(sql, parameters)
        return statement

    def _hold_sql(
        self, sql: str, parameters: dict[str, object], names: list[str] | None = None
    ) -> Statement:
        statement = numbered(sql, self._with_now(sql, parameters) if self._clock else parameters)
        statement.names = names
        return self._hold(statement)

    def later_ids(self, count: int) -> Callable[[], Sequence[int]]:
        rows = self.later("SELECT nextval('item_ids') FROM generate_series(1, :n)", n=count)
        return lambda: sorted([row[0] for row in rows()])

    def last_id(self) -> int:
        return int(
            self.value("SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM item_ids")
        )

    def set_last_id(self, item_id: int) -> None:
        self.send("ALTER SEQUENCE item_ids RESTART")  # Or a rollback would not undo `setval`.
        self.send("SELECT setval('item_ids', :id)", id=item_id)

    def watch(self, queues: Sequence[str], deadline: Deadline) -> None:
        from tundish.store.postgres.waiting import Waiter

        self._waiter = self._waiter or Waiter(self._server)
        self._waiter.watch(queues, deadline)

    def wait_for_change(self, seconds: float) -> bool:
        return self._waiter is None or self._waiter.wait(seconds)

    def stop_watching(self) -> None:
        if self._waiter is not None:
            self._waiter.stop()

    def inspect(self) -> str:
        server_version = str(self.value("SHOW server_version")).split()[0]
        return f"{self.name} (PostgreSQL {server_version}, schema {self.version})"

    def start(self, terms: Terms) -> None:
        if terms.as_stored:
            super().start(terms)
            return
        self._terms, self._unbegun = terms, True
        self._clock_reading = self._version_check = Statement(_REQUIRE_VERSION)
        self.version = schema.VERSION

    def announce(self, queue: str | None) -> None:
        self._channels.add(channel_of(queue))

    def write_ahead(self) -> None:
        if self._held:
            self._send_held()

    def commit(self) -> None:
        if self._unbegun:
            self._send_held()  # So no commit travels with a wait for a lock, or is sent twice.
        self._refuse_if_failed()
        if self._opening is None:
            return  # `commit_at_once` has ended it.
        # Inside the transaction, NOTIFY would make all commits take turns at the disk.
        notices = [Statement("SELECT pg_notify($1, '')", [name]) for name in self._channels]
        self._server.commit(self._held, notices, self._terms.deadline, self._answer_seconds)
        if self._server.connection:
            self._opening.note_commit(self._server.connection)
        self._forget()

    def commit_at_once(self) -> None:
        if self._unbegun and not self._channels:
            self._end_with("COMMIT")

    def end_read(self) -> None:
        if self._held or self._unbegun:
            self._end_with("ROLLBACK")

    def rollback(self) -> None:
        if self._opening:
            self._server.post("ROLLBACK", self._terms.deadline)
        self._forget()

    def close(self) -> None:
        self._server.close()

    def disown(self) -> None:
        self._server.connection = None

    def _end_with(self, sql: str) -> None:
        self._held.append(Statement(sql))
        self._send_held()
        self._forget()

    def _hold(self, statement: Statement) -> Statement:
        self._held.append(statement)
        self._held_characters += statement.size()
        if self._held_characters > _MOST_HELD_CHARACTERS:
            self._send_held()
        return statement

    def _rows_of(self, statement: Statement) -> list[Row]:
        if statement.rows is None:
            self._send_held()
        if statement.rows is None:
            raise DatabaseError(f"{self.name}: the transaction ended before its query had run")
        return statement.rows

    def _send_held(self) -> None:
        self._refuse_if_failed()
        held, self._held, self._held_characters = self._held, [], 0
        try:
            if self._unbegun and self._begin_with(held):
                return
            self._server.run(held, self._terms.deadline, self._answer_seconds)
        except BaseException:
            self._has_failed = True
            raise

    def _refuse_if_failed(self) -> None:
        # The server would answer COMMIT with a rollback, and no error.
        if self._has_failed:
            raise DatabaseError(f"{self.name}: the transaction failed; nothing was committed")

    def _begin_with(self, held: list[Statement]) -> bool:
        """Whether `held` ran. If not, the schema had to be seen to, and they are yet to be sent."""
        self._unbegun, check = False, self._version_check
        try:
            self._open([check, *held])
            return True
        except (UnreachableError, LockedError):
            raise
        except DatabaseError:
            if check.rows is not None or self._server.connection is None:
                raise
        reading, channels = self._clock_reading, self._channels
        self.rollback()
        super().start(self._terms)
        check.rows = self._clock_reading.rows
        self._clock_reading, self._channels = reading, channels
        return False

    def _open(self, statements: list[Statement], is_long: bool = False) -> None:
        opening = self._opening = Opening(self._terms, is_long)
        # A migration stays on the standby that called for it, to learn there who can run it.
        connection = self._server.open(
            lambda connection: opening.statements(connection) + statements,
            self._terms.deadline,
            writes=self._terms.write and not is_long,
        )
        opening.note_answers(connection)

    def _begin(self) -> int:
        self._clock_reading = Statement(f"SELECT {READ_CLOCK}, version FROM tundish_schema")
        try:
            self._open([self._clock_reading])
        except NoSchemaError:
            return 0
        # A snapshot from just before the schema was made finds the table, but not its row.
        return int(self._clock_reading.rows[0][1]) if self._clock_reading.rows else 0

    def _begin_migration(self) -> int:
        from tundish.store.postgres import migration

        self._open([], is_long=True)
        version = migration.shut_out_others(self)
        if version < schema.VERSION:
            self._answer_seconds = _MIGRATION_SECONDS
        return version

    def _record_migration(self) -> None:
        from tundish.store.postgres import migration

        migration.record(self)

    def _now(self) -> int:
        return int(self._rows_of(self._clock_reading)[0][0])
