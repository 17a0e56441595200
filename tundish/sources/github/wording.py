"""Fitting a fact into the 700 bytes that an agent reads, and a key into the inbox's limit."""

from __future__ import annotations

import re
from hashlib import sha256

from tundish.delivery.logs import Log
from tundish.text import escape_controls

TEXT_BYTES = 700
_HEADLINE_BYTES = 300
_KEY_PART_BYTES = 500
_MORE = " … (more in tundish show)"
# What would pass for another item, or for tundish's own status line.
_IMPOSTOR = re.compile(r"\n(?=\[[^\n]*#\d+\]|tundish:)")


def headline(text: str) -> str:
    return cut(escape_controls(text), _HEADLINE_BYTES)


def with_words(first: str, words: str) -> str:
    """The start of what was said, after the headline."""
    words = "\n".join(words.strip()[: 2 * TEXT_BYTES].splitlines())
    return cut(_harmless(f"{first}: {words}"), TEXT_BYTES, _MORE) if words else first


def with_log(first: str, log: Log) -> tuple[str, str]:
    """The lines that say why a job failed: under the headline, and with what surrounds them."""
    room = TEXT_BYTES - len(_bytes(first))
    while len(_bytes(text := _harmless(f"{first}\n{log.excerpt(room)}"))) > TEXT_BYTES:
        room -= len(_bytes(text)) - TEXT_BYTES
    return text, log.detail(room)


def key_part(*names: str) -> str:
    """Legible, short enough, and the same only for the same names."""
    part = ":".join(escape_controls(name).replace("%", "%25").replace(":", "%3A") for name in names)
    return cut(part, _KEY_PART_BYTES, f"…{digest(*names)}")


def digest(*texts: object) -> str:
    return sha256("\0".join(map(str, texts)).encode(errors="surrogatepass")).hexdigest()[:24]


def cut(text: str, most_bytes: int, ending: str = "…") -> str:
    data = _bytes(text)
    if len(data) <= most_bytes:
        return data.decode()
    return data[: most_bytes - len(_bytes(ending))].decode(errors="ignore") + ending


def _harmless(text: str) -> str:
    return _IMPOSTOR.sub("\n  ", escape_controls(text, keep="\n\t"))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
