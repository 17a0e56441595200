"""`publish --keep-going`: after a bad value, reading on from the line below its start."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from tundish.errors import InputError
from tundish.intake.reader import Reader


class KeepGoing(Reader):
    """Feeds a reader line by line, and keeps the lines that it may have to feed another."""

    reads_lines = True

    def __init__(
        self, new_reader: Callable[[int], Reader], report: Callable[[InputError], object]
    ) -> None:
        """`new_reader` is given the number of its first line."""
        self._new_reader = new_reader
        self._report = report
        self._reader = new_reader(1)
        # A bad byte has to come through to its line, to be refused there.
        self.decoding_errors = self._reader.decoding_errors.replace("strict", "surrogateescape")
        self._next_line = 1
        self._held: deque[tuple[int, str]] = deque()  # since the unfinished value began
        self._skip_through = 0
        self._bad_indent: int | None = None  # of a bad value that may go on in the lines below

    def line(self) -> int:
        return self._reader.line()

    def feed(self, text: str, last: bool) -> Iterator[str]:
        *ended, rest = text.split("\n")
        waiting = deque(enumerate([*(line + "\n" for line in ended), rest], self._next_line))
        self._next_line += len(ended)
        while waiting:
            number, piece = waiting.popleft()
            if self._is_skipped(number, piece):
                continue
            self._held.append((number, piece))
            try:
                yield from self._feed_piece(piece, last and not waiting)
            except InputError as error:
                self._report(error)
                self._bad_indent = _indent(self._held[0][1]) if self.line() < number else None
                self._skip(self.line())
                waiting.extendleft(reversed(self._held))
                self._held.clear()
            while self._held and self._held[0][0] < self.line():
                self._held.popleft()

    def _is_skipped(self, number: int, piece: str) -> bool:
        """The rest of a pretty-printed value goes with it, or its fields would become items."""
        if self._bad_indent is not None and number > self._skip_through and piece.strip():
            if _indent(piece) > self._bad_indent or piece.lstrip()[0] in "]}":
                self._skip(number)
            else:
                self._bad_indent = None
        return number <= self._skip_through

    def _feed_piece(self, piece: str, last: bool) -> Iterator[str]:
        try:
            piece.encode()
        except UnicodeEncodeError as error:
            yield from self._reader.feed(piece[: error.start], last=False)
            byte = ord(piece[error.start]) & 0xFF
            raise self._reader.undecodable(f"the byte 0x{byte:02x} is not valid text") from None
        yield from self._reader.feed(piece, last)

    def _skip(self, line: int) -> None:
        self._skip_through = line
        self._reader = self._new_reader(line + 1)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
