"""Reaching the server that a URL names, and saying what went wrong in tundish's own errors."""

from __future__ import annotations

import time

from tundish import system
from tundish.deadline import Deadline
from tundish.errors import (
    CommitUnknownError,
    CrowdedError,
    DatabaseError,
    LockedError,
    UnreachableError,
    UsageError,
)
from tundish.hints import Callable, Sequence
from tundish.store.engine import LOCK_WAIT_SECONDS
from tundish.store.postgres import libpq
from tundish.store.postgres.connection import (
    Connection,
    LostError,
    ServerError,
    StalledError,
)
from tundish.store.postgres.statements import Statement
from tundish.store.postgres.url import for_libpq, without_secrets

ANSWER_SECONDS = LOCK_WAIT_SECONDS + 5
_CONNECT_SECONDS = 10
_STANDBY_SECONDS = 10  # how long reads stay on a standby before they try for the primary again
_COMMIT_GRACE_SECONDS = 0.04  # out of the time that a deadline keeps in hand for exiting
_OLDEST_SERVER = 14
_NO_SUCH_TABLE = ("42P01", "3F000")
_LOCK_TIMEOUT = "55P03"
# libpq gives no code for a failed login, only its words.
_SAYS_FULL = ("too many clients", "too many connections", "connection slots", "max_client_conn")
_SAYS_READ_ONLY = ("is read-only", "could not make a writable connection")


class NoSchemaError(DatabaseError):
    pass


class Server:
    def __init__(self, url: str) -> None:
        self._url = for_libpq(url)
        self.name = without_secrets(url)
        self.connection: Connection | None = None
        self.gives_way = False  # A waiter does not compete for a full server's connections.
        self._read_only_since: float | None = None

    def open(
        self,
        statements_for: Callable[[Connection], Sequence[Statement]],
        deadline: Deadline,
        writes: bool,
    ) -> Connection:
        """Run what starts a piece of work. A kept connection may have died since its last use."""
        since = self._read_only_since
        if since is not None and (writes or time.monotonic() > since + _STANDBY_SECONDS):
            self.close()
        if self.connection is not None:
            try:
                self.run(statements_for(self.connection), deadline)
                return self.connection
            except UnreachableError:
                if deadline.left() <= 0:
                    raise
        self.connection = self._connect(deadline, writes)
        self.run(statements_for(self.connection), deadline)
        return self.connection

    def run(
        self, statements: Sequence[Statement], deadline: Deadline, seconds: float = ANSWER_SECONDS
    ) -> None:
        try:
            self._run(statements, patience(seconds, deadline))
        except LostError as error:
            deadline.check(f"while waiting for {self.name}")
            raise UnreachableError(f"{self.name}: {error}; nothing was committed") from None
        except ServerError as error:
            raise self._refusal(error, deadline) from None

    def commit(
        self, last: list[Statement], afterwards: list[Statement], deadline: Deadline, seconds: float
    ) -> None:
        """Run a transaction's last statements, its commit, and some whose failure is no matter."""
        commit, may_have_arrived = Statement("COMMIT"), False
        seconds = patience(seconds, deadline) + _COMMIT_GRACE_SECONDS
        try:
            if self.connection is not None:
                self.connection.check_alive()
            may_have_arrived = True
            self._run([*last, commit, *afterwards], seconds)
        except ServerError as error:
            if commit.rows is None:
                raise self._refusal(error, deadline, "; nothing was committed") from None
        except LostError as error:
            self._drop()
            if not may_have_arrived or isinstance(error, StalledError):
                # Not UnreachableError, which invites another try: a pull has printed by now.
                raise DatabaseError(f"{self.name}: {error}; nothing was committed") from None
            if commit.rows is None:
                raise CommitUnknownError(
                    f"the outcome of a commit to {self.name} is unknown: {error}; "
                    "see whether it took effect before you repeat it"
                ) from None

    def post(self, sql: str, deadline: Deadline) -> None:
        """End something that the end of the connection would end as well."""
        try:
            if self.connection is not None:
                self.connection.post(sql, patience(1, deadline))
        except (LostError, ServerError):
            self._drop()

    def close(self) -> None:
        try:
            if self.connection is not None:
                self.connection.settle(0.02)  # Or the server would log a broken connection.
        except (LostError, ServerError):
            pass
        self._drop()

    def _drop(self) -> None:
        if self.connection is not None:
            self.connection.close()
        self.connection = self._read_only_since = None

    def _run(self, statements: Sequence[Statement], seconds: float) -> None:
        if self.connection is None:
            raise UnreachableError(f"{self.name}: connection lost; nothing was committed")
        try:
            self.connection.run(statements, seconds)
        except ServerError:
            raise
        except BaseException:  # Also an interrupt, which leaves half a conversation behind.
            self._drop()
            raise

    def _refusal(self, error: ServerError, deadline: Deadline, outcome: str = "") -> DatabaseError:
        if error.sqlstate == _LOCK_TIMEOUT:
            deadline.check(f"while {self.name} was locked")
            return LockedError(f"{self.name}: the database is locked; pg_locks shows who holds it")
        kind = NoSchemaError if error.sqlstate in _NO_SUCH_TABLE else DatabaseError
        return kind(f"{self.name}: {error}{outcome}")

    def _connect(self, deadline: Deadline, writes: bool) -> Connection:
        # libpq's own complaints about a URL quote it, password and all.
        if not libpq.is_valid_url(self._url):
            raise UsageError(
                f"{self.name} is not a URL that libpq accepts; check the names of its parameters, "
                "and percent-encode special characters"
            )
        until = time.monotonic() + patience(_CONNECT_SECONDS, deadline)
        kind, pause = "read-write", 0.02
        while True:
            try:
                connection = self._log_in(kind, until - time.monotonic())
            except LostError as error:
                deadline.check(f"while connecting to {self.name}")
                is_full = any(words in str(error) for words in _SAYS_FULL)
                is_read_only = any(words in str(error) for words in _SAYS_READ_ONLY)
                if is_full and not self.gives_way and time.monotonic() + 2 * pause < until:
                    time.sleep(jittered(pause))  # Waiters are making room.
                    pause = min(2 * pause, 0.5)
                elif is_read_only and not writes and kind != "any":
                    kind = "any"
                else:
                    failure = CrowdedError if is_full else UnreachableError
                    raise failure(f"cannot connect to {self.name}: {error}") from None
            else:
                self._read_only_since = time.monotonic() if kind == "any" else None
                return connection

    def _log_in(self, kind: str, seconds: float) -> Connection:
        settings = {
            # This is per host, so that a silent one leaves time for the next.
            "connect_timeout": system.getenv("PGCONNECT_TIMEOUT") or "3",
            "target_session_attrs": system.getenv("PGTARGETSESSIONATTRS") or kind,
            "fallback_application_name": "tundish",
            "dbname": self._url,
            "client_encoding": "UTF8",
        }
        connection = Connection(settings, seconds)
        is_utf8 = connection.setting("server_encoding") in ("UTF8", "SQL_ASCII")
        if connection.server_version < _OLDEST_SERVER * 10000 or not is_utf8:
            connection.close()
            raise DatabaseError(
                f"{self.name} must be a UTF8 database on PostgreSQL {_OLDEST_SERVER} or later"
            )
        return connection


def patience(seconds: float, deadline: Deadline) -> float:
    return max(min(seconds, deadline.left()), 0)


def jittered(seconds: float) -> float:
    """From half to one and a half times as long, so that clients fall out of step."""
    return seconds * (0.5 + system.urandom(1)[0] / 256)
