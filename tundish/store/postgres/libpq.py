"""Finding libpq, the few calls that tundish makes to it, and the values that go to and fro."""

from __future__ import annotations

import sys

from tundish import system
from tundish.errors import DatabaseError
from tundish.hints import Any, Iterator, Row, Sequence
from tundish.system import lean

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ctypes

else:
    ctypes = lean.import_ctypes()

c_char_p, c_int, c_uint, c_void_p = ctypes.c_char_p, ctypes.c_int, ctypes.c_uint, ctypes.c_void_p

CONNECTION_OK = 0
COMMAND_OK, TUPLES_OK, PIPELINE_SYNC = 1, 2, 10
_BOOL, _INT8, _INT4, _TEXT, _UNKNOWN = 16, 20, 23, 25, 0
_PARAMETER_TYPES = {int: _INT8, str: _TEXT}
_DECODERS: dict[int, Any] = {_BOOL: b"t".__eq__, _INT8: int, _INT4: int}

_HOMEBREW = ("/opt/homebrew/opt", "/usr/local/opt")
_NoticeProcessor = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "PQconnectdbParams": (c_void_p, c_void_p, c_void_p, c_int),
    "PQconninfoParse": (c_void_p, c_char_p, c_void_p),
    "PQconninfoFree": (None, c_void_p),
    "PQstatus": (c_int, c_void_p),
    "PQparameterStatus": (c_char_p, c_void_p, c_char_p),
    "PQserverVersion": (c_int, c_void_p),
    "PQbackendPID": (c_int, c_void_p),
    "PQerrorMessage": (c_char_p, c_void_p),
    "PQsetNoticeProcessor": (c_void_p, c_void_p, _NoticeProcessor, c_void_p),
    "PQsetnonblocking": (c_int, c_void_p, c_int),
    "PQsocket": (c_int, c_void_p),
    "PQfinish": (None, c_void_p),
    "PQenterPipelineMode": (c_int, c_void_p),
    "PQpipelineSync": (c_int, c_void_p),
    "PQsendQueryParams": (c_int, c_void_p, c_char_p, c_int, *[c_void_p] * 4, c_int),
    "PQsendPrepare": (c_int, c_void_p, c_char_p, c_char_p, c_int, c_void_p),
    "PQsendQueryPrepared": (c_int, c_void_p, c_char_p, c_int, *[c_void_p] * 3, c_int),
    "PQflush": (c_int, c_void_p),
    "PQconsumeInput": (c_int, c_void_p),
    "PQisBusy": (c_int, c_void_p),
    "PQgetResult": (c_void_p, c_void_p),
    "PQnotifies": (c_void_p, c_void_p),
    "PQfreemem": (None, c_void_p),
    "PQresultStatus": (c_int, c_void_p),
    "PQresultErrorField": (c_char_p, c_void_p, c_int),
    "PQntuples": (c_int, c_void_p),
    "PQnfields": (c_int, c_void_p),
    "PQfname": (c_char_p, c_void_p, c_int),
    "PQftype": (c_uint, c_void_p, c_int),
    "PQgetvalue": (c_char_p, c_void_p, c_int, c_int),
    "PQgetisnull": (c_int, c_void_p, c_int, c_int),
    "PQclear": (None, c_void_p),
}
ignore_notice = _NoticeProcessor(lambda *_: None)  # libpq would print them on stderr
_libraries: list[ctypes.CDLL] = []


def library() -> ctypes.CDLL:
    if _libraries:
        return _libraries[0]
    for name in _library_names():
        try:
            found = ctypes.CDLL(name)
        except OSError:
            continue
        for function, (result, *arguments) in _SIGNATURES.items():
            if hasattr(found, function):
                getattr(found, function).restype = result
                getattr(found, function).argtypes = arguments
        _libraries.append(found)
        return found
    raise DatabaseError(
        "a postgresql:// database needs libpq, which was not found; install it with "
        "`apt install libpq5`, `dnf install libpq`, `apk add libpq` or `brew install libpq`"
    )


def _library_names() -> Iterator[str]:
    if sys.platform == "darwin":
        yield "libpq.5.dylib"
        yield from [f"{opt}/libpq/lib/libpq.5.dylib" for opt in _HOMEBREW]
        yield "/Applications/Postgres.app/Contents/Versions/latest/lib/libpq.5.dylib"
        for opt in _HOMEBREW:
            formulas = system.listdir(opt) if system.access(opt, system.R_OK) else []
            for name in sorted([f for f in formulas if f.startswith("postgresql@")], reverse=True):
                for folder in ("lib", "lib/postgresql", f"lib/{name}"):  # It goes by the version.
                    yield f"{opt}/{name}/{folder}/libpq.5.dylib"
    else:
        yield "libpq.so.5"


def can_pipeline() -> bool:
    """Whether many statements can share a round trip, as they can from libpq 14 on."""
    return hasattr(library(), "PQenterPipelineMode")


def strings(values: Sequence[bytes | None]) -> ctypes.Array[ctypes.c_char_p]:
    return (c_char_p * len(values))(*values)


def types_of(values: Sequence[object]) -> ctypes.Array[ctypes.c_uint]:
    return (c_uint * len(values))(*[_PARAMETER_TYPES.get(type(v), _UNKNOWN) for v in values])


def rows(result: int) -> list[Row]:
    pq = library()
    text_at, is_null, type_of = pq.PQgetvalue, pq.PQgetisnull, pq.PQftype
    columns = range(pq.PQnfields(result))
    decoders = [_DECODERS.get(type_of(result, n), bytes.decode) for n in columns]

    def cell(row: int, n: int) -> object:
        text = text_at(result, row, n)
        return decoders[n](text) if text or not is_null(result, row, n) else None

    return [tuple([cell(row, n) for n in columns]) for row in range(pq.PQntuples(result))]


def column_names(result: int) -> list[str]:
    pq = library()
    return [pq.PQfname(result, n).decode() for n in range(pq.PQnfields(result))]


def is_valid_url(url: str) -> bool:
    options = library().PQconninfoParse(_encode(url), None)
    library().PQconninfoFree(options)
    return bool(options)


def connect(settings: dict[str, str], seconds: float) -> int | None:
    """A handle, whose status says whether it worked, or None if the time ran out.

    A later setting overrides an earlier one, and `dbname` may be a URL.
    """
    # In a thread, because libpq's non-blocking way of connecting still blocks in DNS, and never
    # gives up on a silent host to try the next.
    pq = library()
    keys = strings([*map(_encode, settings), None])
    values = strings([*map(_encode, settings.values()), None])
    handles: list[int] = []
    done, claimed = lean.allocate_lock(), lean.allocate_lock()

    def attempt() -> None:
        handles.append(pq.PQconnectdbParams(keys, values, 1))
        if not claimed.acquire(False):
            pq.PQfinish(handles[0])
        done.release()

    done.acquire()
    lean.start_new_thread(attempt, ())
    if not done.acquire(timeout=max(seconds, 0)) and claimed.acquire(False):
        return None
    return handles[0]


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
