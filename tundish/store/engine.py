"""All that the queries need from a database. The rest of the SQL is the same on every engine."""

from __future__ import annotations

import time

from tundish.deadline import NEVER, Deadline
from tundish.errors import DatabaseError, LockedError
from tundish.hints import Any, Callable, Row, Sequence
from tundish.store import schema

LOCK_WAIT_SECONDS = 30
SLOW_LOOK_SECONDS = 1.0  # how long a waiter trusts that no announcement was lost


class Terms:
    """What a transaction was asked for with."""

    def __init__(
        self,
        deadline: Deadline | None = None,
        write: bool = False,
        create: bool = False,
        lock_wait: float = LOCK_WAIT_SECONDS,
        as_stored: bool = False,
    ) -> None:
        self.deadline, self.lock_wait = deadline or Deadline(), lock_wait
        self.write, self.create, self.as_stored = write, create, as_stored


class Engine:
    """One connection, for one thread at a time.

    Statements take `:name` parameters, and `:now` is `now()` unless it is given. They run in order.
    An engine may hold back those whose results are not yet wanted (`later`, `send`, `insert`, the
    locks), so that a server gets many in one round trip. Their errors then come from a later call.
    """

    location: str  # the path or URL, good from any working directory
    name: str  # for messages, so it holds no password
    dialect: str  # names its own statements in a migration
    needs_locks: bool  # False if a write shuts out all others, which makes the locks below no-ops

    def __init__(self, clock: Callable[[], float] | None) -> None:
        self._clock = clock
        self.stopwatch: Callable[[], float] = time.monotonic  # for limits on the time spent
        self._terms = Terms()  # of the latest transaction
        self.in_transaction = False
        self.queues_with_room: set[str] = set()  # at their latest publish, so only a hint
        self.version = 0  # of the stored schema, as the latest transaction found it

    def read(self, deadline: Deadline | None = None) -> Transaction:
        """A snapshot that waits for no writer. Inside another transaction, it is that one."""
        return Transaction(self, Terms(deadline))

    def read_as_stored(self) -> Transaction:
        """A snapshot that migrates nothing. `version` says which tables it has."""
        return Transaction(self, Terms(as_stored=True))

    def write(
        self,
        deadline: Deadline | None = None,
        create: bool = False,
        lock_wait: float = LOCK_WAIT_SECONDS,
    ) -> Transaction:
        """A write. Unless it is to `create` the database, a missing one acts as an empty one.

        LockedError says that a lock stayed taken for `lock_wait` seconds.
        """
        return Transaction(self, Terms(deadline, True, create, lock_wait))

    def start(self, terms: Terms) -> None:
        """Begin, and check the schema's version every time, since an upgrade can come any time."""
        self._terms = terms
        while self._accept(self._begin()) < schema.VERSION and not terms.as_stored:
            self.rollback()
            self._migrate(terms.lock_wait)

    def _accept(self, version: int) -> int:
        if version > schema.VERSION:
            raise DatabaseError(
                f"{self.name} is from a newer tundish (schema {version}; this one reads up to "
                f"{schema.VERSION}); upgrade tundish"
            )
        self.version = version
        return version

    def _migrate(self, lock_wait: float) -> None:
        """One that a deadline could cut short is handed over, or each hook would begin it in vain.

        Taking the lock first shows that this role may migrate, and that nobody else is at it.
        """
        terms = self._terms
        self._terms = Terms(None, True, True, max(min(lock_wait, terms.deadline.left()), 0))
        try:
            version = self._accept(self._begin_migration())
            if 0 < version < schema.VERSION and terms.deadline.left() < NEVER:
                from tundish.store.migrator import migrate

                self.rollback()
                migrate(self.location, self.name, terms.deadline)
                self.version = schema.VERSION
                return
            if version < schema.VERSION:
                for statement in schema.statements(version, self.dialect):
                    self.send(statement)
                self._record_migration()
            self.commit()
        except LockedError:
            terms.deadline.check(f"while {self.name} was locked")
            raise
        finally:
            self._terms = terms

    def now(self) -> int:
        """Unix seconds. Read it after taking locks, so that a wait cannot make it stale."""
        return int(self._clock()) if self._clock else self._now()

    def value(self, sql: str, **parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.query(sql, **parameters)
        return rows[0][0] if rows else None

    def query(self, sql: str, **parameters: object) -> list[Row]:
        return self.later(sql, **parameters)()

    def later(self, sql: str, **parameters: object) -> Callable[[], list[Row]]:
        """A query whose rows are asked for later, which may be after its transaction has ended."""
        raise NotImplementedError

    def named(self, sql: str, **parameters: object) -> Callable[[], list[dict[str, Any]]]:
        """As `later`, with rows by column name. Give an expression its name with AS."""
        raise NotImplementedError

    def send(self, sql: str, **parameters: object) -> None:
        """A change, which gives no rows."""
        self.later(sql, **parameters)

    def insert(self, into: str, rows: Sequence[Row], on_conflict: str = "") -> None:
        """Insert rows whose keys differ."""
        raise NotImplementedError

    def among(self, select: str) -> str:
        """What follows a column to match it with the few rows of a query, one look-up for each."""
        return f"IN ({select})"

    def items_among(self, ids: str) -> str:
        """`items WHERE …`, for those of `:queue` whose ids a query gives, each once."""
        return f"items WHERE id IN ({ids}) AND queue || '' = :queue"

    def merged(self, selects: Sequence[str], order_and_limit: str) -> str:
        """The first rows of several queries together. Each is read only as far as it must be."""
        return f"{' UNION ALL '.join(selects)} {order_and_limit}"

    def write_ahead(self) -> None:
        """Raise now what would stop the changes so far from being stored, such as a full disk."""
        raise NotImplementedError

    def commit(self) -> None:
        raise NotImplementedError

    def commit_at_once(self) -> None:
        """Last in a write that does no harm if it is lost or runs twice: spare it a round trip."""

    def end_read(self) -> None:
        """Before the rollback of a read that went well: run what is still held back."""

    def rollback(self) -> None:
        """Never raises, and does nothing outside a transaction."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def disown(self) -> None:
        """In the child of a fork: forget the parent's connection, without closing it."""
        raise NotImplementedError

    # Locks last until the transaction ends. The order is one queue, then subscriptions by name.

    def lock_queue(self, queue: str) -> None: ...
    def lock_subscriptions(self, names: Sequence[str]) -> None: ...
    def lock_everything(self) -> None: ...

    def lock_selected(self, select: str, **parameters: object) -> Callable[[], list[str]] | None:
        """Lock the subscriptions that a query names, in its order. Gives them, as `later` would."""
        return None

    def later_ids(self, count: int) -> Callable[[], Sequence[int]]:
        """Rising ids for new items, spent even if unused. The queue must be locked first."""
        raise NotImplementedError

    def last_id(self) -> int:
        """The highest id ever given out."""
        raise NotImplementedError

    def set_last_id(self, item_id: int) -> None:
        raise NotImplementedError

    def announce(self, queue: str | None) -> None:
        """Wake those who watch this queue, or with None all waiters, once this commits."""

    def watch(self, queues: Sequence[str], deadline: Deadline) -> None:
        """From now on, a commit that announces one of these queues ends `wait_for_change`."""
        raise NotImplementedError

    def wait_for_change(self, seconds: float) -> bool:
        """Whether to look again: for a change, or because an announcement may have been lost."""
        raise NotImplementedError

    def stop_watching(self) -> None: ...

    def give_back_space(self) -> None:
        """Shrink the database after a purge, in steps too short to make a hook miss its deadline.

        Call it outside any transaction. It gives up quietly when others keep the database busy.
        """

    def check_writable(self) -> None:
        """In a write: raise the DatabaseError that a change would meet, and make none."""
        self.send("UPDATE queues SET item_count = item_count WHERE name IS NULL")

    def inspect(self) -> str:
        """A description for `doctor`. Raises DatabaseError if the database is unsound."""
        raise NotImplementedError

    def _with_now(self, sql: str, parameters: dict[str, object]) -> dict[str, object]:
        if "now" not in parameters and ":now" in sql:
            parameters["now"] = self.now()
        return parameters

    def _now(self) -> int:
        raise NotImplementedError

    def _begin(self) -> int:
        """Begin, and return the schema's version: 0 if there is no schema yet."""
        raise NotImplementedError

    def _begin_migration(self) -> int:
        """Begin a write that shuts out all others, and return the version that it finds."""
        raise NotImplementedError

    def _record_migration(self) -> None:
        raise NotImplementedError


class Transaction:
    """Commits if its block ends normally, and rolls back otherwise."""

    def __init__(self, db: Engine, terms: Terms) -> None:
        self._db, self._terms = db, terms
        self._is_inner = db.in_transaction and not terms.write

    def __enter__(self) -> None:
        if self._is_inner:
            return
        try:
            self._db.start(self._terms)
        except BaseException:
            self._db.rollback()
            raise
        self._db.in_transaction = True

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._is_inner:
            return
        self._db.in_transaction = False
        try:
            if self._terms.write and error_type is None:
                self._db.commit()
            elif error_type is None:
                self._db.end_read()
        finally:
            self._db.rollback()
