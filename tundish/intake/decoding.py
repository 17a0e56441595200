"""Decoding bytes that arrive in pieces."""

from __future__ import annotations

import codecs

from tundish.config.values import MAX_PAYLOAD_BYTES
from tundish.hints import Callable, Iterable, Iterator
from tundish.text.encoding import MARK_BYTES, encoding_of, may_be_marked

Texts = Iterator[tuple[str, bool]]  # each chunk's text, and whether it is the last

# As "replace", but with a character that no text can hold, so that a fault can be told from U+FFFD.
MARK_FAULTS, _FAULT = "tundish.mark", "\ud800"
codecs.register_error(MARK_FAULTS, lambda error: (_FAULT, error.end))


class UndecodableError(Exception):
    """Raised after all the text before the fault has been given out."""


def decode(chunks: Iterable[bytes], errors: str) -> Texts:
    """A character may span chunks."""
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


def with_line_ends(texts: Texts) -> Texts:
    """Input with no LF has its lines end at CR. Beside LF, a CR only redraws a progress bar.

    So what follows a first CR waits for an LF, for the end, or until no one payload could hold it.
    """
    held: list[str] = []
    size, line_end = 0, ""
    try:
        for text, last in texts:
            if not line_end and "\n" in text:
                line_end = "\n"
            elif not line_end and (held or "\r" in text):
                size += len(text.encode(errors="replace"))
                if not last and size <= MAX_PAYLOAD_BYTES:
                    held.append(text)
                    continue
                line_end = "\r"
            whole, held = "".join([*held, text]), []
            yield whole.replace("\r", "\n") if line_end == "\r" else whole, last
    except UndecodableError:
        yield "".join(held).replace("\r", "\n"), False
        raise


def with_faults_replaced(texts: Texts, garbled: Callable[[int], object] | None) -> Texts:
    """U+FFFD for each of MARK_FAULTS' marks. `garbled` is given the line of the first."""
    line = 1
    for text, last in texts:
        if garbled is not None:
            before, fault, _ = text.partition(_FAULT)
            line += before.count("\n")
            if fault:
                garbled(line)
                garbled = None
        yield text.replace(_FAULT, "\ufffd"), last
