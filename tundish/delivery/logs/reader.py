"""Keeping, of a log of any length, the part that ends with its failed step."""

from __future__ import annotations

from tundish.delivery.logs import runners
from tundish.delivery.logs.excerpt import Log
from tundish.hints import Iterable

_KEPT_BYTES = 1 << 20
_MOST_BYTES = 1 << 30  # of a log that has no end
_PIECE_BYTES = 256 << 10
_OPENING_BYTES = 2000
_LINE_END_BYTES = 32 << 10  # kept at each end of a longer line


class Reader:
    def __init__(self) -> None:
        self._opening = b""
        self._kept = bytearray()
        self._searched = 0  # how much of what is kept has been searched for a failed step
        self._failed = b""  # up to the end of the last failed step in that part

    def feed(self, chunk: bytes) -> None:
        self._opening += chunk[: _OPENING_BYTES - len(self._opening)]
        kept = self._kept
        for at in range(0, len(chunk), _PIECE_BYTES):
            kept += chunk[at : at + _PIECE_BYTES]
            # A progress bar is one line, and must not push out those before it.
            del kept[kept.rfind(b"\n") + _LINE_END_BYTES : -_LINE_END_BYTES]
            if len(kept) > 2 * _KEPT_BYTES:
                self._failed = self._to_failure() or self._failed
                del kept[: kept.rfind(b"\n", 0, -_KEPT_BYTES) + 1]
                self._searched = len(kept) - 2 * _LINE_END_BYTES  # An error may be incomplete.

    def log(self) -> Log:
        """What has been fed so far."""
        failed = self._to_failure() or self._failed
        return Log(self._opening, failed or bytes(self._kept), has_failed_step=bool(failed))

    def _to_failure(self) -> bytes:
        return bytes(self._kept[: runners.end_of_failure(self._kept, self._searched)])


def read(chunks: Iterable[bytes]) -> Log:
    reader, size = Reader(), 0
    for chunk in chunks:
        reader.feed(chunk)
        if (size := size + len(chunk)) > _MOST_BYTES:
            break
    return reader.log()
