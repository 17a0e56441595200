"""The lines of an Actions log that say why its job failed, in bounded memory."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tundish.delivery.brief.strings import as_on_a_terminal
from tundish.sources.github.wording import cut

MOST_LINES = 100
_LINE_BYTES = 2000
_WINDOW_BYTES = 256 << 10
_OVERLAP_BYTES = 64  # more than a time and a marker
_AFTER_BYTES = 4096
_FURTHER_ERRORS = 2

_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z ?"
_ERROR = "##[error]"
_ERROR_LINE = re.compile(rf"\n(?:\xef\xbb\xbf)?(?:{_TIME})?{re.escape(_ERROR)}".encode())
_PREFIX = re.compile(rf"^\ufeff?(?:{_TIME})?", re.MULTILINE)
_MARKER = re.compile(r"##\[(?:group|endgroup|command|error)\]")


def excerpt(chunks: Iterable[bytes]) -> list[str]:
    """The lines up to the first error, or else the last ones. It reads little past the error."""
    window, error_at = bytearray(b"\n"), None
    for chunk in chunks:
        if error_at is None:
            del window[:-_WINDOW_BYTES]
            start = max(len(window) - _OVERLAP_BYTES, 0)
            window += chunk
            if window.find(_ERROR.encode(), start) >= 0:
                found = _ERROR_LINE.search(window, start)
                error_at = found.start() if found else None
        else:
            window += chunk
        if error_at is not None and len(window) - error_at > _AFTER_BYTES:
            break
    lines = _lines(window[:error_at])
    if error_at is not None:
        for line in _lines(window[error_at : error_at + _AFTER_BYTES])[: 1 + _FURTHER_ERRORS]:
            if not line.startswith(_ERROR):
                break
            lines.append(line)
    plain = (_without_marker(line) for line in lines)
    return [cut(line, _LINE_BYTES) for line in plain if line][-MOST_LINES:]


def _lines(data: bytearray) -> list[str]:
    """Times go first, or a line that is redrawn would be judged by where its time stands."""
    text = as_on_a_terminal(_PREFIX.sub("", data.decode(errors="replace")))
    return [line for line in text.split("\n") if line.strip()]


def _without_marker(line: str) -> str:
    marker = _MARKER.match(line)
    return line[marker.end() if marker else 0 :].rstrip()
