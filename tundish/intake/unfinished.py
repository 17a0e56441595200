"""A JSON value whose end has not arrived yet."""

from __future__ import annotations

from itertools import accumulate, repeat

_DEPTH_CHANGES = {"[": 1, "{": 1, "]": -1, "}": -1}
_ALWAYS_RETRY_BYTES = 4096
_LAST_RETRY_BYTES = 1 << 20  # A parsed value can take 40 times the memory of its text.


class UnfinishedValue:
    """Gathers pieces, and knows when parsing them again is worth it.

    Parsing after every piece would take quadratic time. Following quotes and brackets finds the
    end in linear time, and parsing at each early doubling finds a fault that hides the end.
    """

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.size = 0
        self._parsed_size = 0
        self._depth = 0
        self._in_string = False
        self._escaping = False

    def add(self, piece: str) -> bool:
        """Take the next piece, and say whether it is time to parse."""
        self.pieces.append(piece)
        self.size += len(piece.encode())
        may_end = self._follow(piece)
        has_doubled = 2 * self._parsed_size <= self.size <= _LAST_RETRY_BYTES
        if may_end or has_doubled or self.size <= _ALWAYS_RETRY_BYTES:
            self._parsed_size = self.size
            return True
        return False

    def _follow(self, piece: str) -> bool:
        if not piece or (piece.isdigit() and not self._escaping):
            return False
        piece = ("\\" + piece if self._escaping else piece).replace("\\\\", "").replace('\\"', "")
        self._escaping = piece.endswith("\\")
        parts = piece.split('"')
        outside = parts[self._in_string :: 2]
        self._in_string ^= len(parts) % 2 == 0
        if not outside:
            return False
        bare = "".join(outside)
        changes = map(_DEPTH_CHANGES.get, bare, repeat(0))
        lowest = min(accumulate(changes, initial=self._depth))
        self._depth += sum(bare.count(mark) * change for mark, change in _DEPTH_CHANGES.items())
        return lowest <= 0
