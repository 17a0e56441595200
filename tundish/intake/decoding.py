"""Decoding bytes that arrive in pieces."""

from __future__ import annotations

import codecs

from tundish.hints import Iterable, Iterator
from tundish.text.encoding import MARK_BYTES, encoding_of, may_be_marked


class UndecodableError(Exception):
    """Raised after all the text before the fault has been given out."""


def decode(chunks: Iterable[bytes], errors: str) -> Iterator[tuple[str, bool]]:
    """Each chunk's text, and whether it is the last. A character may span chunks."""
    source = iter(chunks)
    chunk, last = b"", False
    while not last and len(chunk) < MARK_BYTES and may_be_marked(chunk):
        following = next(source, None)
        chunk, last = chunk + (following or b""), following is None
    decoder = codecs.getincrementaldecoder(encoding_of(chunk))(errors)
    while True:
        before = decoder.getstate()
        try:
            text = decoder.decode(chunk, last)
        except UnicodeDecodeError as error:
            decoder.setstate(before)
            unread = len(error.object) - error.start
            yield decoder.decode(chunk[: max(len(chunk) - unread, 0)]), False
            byte, encoding = error.object[error.start], error.encoding.upper()
            raise UndecodableError(f"the byte 0x{byte:02x} is not valid {encoding}") from None
        yield text, last
        if last:
            return
        following = next(source, None)
        chunk, last = following or b"", following is None
