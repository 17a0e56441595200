"""What the JSON and text readers share."""

from __future__ import annotations

from tundish.config.values import MAX_PAYLOAD_BYTES
from tundish.errors import InputError
from tundish.hints import Callable, Iterable, Iterator
from tundish.intake import decoding


class Reader:
    """Finds payloads in text that it is fed piece by piece."""

    decoding_errors = "strict"
    reads_lines = False
    garbled: Callable[[int], object] | None = None  # is given the first line with a bad byte

    def read(self, chunks: Iterable[bytes]) -> Iterator[Iterator[str]]:
        """For each chunk, the payloads that it completes. A fault follows all that precede it."""
        texts = decoding.decode(chunks, self.decoding_errors)
        if self.reads_lines:
            texts = decoding.with_line_ends(texts)
        if self.decoding_errors == decoding.MARK_FAULTS:
            texts = decoding.with_faults_replaced(texts, self.garbled)
        try:
            for text, last in texts:
                yield self.feed(text, last)
        except decoding.UndecodableError as error:
            raise self.undecodable(str(error)) from None

    def feed(self, text: str, last: bool) -> Iterator[str]:
        raise NotImplementedError

    def line(self) -> int:
        """The input line on which the latest payload began."""
        raise NotImplementedError

    def check_size(self, text: str) -> str:
        # A character takes at most four bytes, so short text needs no encoding.
        if len(text) > MAX_PAYLOAD_BYTES // 4 and len(text.encode()) > MAX_PAYLOAD_BYTES:
            raise self.too_large()
        return text

    def undecodable(self, cause: str) -> InputError:
        """The error for bytes that are no text, and that follow all that was fed."""
        return InputError(f"invalid input at line {self.line()}: {cause}")

    def too_large(self) -> InputError:
        return InputError(f"the value at line {self.line()} is larger than the limit of 16 MiB")
