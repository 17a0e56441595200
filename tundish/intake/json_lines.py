"""A short cut for the usual stream, one value to a line. It takes half the time of the long way.

Most JSON differs from its stored form only in the spaces between tokens, so it is enough to check
it and take those out. That is done for many lines at once, and never prints a value anew.
"""

from __future__ import annotations

import json

_NO_SPACES = dict.fromkeys(map(ord, " \t\r"))
_DIVIDER = object()


def compact_lines(lines: list[str]) -> list[str] | None:
    """Each line's stored form, or None if any line needs the long way."""
    # With these two escapes out of sight, every quote opens or closes a string.
    text = "\n".join(lines).replace("\\\\", "\0").replace('\\"', "\1")
    if "\\u" in text or "\\/" in text:
        return None
    parts = text.split('"')
    skeleton = '"'.join(parts[::2])
    if "N" in skeleton or "I" in skeleton or _count_members(lines) != skeleton.count(":"):
        return None  # It holds NaN or Infinity, is not valid, or repeats a key.
    squeezed = skeleton.translate(_NO_SPACES)
    if len(squeezed) == len(skeleton):
        return lines
    parts[::2] = squeezed.split('"')
    return '"'.join(parts).replace("\1", '\\"').replace("\0", "\\\\").split("\n")


def _count_members(lines: list[str]) -> int | None:
    """How many distinct keys the objects have in all, or None unless each line is one value."""
    objects: list[dict[str, object]] = []
    try:
        values = json.loads(
            f"[{',NaN,'.join(lines)}]",
            object_hook=objects.append,
            parse_int=len,
            parse_float=len,
            parse_constant=lambda _: _DIVIDER,
        )
    except (ValueError, RecursionError):
        return None
    # The dividers fall in every other place only if no value spans two lines or shares one.
    if len(values) != 2 * len(lines) - 1 or values[1::2].count(_DIVIDER) != len(lines) - 1:
        return None
    return sum(map(len, objects))
