"""Cutting text to a number of bytes."""

from __future__ import annotations

from tundish.hints import Callable
from tundish.text.invisible import escape_invisible

Size = Callable[[str], int]  # the bytes that text takes once it is printed

GAP = "…"


def printed_size(text: str) -> int:
    return len(escape_invisible(text, keep="\n\t").encode())


def the_start(text: str, room: int, size: Size = printed_size) -> str:
    if len(text) <= room and size(text) <= room:
        return text
    fits, too_long = 0, min(len(text), room) + 1
    room -= size(GAP)
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        if size(text[:middle]) <= room:
            fits = middle
        else:
            too_long = middle
    return text[:fits].rstrip() + GAP
