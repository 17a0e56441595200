"""A typed binding of the few libpq calls that tundish needs. Nothing here waits without a limit."""

from __future__ import annotations

import _thread
import select
import sys
import time

from tundish.errors import DatabaseError
from tundish.system import lean

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ctypes
    from collections.abc import Sequence
    from typing import Any

    from tundish.store.engines.base import Row
else:
    ctypes = lean.import_ctypes()

c_char_p, c_int, c_uint, c_void_p = ctypes.c_char_p, ctypes.c_int, ctypes.c_uint, ctypes.c_void_p

_LIBRARY_NAMES = (
    (
        "libpq.5.dylib",
        "/opt/homebrew/opt/libpq/lib/libpq.5.dylib",
        "/usr/local/opt/libpq/lib/libpq.5.dylib",
        "/Applications/Postgres.app/Contents/Versions/latest/lib/libpq.5.dylib",
    )
    if sys.platform == "darwin"
    else ("libpq.so.5",)
)
_NoticeProcessor = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "PQconnectdbParams": (c_void_p, c_void_p, c_void_p, c_int),
    "PQconninfoParse": (c_void_p, c_char_p, c_void_p),
    "PQconninfoFree": (None, c_void_p),
    "PQstatus": (c_int, c_void_p),
    "PQtransactionStatus": (c_int, c_void_p),
    "PQparameterStatus": (c_char_p, c_void_p, c_char_p),
    "PQserverVersion": (c_int, c_void_p),
    "PQerrorMessage": (c_char_p, c_void_p),
    "PQsetNoticeProcessor": (c_void_p, c_void_p, _NoticeProcessor, c_void_p),
    "PQsetnonblocking": (c_int, c_void_p, c_int),
    "PQsocket": (c_int, c_void_p),
    "PQfinish": (None, c_void_p),
    "PQsendQuery": (c_int, c_void_p, c_char_p),
    "PQsendQueryParams": (c_int, c_void_p, c_char_p, c_int, *[c_void_p] * 4, c_int),
    "PQflush": (c_int, c_void_p),
    "PQconsumeInput": (c_int, c_void_p),
    "PQisBusy": (c_int, c_void_p),
    "PQgetResult": (c_void_p, c_void_p),
    "PQnotifies": (c_void_p, c_void_p),
    "PQfreemem": (None, c_void_p),
    "PQresultStatus": (c_int, c_void_p),
    "PQresultErrorField": (c_char_p, c_void_p, c_int),
    "PQcmdTuples": (c_char_p, c_void_p),
    "PQntuples": (c_int, c_void_p),
    "PQnfields": (c_int, c_void_p),
    "PQftype": (c_uint, c_void_p, c_int),
    "PQgetvalue": (c_char_p, c_void_p, c_int, c_int),
    "PQgetisnull": (c_int, c_void_p, c_int, c_int),
    "PQclear": (None, c_void_p),
}
_CONNECTION_OK = _TRANSACTION_IDLE = 0
_FIRST_FAILED_STATUS = 5  # PGRES_BAD_RESPONSE
_BOOL, _INT8, _INT4, _TEXT, _UNKNOWN = 16, 20, 23, 25, 0
_PARAMETER_TYPES = {int: _INT8, str: _TEXT}
_DECODERS = {_BOOL: b"t".__eq__, _INT8: int, _INT4: int}
_ignore_notice = _NoticeProcessor(lambda *_: None)  # libpq would print them on stderr
_libraries: list[ctypes.CDLL] = []


class LostError(Exception):
    """The connection failed, or the server did not answer in time."""


class ServerError(Exception):
    """The server refused a statement."""

    def __init__(self, sqlstate: str, message: str) -> None:
        super().__init__(message)
        self.sqlstate = sqlstate


def _library() -> ctypes.CDLL:
    if _libraries:
        return _libraries[0]
    for name in _LIBRARY_NAMES:
        try:
            library = ctypes.CDLL(name)
        except OSError:
            continue
        for function, (result, *arguments) in _SIGNATURES.items():
            getattr(library, function).restype = result
            getattr(library, function).argtypes = arguments
        _libraries.append(library)
        return library
    raise DatabaseError(
        "a postgresql:// database needs libpq, which was not found; install it with "
        "`apt install libpq5`, `dnf install libpq`, `apk add libpq` or `brew install libpq`"
    )


def _strings(values: Sequence[bytes | None]) -> ctypes.Array[ctypes.c_char_p]:
    return (c_char_p * len(values))(*values)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def is_valid_url(url: str) -> bool:
    options = _library().PQconninfoParse(_encode(url), None)
    _library().PQconninfoFree(options)
    return bool(options)


class Connection:
    def __init__(self, settings: dict[str, str], seconds: float) -> None:
        """Connect. A later setting overrides an earlier one, and `dbname` may be a URL."""
        self._pq = _library()
        self._handle = self._connect(settings, seconds)
        if self._pq.PQstatus(self._handle) != _CONNECTION_OK:
            error = self._lost()
            self.close()
            raise error
        self._pq.PQsetNoticeProcessor(self._handle, _ignore_notice, None)
        self._pq.PQsetnonblocking(self._handle, 1)

    def _connect(self, settings: dict[str, str], seconds: float) -> int | None:
        # In a thread, because libpq's non-blocking way of connecting still blocks in DNS, and
        # never gives up on a silent host to try the next.
        keys = _strings([*map(_encode, settings), None])
        values = _strings([*map(_encode, settings.values()), None])
        handles: list[int] = []
        done, claimed = _thread.allocate_lock(), _thread.allocate_lock()

        def connect() -> None:
            handles.append(self._pq.PQconnectdbParams(keys, values, 1))
            if not claimed.acquire(False):
                self._pq.PQfinish(handles[0])
            done.release()

        done.acquire()
        _thread.start_new_thread(connect, ())
        if not done.acquire(timeout=max(seconds, 0)) and claimed.acquire(False):
            raise LostError("the server did not answer in time")
        return handles[0]

    def close(self) -> None:
        self._pq.PQfinish(self._handle)
        self._handle = None

    @property
    def in_transaction(self) -> bool:
        return bool(self._pq.PQtransactionStatus(self._handle) != _TRANSACTION_IDLE)

    @property
    def server_version(self) -> int:
        return int(self._pq.PQserverVersion(self._handle))

    def setting(self, name: str) -> str:
        value: bytes | None = self._pq.PQparameterStatus(self._handle, name.encode())
        return (value or b"").decode()

    def run(self, sql: str, parameters: Sequence[object], seconds: float) -> tuple[list[Row], int]:
        """The last statement's rows and count of changes. With parameters, give only one."""
        until = time.monotonic() + seconds
        if parameters:
            types = [_PARAMETER_TYPES.get(type(value), _UNKNOWN) for value in parameters]
            texts = [None if value is None else str(value).encode() for value in parameters]
            arrays = (c_uint * len(types))(*types), _strings(texts), None, None
            sent = self._pq.PQsendQueryParams(self._handle, sql.encode(), len(types), *arrays, 0)
        else:
            sent = self._pq.PQsendQuery(self._handle, sql.encode())
        if not sent:
            raise self._lost()
        while unsent := self._pq.PQflush(self._handle):
            if unsent < 0:
                raise self._lost()
            self._await(select.POLLIN | select.POLLOUT, until)
        return self._collect(until)

    def wait_for_notification(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self.take_notifications() and self._poll(select.POLLIN, until):
            self.check_alive()

    def take_notifications(self) -> bool:
        found = False
        while notification := self._pq.PQnotifies(self._handle):
            self._pq.PQfreemem(notification)
            found = True
        return found

    def check_alive(self) -> None:
        """Read whatever has arrived, and raise if that is the end of the connection."""
        while self._poll(select.POLLIN, until=0):
            if not self._pq.PQconsumeInput(self._handle):
                raise self._lost()

    def _collect(self, until: float) -> tuple[list[Row], int]:
        outcome: tuple[list[Row], int] = [], 0
        refusal = None
        while True:
            while self._pq.PQisBusy(self._handle):
                self._await(select.POLLIN, until)
            result = self._pq.PQgetResult(self._handle)
            if not result:
                break
            try:
                if self._pq.PQresultStatus(result) >= _FIRST_FAILED_STATUS:
                    refusal = refusal or self._refusal(result)
                else:
                    outcome = self._rows(result), int(self._pq.PQcmdTuples(result) or 0)
            finally:
                self._pq.PQclear(result)
        if self._pq.PQstatus(self._handle) != _CONNECTION_OK:
            raise self._lost()
        if refusal:
            raise refusal
        return outcome

    def _rows(self, result: int) -> list[Row]:
        pq = self._pq
        types = [pq.PQftype(result, column) for column in range(pq.PQnfields(result))]
        decoders: list[Any] = [_DECODERS.get(oid, bytes.decode) for oid in types]

        def cell(row: int, column: int) -> Any:
            text = pq.PQgetvalue(result, row, column)
            if not text and pq.PQgetisnull(result, row, column):
                return None
            return decoders[column](text)

        columns = range(len(types))
        return [tuple([cell(row, c) for c in columns]) for row in range(pq.PQntuples(result))]

    def _refusal(self, result: int) -> ServerError:
        sqlstate, message = (self._pq.PQresultErrorField(result, ord(code)) or b"" for code in "CM")
        return ServerError(sqlstate.decode(), message.decode(errors="replace"))

    def _await(self, events: int, until: float) -> None:
        if not self._poll(events, until):
            raise LostError("the server did not answer in time")
        if not self._pq.PQconsumeInput(self._handle):
            raise self._lost()

    def _poll(self, events: int, until: float) -> bool:
        socket = self._pq.PQsocket(self._handle)
        if socket < 0:
            raise self._lost()
        poller = select.poll()
        poller.register(socket, events)
        return bool(poller.poll(max(until - time.monotonic(), 0) * 1000))

    def _lost(self) -> LostError:
        lines = self._pq.PQerrorMessage(self._handle).decode(errors="replace").splitlines()
        # Indented lines are libpq's guesses at the cause.
        return LostError("; ".join(line for line in lines if line[:1].strip()) or "connection lost")
