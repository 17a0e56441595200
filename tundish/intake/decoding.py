"""Bytes to text: UTF-8, or what a byte order mark says."""

from __future__ import annotations

import codecs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_MARKS = (
    (codecs.BOM_UTF8, "UTF-8"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
)


class UndecodableError(Exception):
    """Raised after all the text before the fault has been given out."""


def decode(chunks: Iterable[bytes], errors: str) -> Iterator[tuple[str, bool]]:
    """Each chunk's text, and whether it is the last. A character may span chunks."""
    source = iter(chunks)
    encoding, chunk = _read_mark(source)
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    last = False
    while True:
        try:
            text = decoder.decode(chunk, last)
        except UnicodeDecodeError as error:
            yield error.object[: error.start].decode(encoding), False
            byte = error.object[error.start]
            raise UndecodableError(f"the byte 0x{byte:02x} is not valid {encoding}") from None
        yield text, last
        if last:
            return
        following = next(source, None)
        chunk, last = following or b"", following is None


def _read_mark(source: Iterator[bytes]) -> tuple[str, bytes]:
    """The encoding, and the bytes read past its mark. It waits only for what may be a mark."""
    head = b""
    for chunk in source:
        head += chunk
        for mark, encoding in _MARKS:
            if head.startswith(mark):
                return encoding, head[len(mark) :]
        if not any(mark.startswith(head) for mark, _ in _MARKS):
            break
    return "UTF-8", head
