"""Saying what is wrong with JSON that Python's parser has refused."""

from __future__ import annotations

import re
from json import JSONDecodeError

from tundish.text import quoted
from tundish.text.jsontext import WHITESPACE

_LONGEST_TOKEN = len("-Infinity")
_STRING_OR_CONSTANT = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(-?Infinity|NaN)')


def may_be_unfinished(error: ValueError, text: str) -> bool:
    """Whether more text could make the value valid."""
    if not isinstance(error, JSONDecodeError):
        return False
    rest = text[error.pos : error.pos + _LONGEST_TOKEN]
    return error.msg.startswith("Unterminated") or (
        len(rest) < _LONGEST_TOKEN and not any(space in rest for space in WHITESPACE)
    )


def explain(error: ValueError, text: str, start: int) -> tuple[int, str]:
    """The offset and the cause of a fault in the value that begins at `start`."""
    if isinstance(error, JSONDecodeError):
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return error.pos, cause[0].lower() + cause[1:]
    # Python's parser names the constant, but not its place.
    found = next(token for token in _STRING_OR_CONSTANT.finditer(text, start) if token[1])
    return found.start(), f"JSON does not allow {found[1]}"


def describe(cause: str, text: str, offset: int) -> str:
    """The cause, with what the text holds at that place."""
    if "\0" in text[offset : offset + 2]:
        return "a NUL byte, as in UTF-16 without a byte order mark; convert it to UTF-8"
    if offset == len(text):
        return f"the input ends too soon ({cause})"
    if not cause.startswith("expecting"):
        return cause
    if text.startswith("```", offset):
        return "a Markdown fence; give only what is between the fences"
    if text.startswith(("//", "/*", "#"), offset):
        return "JSON does not allow comments"
    if text[offset] in "]}" and text[max(offset - 200, 0) : offset].rstrip().endswith(","):
        return "JSON does not allow a trailing comma"
    found = text[offset]
    return f"{cause}, found {quoted(found) if found.isprintable() else f'U+{ord(found):04X}'}"
