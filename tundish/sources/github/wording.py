"""Fitting a fact into the 700 bytes that an agent reads, and a key into the inbox's limit."""

from __future__ import annotations

from hashlib import sha256

from tundish.text import escape_controls
from tundish.text.invisible import escape_invisible
from tundish.text.secrets import mask

TEXT_BYTES = 700
_HEADLINE_BYTES = 300
_KEY_PART_BYTES = 500
_MORE = " … (more in tundish show)"


def headline(text: str) -> str:
    return cut(escape_invisible(mask(text)), _HEADLINE_BYTES)


def with_words(first: str, words: str, has_more: bool = False) -> str:
    """The start of what was said, after the headline."""
    words = "\n".join(mask(words).strip()[: 2 * TEXT_BYTES].splitlines())
    text = escape_invisible(f"{first}: {words}", keep="\n\t") + _MORE * has_more
    return cut(text, TEXT_BYTES, _MORE) if words else first


def first_line(text: str) -> str:
    return text.partition("\n")[0]


def room_under(first: str) -> int:
    return TEXT_BYTES - len(_bytes(first)) - 1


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


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
