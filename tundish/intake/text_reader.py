"""`publish --text`: the whole input, or each of its lines, as a JSON string."""

from __future__ import annotations

from tundish.config.values import MAX_PAYLOAD_BYTES
from tundish.hints import Iterator
from tundish.intake.decoding import MARK_FAULTS
from tundish.intake.reader import Reader
from tundish.text.jsontext import quote


class TextReader(Reader):
    decoding_errors = MARK_FAULTS
    reads_lines = True

    def __init__(self, each: bool, first_line: int = 1, keeps_blank: bool = False) -> None:
        """With `keeps_blank`, input that has no text at all gives the empty string."""
        self._owes_blank = keeps_blank and first_line == 1
        self._each = each
        self._line = first_line
        self._pieces: list[str] = []
        self._size = 0

    def line(self) -> int:
        return self._line

    def feed(self, text: str, last: bool) -> Iterator[str]:
        *ended, rest = text.split("\n") if self._each else [text]
        for piece in ended:
            yield from self._finish(piece + "\n")
            self._line += 1
        if last:
            yield from self._finish(rest)
            if self._owes_blank:
                yield quote("")
            return
        self._pieces.append(rest)
        self._size += len(rest.encode())
        if self._size > MAX_PAYLOAD_BYTES:
            raise self.too_large()

    def _finish(self, piece: str) -> Iterator[str]:
        text = "".join([*self._pieces, piece])
        self._pieces, self._size = [], 0
        if text.endswith("\n"):
            text = text[:-1].removesuffix("\r")
        if text and not text.isspace():
            self._owes_blank = False
            yield self.check_size(quote(text))
