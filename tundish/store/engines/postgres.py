"""The PostgreSQL engine: a schema of its own, with advisory locks on queues and subscriptions."""

from __future__ import annotations

import posix

from tundish.errors import (
    CommitUnknownError,
    DatabaseError,
    LockedError,
    UnreachableError,
    UsageError,
)
from tundish.store import schema
from tundish.store.engines import libpq
from tundish.store.engines.base import LOCK_WAIT_SECONDS, Engine
from tundish.store.engines.postgres_url import without_secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tundish.deadline import Deadline
    from tundish.store.engines.base import Row

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = LOCK_WAIT_SECONDS + 5
# Longer than a pull waits for its reader. Past it, the server frees a client's locks.
_STALL_SECONDS = 6
# For reads and copies, which keep no working inbox waiting, and may be feeding a slow link.
_LONG_STALL_SECONDS = 25
_ROWS_PER_INSERT = 1000
_OLDEST_SERVER = 14
_MIGRATION_LOCK, _QUEUE_LOCK, _SUBSCRIPTION_LOCK = (schema.APPLICATION_ID + n for n in range(3))
_NO_SUCH_TABLE = ("42P01", "3F000")
_LOCK_TIMEOUT = "55P03"

# Every transaction begins with one round trip. The settings are LOCAL so that a pooler can share
# the session. With statistics that lag behind a queue, the planner would choose scans that get
# slower as tables grow, and every statement here has an index that was made for it.
_BEGIN = """BEGIN ISOLATION LEVEL {isolation};
    SET LOCAL search_path = tundish;
    SET LOCAL lock_timeout = {lock_milliseconds};
    SET LOCAL idle_in_transaction_session_timeout = '{stall_seconds}s';
    SET LOCAL tcp_user_timeout = '{stall_seconds}s';
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
    SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off;"""
# The idle timeout does not run while half a statement has arrived. Keepalives cover that.
_FOR_WRITES = """SET LOCAL tcp_keepalives_idle = 3; SET LOCAL tcp_keepalives_interval = 1;
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off';"""


class PostgresEngine(Engine):
    needs_locks = True
    dialect = "POSTGRES"
    schema_words = {"item_id": "BIGINT NOT NULL", "text": 'TEXT COLLATE "C"', "keyed": ""}

    def __init__(self, url: str, clock: Callable[[], float] | None) -> None:
        super().__init__(clock)
        self.location = url
        self.name = without_secrets(url)
        self._connection: libpq.Connection | None = None
        self._is_listening = False
        self._time: int | None = None  # the server's, until a lock makes it stale

    def query(self, sql: str, **parameters: object) -> list[Row]:
        return self._run(*_number_parameters(sql, self._with_now(sql, parameters)))[0]

    def execute(self, sql: str, **parameters: object) -> int:
        return self._run(*_number_parameters(sql, self._with_now(sql, parameters)))[1]

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            chunk = rows[start : start + _ROWS_PER_INSERT]
            values = [value for row in chunk for value in row]
            marks = (f"${number}" for number in range(1, len(values) + 1))
            tuples = "), (".join(map(", ".join, zip(*[marks] * len(chunk[0]))))
            self._run(f"INSERT INTO {into} VALUES ({tuples}) {on_conflict}", values)

    def among(self, select: str) -> str:
        # IN becomes a join, which the planner may drive from the large side.
        return f"= ANY (ARRAY({select}))"

    def commit(self) -> None:
        if self._connection is None or not self._connection.in_transaction:
            return
        try:
            self._connection.check_alive()
        except libpq.LostError as error:
            self.close()
            raise DatabaseError(f"{self.name}: {error}; nothing was committed") from None
        try:
            # A deadline keeps time in hand for exiting, and a commit may use some of it.
            self._connection.run("COMMIT", (), self._patience(_ANSWER_SECONDS) + 0.04)
        except libpq.ServerError as error:
            raise DatabaseError(f"{self.name}: {error}; nothing was committed") from None
        except libpq.LostError as error:
            self.close()
            raise CommitUnknownError(
                f"the outcome of a commit to {self.name} is unknown: {error}; "
                "see whether it took effect before you repeat it"
            ) from None

    def rollback(self) -> None:
        if self._connection is not None and self._connection.in_transaction:
            try:
                self._connection.run("ROLLBACK", (), self._patience(1))
            except (libpq.LostError, libpq.ServerError):
                self.close()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection, self._is_listening = None, False

    def disown(self) -> None:
        self._connection, self._is_listening = None, False

    def lock_queue(self, queue: str) -> None:
        self._lock(_QUEUE_LOCK, "VALUES ($1)", queue)

    def lock_subscriptions(self, names: Sequence[str]) -> None:
        self._lock(_SUBSCRIPTION_LOCK, "SELECT string_to_table($1, ' ')", " ".join(sorted(names)))

    def lock_everything(self) -> None:
        # Every transaction begins with a shared lock, and two that raised theirs would deadlock.
        self._run("ROLLBACK")
        if (version := self._begin_migration()) > schema.VERSION:
            raise self._too_new(version)

    def _lock(self, kind: int, names_sql: str, names: str) -> None:
        lock = f"pg_advisory_xact_lock(hashtextextended(name, {kind}))"
        rows, _ = self._run(f"SELECT {lock}, unix_time() FROM ({names_sql}) AS n (name)", [names])
        self._time = rows[-1][1] if rows else self._time

    def take_ids(self, count: int) -> Sequence[int]:
        rows = self.query("SELECT nextval('item_ids') FROM generate_series(1, :count)", count=count)
        return sorted(row[0] for row in rows)

    def last_id(self) -> int:
        return int(
            self.value("SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM item_ids")
        )

    def set_last_id(self, item_id: int) -> None:
        self._run("ALTER SEQUENCE item_ids RESTART")  # Or a rollback would not undo `setval`.
        self.query("SELECT setval('item_ids', :id)", id=item_id)

    def announce(self, queue: str | None) -> None:
        self._run("NOTIFY tundish")

    def watch(self, queues: Sequence[str], deadline: Deadline) -> None:
        self._deadline = deadline
        if self._connection is None or not self._is_listening:
            self._first_statement("LISTEN tundish")
            self._is_listening = True
        else:
            self._connection.take_notifications()

    def wait_for_change(self, seconds: float) -> bool:
        # After a reconnection nothing is listening, and the caller must `watch` and look again.
        if self._connection is not None and self._is_listening:
            try:
                self._connection.wait_for_notification(min(seconds, 1))
            except libpq.LostError:
                self.close()
        return True

    def inspect(self) -> str:
        version = str(self.value("SHOW server_version")).split()[0]
        return f"{self.name} (PostgreSQL {version}, schema {schema.VERSION})"

    def _now(self) -> int:
        if self._time is None:
            self._time = int(self.value("SELECT unix_time()"))
        return self._time

    def _begin(self, write: bool, create: bool) -> int:
        begin = self._begin_sql(write, _STALL_SECONDS if write else _LONG_STALL_SECONDS)
        try:
            rows = self._first_statement(begin + "SELECT version, unix_time() FROM tundish_schema")
        except _NoSchemaError:
            return 0
        # A snapshot from just before the schema was made finds the table, but not its row.
        version, self._time = rows[0] if rows else (0, None)
        return int(version)

    def _begin_sql(self, write: bool, stall_seconds: int) -> str:
        begin = _BEGIN.format(
            isolation="READ COMMITTED" if write else "REPEATABLE READ READ ONLY",
            # Rounded up, or the server could give up just before the deadline and hide the cause.
            lock_milliseconds=int(self._patience(self._lock_wait) * 1000) + 1,
            stall_seconds=stall_seconds,
        )
        return begin + _FOR_WRITES if write else begin

    def _begin_migration(self) -> int:
        self._first_statement(self._begin_sql(True, _LONG_STALL_SECONDS))
        self._run(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        # These read the catalog as tables, since its caches can lag behind the wait for the lock.
        namespace = "SELECT oid FROM pg_namespace WHERE nspname = 'tundish'"
        tables = self.query(f"SELECT relname FROM pg_class WHERE relnamespace = ({namespace})")
        if ("tundish_schema",) in tables:
            self._run("LOCK TABLE tundish.tundish_schema IN ACCESS EXCLUSIVE MODE")
            if version := self.value("SELECT version FROM tundish.tundish_schema"):
                return int(version)
        if tables:
            raise DatabaseError(
                f"the schema tundish in {self.name} holds another program's tables; "
                "name another database"
            )
        if not self.query(namespace):
            self._run("CREATE SCHEMA tundish")
        return 0

    def _record_migration(self, old_version: int) -> None:
        self.execute("UPDATE tundish_schema SET version = :version", version=schema.VERSION)

    def _first_statement(self, sql: str) -> list[Row]:
        """Run what starts a piece of work. A kept connection may have died since its last use."""
        if self._connection is not None:
            try:
                return self._run(sql)[0]
            except UnreachableError:
                if self._deadline.left() <= 0:
                    raise
        self._connect()
        return self._run(sql)[0]

    def _connect(self) -> None:
        # libpq's own complaints about a URL quote it, password and all.
        if not libpq.is_valid_url(self.location):
            raise UsageError(
                f"{self.name} is not a URL that libpq accepts; check the names of its parameters, "
                "and percent-encode special characters"
            )
        settings = {
            # This is per host, so that a silent one leaves time for the next.
            "connect_timeout": _environment("PGCONNECT_TIMEOUT", "3"),
            # A standby would answer a pull from stale rows, and refuse its commit.
            "target_session_attrs": _environment("PGTARGETSESSIONATTRS", "read-write"),
            "fallback_application_name": "tundish",
            "dbname": self.location,
            "client_encoding": "UTF8",
        }
        try:
            connection = libpq.Connection(settings, self._patience(_CONNECT_SECONDS))
        except libpq.LostError as error:
            self._deadline.check(f"while connecting to {self.name}")
            raise UnreachableError(f"cannot connect to {self.name}: {error}") from None
        is_utf8 = connection.setting("server_encoding") in ("UTF8", "SQL_ASCII")
        if connection.server_version < _OLDEST_SERVER * 10000 or not is_utf8:
            connection.close()
            raise DatabaseError(
                f"{self.name} must be a UTF8 database on PostgreSQL {_OLDEST_SERVER} or later"
            )
        self._connection = connection

    def _patience(self, seconds: float) -> float:
        return max(min(seconds, self._deadline.left()), 0)

    def _run(self, sql: str, parameters: Sequence[object] = ()) -> tuple[list[Row], int]:
        assert self._connection is not None
        try:
            return self._connection.run(sql, parameters, self._patience(_ANSWER_SECONDS))
        except libpq.LostError as error:
            self.close()
            self._deadline.check(f"while waiting for {self.name}")
            raise UnreachableError(f"{self.name}: {error}; nothing was committed") from None
        except libpq.ServerError as error:
            if error.sqlstate in _NO_SUCH_TABLE:
                raise _NoSchemaError(f"{self.name}: {error}") from None
            if error.sqlstate != _LOCK_TIMEOUT:
                raise DatabaseError(f"{self.name}: {error}") from None
            self._deadline.check(f"while {self.name} was locked")
            raise LockedError(
                f"{self.name}: the database is locked; pg_locks shows who holds it"
            ) from None


class _NoSchemaError(DatabaseError):
    pass


def _environment(name: str, default: str) -> str:
    return posix.environ.get(name.encode(), b"").decode("latin-1") or default


def _number_parameters(sql: str, parameters: dict[str, object]) -> tuple[str, list[object]]:
    """Turn `:name` into `$1`, leaving out parameters that the statement does not use."""
    values: list[object] = []
    for name in sorted(parameters, key=len, reverse=True):
        if f":{name}" in sql:
            values.append(parameters[name])
            sql = sql.replace(f":{name}", f"${len(values)}")
    return sql, values
