"""The PostgreSQL engine: a schema of its own, with advisory locks on queues and subscriptions."""

from __future__ import annotations

from tundish.deadline import Deadline
from tundish.hints import Any, Callable, Row, Sequence
from tundish.store import schema
from tundish.store.postgres.statements import READ_CLOCK, Statement, inserts, numbered
from tundish.store.postgres.transactions import Transactions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.postgres.waiting import Waiter

_QUEUE_LOCK, _SUBSCRIPTION_LOCK = schema.APPLICATION_ID + 1, schema.APPLICATION_ID + 2


class PostgresEngine(Transactions):
    needs_locks = True
    dialect = "POSTGRES"
    schema_words = {"item_id": "BIGINT NOT NULL", "text": 'TEXT COLLATE "C"', "keyed": ""}
    _waiter: Waiter | None = None

    def query(self, sql: str, **parameters: object) -> list[Row]:
        return self._rows_of(self._hold_sql(sql, parameters))

    def later(self, sql: str, **parameters: object) -> Callable[[], list[Row]]:
        statement = self._hold_sql(sql, parameters)
        return lambda: self._rows_of(statement)

    def named(self, sql: str, **parameters: object) -> Callable[[], list[dict[str, Any]]]:
        names: list[str] = []
        statement = self._hold_sql(sql, parameters, names)
        return lambda: [dict(zip(names, row)) for row in self._rows_of(statement)]

    def send(self, sql: str, **parameters: object) -> None:
        self._hold_sql(sql, parameters)

    def execute(self, sql: str, **parameters: object) -> int:
        statement = self._hold_sql(sql, parameters)
        self._rows_of(statement)
        return statement.changes

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        for statement in inserts(into, rows, on_conflict):
            self._hold(statement)

    def among(self, select: str) -> str:
        # IN becomes a join, which the planner may drive from the large side.
        return f"= ANY (ARRAY({select}))"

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
        if (version := self._begin_migration()) > schema.VERSION:
            raise self._too_new(version)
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

    def take_ids(self, count: int) -> Sequence[int]:
        return self.later_ids(count)()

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
