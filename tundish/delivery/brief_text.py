"""A program's output as a person would have seen it, and text cut down to size."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Size = Callable[[str], int]  # the bytes that text takes once it is printed

GAP = "…"
_MOVES = re.compile(r"([\n\r\b]|\x1b\[\d{0,4}[ABEFGK])")
_STYLES = re.compile(
    r"""\x1b(?:
        \[ (?!\d{0,4}[ABEFGK]) [0-?]* [ -/]* [@-~]  # colours, and whatever else is no move
        | [\]P_^] [^\x07\x1b\n]* (?:\x07|\x1b\\)    # window titles and links
        | [ -/]+ [0-~] | [78=>cDEHM]                # character sets and modes
    )""",
    re.VERBOSE,
)


def as_on_a_terminal(text: str) -> str:
    """The text with no colour codes, and only the last redraw of each line."""
    text = _STYLES.sub("", text).replace("\r\n", "\n")
    if "\r" not in text and "\b" not in text and "\x1b" not in text:
        return text
    lines: list[list[str]] = [[]]
    row, is_at_margin = 0, True
    for index, piece in enumerate(_MOVES.split(text)):
        line = lines[row]
        if index % 2 == 0:
            if piece:
                line[0 if is_at_margin else len(line) :] = piece
                is_at_margin = False
        elif piece == "\b":
            del line[-1:]
        elif piece[-1] == "K":
            if is_at_margin or piece[2:-1] in ("1", "2"):
                line.clear()
        elif piece[-1] == "G":
            is_at_margin = int(piece[2:-1] or 1) <= 1
        else:
            row = max(0, min(row + _rows_down(piece), len(lines)))
            is_at_margin = True
            if row == len(lines):
                lines.append([])
    return "\n".join(map("".join, lines))


def _rows_down(move: str) -> int:
    if move in "\r\n":
        return int(move == "\n")
    return int(move[2:-1] or 1) * (-1 if move[-1] in "AF" else 1)


def the_start(text: str, room: int, size: Size) -> str:
    if len(text) <= room and size(text) <= room:
        return text
    return _longest_start(text, room - size(GAP), size).rstrip() + GAP


def mostly_the_end(text: str, room: int, size: Size) -> str:
    """A little of the start, and the end, where a failed build says why."""
    if len(text) <= room and size(text) <= room:
        return text
    gap = f"\n{GAP}\n" if "\n" in text else f" {GAP} "
    start = _whole_lines(_longest_start(text, room // 6, size))
    backwards = text[: -room - 1 : -1]
    end = _whole_lines(_longest_start(backwards, room - size(start + gap), size))[::-1]
    return start + gap + end


def _longest_start(text: str, room: int, size: Size) -> str:
    fits, too_long = 0, min(len(text), room) + 1
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        if size(text[:middle]) <= room:
            fits = middle
        else:
            too_long = middle
    return text[:fits]


def _whole_lines(text: str) -> str:
    """Without its last, broken line, unless that is much of it."""
    lines, _, broken = text.rpartition("\n")
    return lines if lines and len(broken) < 80 else text
