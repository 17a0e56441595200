"""The client's lines, read ahead far enough to see that it has cancelled a request."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator

from tundish.config.values import MAX_PAYLOAD_BYTES
from tundish.system import stdio
from tundish.text import jsontext

# Room for the largest payload, even if it is written in escapes.
MAX_LINE_BYTES = 4 * MAX_PAYLOAD_BYTES


class Incoming:
    def __init__(self) -> None:
        self._pieces = stdio.read_pieces()
        self._has_ended = False
        self._unfinished = bytearray()
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._cancelled: Counter[str] = Counter()  # by the lines that wait

    def __iter__(self) -> Iterator[bytes]:
        """Each line that is not blank. Of one that is too long, only enough to tell so."""
        while self._waiting or not self._has_ended:
            if self._waiting:
                line = self._waiting.popleft()
                self._waiting_bytes -= len(line)
                self._cancelled -= Counter(_cancelled_ids(line))
                yield line
            else:
                self._read()

    def is_cancelled(self, request_id: str) -> bool:
        """Whether a cancellation has arrived since the request. It never waits."""
        while not self._has_ended and self._has_room() and stdio.has_input():
            self._read()
        return request_id in self._cancelled

    def _has_room(self) -> bool:
        return self._waiting_bytes + len(self._unfinished) <= MAX_LINE_BYTES

    def _read(self) -> None:
        piece = next(self._pieces, None)
        self._has_ended = piece is None
        *ended, rest = (piece or b"\n").split(b"\n")
        for part in ended:
            line = bytes(self._unfinished + part)
            self._unfinished.clear()
            if line.strip():
                self._waiting.append(line)
                self._waiting_bytes += len(line)
                self._cancelled.update(_cancelled_ids(line))
        if len(self._unfinished) <= MAX_LINE_BYTES:
            self._unfinished += rest


def _cancelled_ids(line: bytes) -> list[str]:
    if b"cancelled" not in line or len(line) > MAX_LINE_BYTES:
        return []
    try:
        parsed = jsontext.parse(line.decode())
    except ValueError:
        return []  # It is refused when its turn comes.
    notices = [
        message.get("params")
        for message in (parsed if isinstance(parsed, list) else [parsed])
        if isinstance(message, dict) and message.get("method") == "notifications/cancelled"
    ]
    ids = [notice.get("requestId") for notice in notices if isinstance(notice, dict)]
    return [request_id for request_id in ids if isinstance(request_id, str)]
