"""A connection that carries many statements in a round trip. Nothing here waits without a limit."""

from __future__ import annotations

import select
import time

from tundish.hints import Sequence
from tundish.store.postgres import libpq
from tundish.store.postgres.statements import Statement

_MOST_REMEMBERED = 500
_LONGEST_PREPARED = 8000
_LONGEST_POLL_SECONDS = 0.1
_IDLE_IN_TRANSACTION = b"25P03"
_SILENCE = "the server did not answer in time"


class LostError(Exception):
    """The connection failed, or the server did not answer in time."""


class StalledError(LostError):
    """The server tired of waiting for this client, and rolled its transaction back."""


class ServerError(Exception):
    """The server refused a statement."""

    def __init__(self, sqlstate: str, message: str) -> None:
        super().__init__(message)
        self.sqlstate = sqlstate


class Connection:
    def __init__(self, settings: dict[str, str], seconds: float) -> None:
        self._pq = pq = libpq.library()
        self._handle = libpq.connect(settings, seconds)
        if self._handle is None:
            raise LostError(_SILENCE)
        if pq.PQstatus(self._handle) != libpq.CONNECTION_OK:
            error = self._lost()
            pq.PQfinish(self._handle)
            raise error
        pq.PQsetNoticeProcessor(self._handle, libpq.ignore_notice, None)
        pq.PQsetnonblocking(self._handle, 1)
        self._is_pipeline = libpq.can_pipeline() and pq.PQenterPipelineMode(self._handle)
        self._unanswered: list[list[Statement]] = []  # a list for each trip
        self._has_just_read = False
        # For each SQL and its values' types: None after one use, then its name and preparation.
        self._prepared: dict[tuple[object, ...], tuple[bytes, Statement] | None] = {}
        self._preparations = 0
        self.server_version: int = pq.PQserverVersion(self._handle)
        self.is_direct = False  # until `note_backend` says that no pooler shares the session
        self.has_settings = False  # tundish's own, for the whole session

    def note_backend(self, pid: int) -> None:
        """Take the answer to `pg_backend_pid()`. At login, a pooler makes up a pid of its own."""
        self.is_direct = pid == self._pq.PQbackendPID(self._handle)

    def setting(self, name: str) -> str:
        value: bytes | None = self._pq.PQparameterStatus(self._handle, name.encode())
        return (value or b"").decode()

    def close(self) -> None:
        self._pq.PQfinish(self._handle)
        self._handle = None

    def run(self, statements: Sequence[Statement], seconds: float) -> None:
        """Run statements in order, up to the first that the server refuses."""
        until = time.monotonic() + seconds
        for trip in [statements] if self._is_pipeline else [[one] for one in statements]:
            self._send(trip, until)
            self._receive(until)
        if len(self._prepared) > _MOST_REMEMBERED:
            self._prepared.clear()
            self.post("DEALLOCATE ALL", seconds)

    def post(self, sql: str, seconds: float) -> None:
        """Run a statement that cannot fail. Its answer is read along with the next."""
        until = time.monotonic() + seconds
        self._send([Statement(sql)], until)
        # A pooler would drop its own connection if the client left before the answer.
        if not (self._is_pipeline and self.is_direct):
            self._receive(until)

    def settle(self, seconds: float) -> None:
        """Read the answers to what was posted."""
        self._receive(time.monotonic() + seconds)

    def wait_for_notification(self, seconds: float) -> bool:
        until = time.monotonic() + seconds
        while not self.take_notifications():
            if not self._poll(select.POLLIN, until - time.monotonic()):
                return False
            self.check_alive()
        return True

    def take_notifications(self) -> bool:
        found = False
        while notification := self._pq.PQnotifies(self._handle):
            self._pq.PQfreemem(notification)
            found = True
        return found

    def check_alive(self) -> None:
        """Read whatever has arrived, and raise if that is the end of the connection."""
        while self._poll(select.POLLIN, 0):
            self._check(self._pq.PQconsumeInput(self._handle))

    def _send(self, statements: Sequence[Statement], until: float) -> None:
        trip: list[Statement] = []
        for statement in statements:
            self._queue(statement, trip)
        self._unanswered.append(trip)
        if self._is_pipeline:
            self._check(self._pq.PQpipelineSync(self._handle))
        while unsent := self._pq.PQflush(self._handle):
            self._check(unsent > 0)
            self._await(select.POLLIN | select.POLLOUT, until)

    def _queue(self, statement: Statement, trip: list[Statement]) -> None:
        pq, values = self._pq, statement.values
        texts = libpq.strings([None if value is None else str(value).encode() for value in values])
        if name := self._name_for(statement, trip):
            sent = pq.PQsendQueryPrepared(self._handle, name, len(values), texts, None, None, 0)
        else:
            arguments = statement.sql.encode(), len(values), libpq.types_of(values), texts
            sent = pq.PQsendQueryParams(self._handle, *arguments, None, None, 0)
        self._check(sent)
        trip.append(statement)

    def _name_for(self, statement: Statement, trip: list[Statement]) -> bytes | None:
        """Prepare what comes a second time, since planning is most of what a statement costs."""
        sql, values = statement.sql, statement.values
        if not (self._is_pipeline and self.is_direct) or len(sql) > _LONGEST_PREPARED:
            return None
        key = (sql, *map(type, values))
        if key not in self._prepared:
            self._prepared[key] = None
            return None
        known = self._prepared[key]
        # A preparation that came after a refused statement never ran.
        if known is None or (known[1].rows is None and known[1] not in trip):
            preparation = Statement(sql)
            known = self._prepared[key] = b"s%d" % self._preparations, preparation
            self._preparations += 1
            arguments = known[0], sql.encode(), len(values), libpq.types_of(values)
            self._check(self._pq.PQsendPrepare(self._handle, *arguments))
            trip.append(preparation)
        return known[0]

    def _receive(self, until: float) -> None:
        refusals: list[ServerError] = []
        while self._unanswered:
            for statement in self._unanswered.pop(0):
                while self._take_result(statement, refusals, until) is not None:
                    pass
            while self._is_pipeline:
                if self._take_result(None, refusals, until) == libpq.PIPELINE_SYNC:
                    break
        self._has_just_read = False
        if refusals:
            raise refusals[0]

    def _take_result(
        self, statement: Statement | None, refusals: list[ServerError], until: float
    ) -> int | None:
        """The status of the next result. None comes after each statement's."""
        pq = self._pq
        while pq.PQisBusy(self._handle):
            self._await(select.POLLIN, until)
        result = pq.PQgetResult(self._handle)
        if not result:
            self._check(pq.PQstatus(self._handle) == libpq.CONNECTION_OK)
            return None
        try:
            status: int = pq.PQresultStatus(result)
            if statement and status in (libpq.COMMAND_OK, libpq.TUPLES_OK):
                statement.rows = libpq.rows(result) if status == libpq.TUPLES_OK else []
                if statement.names is not None:
                    statement.names[:] = libpq.column_names(result)
            elif status != libpq.PIPELINE_SYNC:
                refusals.append(self._refusal(result))
            return status
        finally:
            pq.PQclear(result)

    def _refusal(self, result: int) -> ServerError:
        code, text = (self._pq.PQresultErrorField(result, ord(field)) or b"" for field in "CM")
        if code == _IDLE_IN_TRANSACTION:
            raise StalledError(text.decode(errors="replace"))
        self._check(self._pq.PQstatus(self._handle) == libpq.CONNECTION_OK)
        return ServerError(code.decode(), text.decode(errors="replace"))

    def _await(self, events: int, until: float) -> None:
        # libpq may read only part of a TLS record, and the socket says nothing of the rest. So it
        # is asked again at once after each read, and now and then while the socket is quiet.
        left = until - time.monotonic()
        if left <= 0 and not self._has_just_read and not self._poll(events, 0):
            raise LostError(_SILENCE)
        pause = 0 if self._has_just_read else min(left, _LONGEST_POLL_SECONDS)
        self._has_just_read = self._poll(events, pause)
        self._check(self._pq.PQconsumeInput(self._handle))

    def _poll(self, events: int, seconds: float) -> bool:
        socket = self._pq.PQsocket(self._handle)
        self._check(socket >= 0)
        poller = select.poll()
        poller.register(socket, events)
        return bool(poller.poll(max(seconds, 0) * 1000))

    def _check(self, has_worked: object) -> None:
        if not has_worked:
            raise self._lost()

    def _lost(self) -> LostError:
        lines = self._pq.PQerrorMessage(self._handle).decode(errors="replace").splitlines()
        # Indented lines are libpq's guesses at the cause.
        causes = dict.fromkeys(line for line in lines if line[:1].strip())
        return LostError("; ".join(causes) or "connection lost")
