"""A program's output as a person would have seen it, and text cut down to size."""

from __future__ import annotations

import re
from itertools import groupby

from tundish.hints import Callable

Size = Callable[[str], int]  # the bytes that text takes once it is printed

GAP = "…"
_LINES_SEARCHED = 200
_MOVES = re.compile(r"([\n\r\b]|\x1b\[\d{0,4}[ABDEFGK])")
_STYLES = re.compile(
    r"""\x1b(?:
        \[ (?!\d{0,4}[ABDEFGK]) [0-?]* [ -/]* [@-~] \x0f?  # colours, and all else that is no move
        | [\]P_^] [^\x07\x1b\n]* (?:\x07|\x1b\\)           # window titles and links
        | [ -/]+ [0-~] | [78=>cDEHM]                       # character sets and modes
    )""",
    re.VERBOSE,
)
_RULE = re.compile(r"([-=_*#~.─━═])\1{12,}")
_COMPLAINT = re.compile(
    r"(?<![\w/-])(?<!\b0 )(error|fail(ed|ure)?|fatal|panic(ked)?)\b(?![./=-]\w)", re.I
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
        elif piece[-1] in "\bD":
            del line[-(int(piece[2:-1] or 1) or 1) :]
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
    text = _without_padding(text)
    if len(text) <= room and size(text) <= room:
        return text
    gap = f"\n{GAP}\n" if "\n" in text else f" {GAP} "
    kept = start = _whole_lines(_longest_start(text, room // 6, size))
    end = _the_end(text, room - size(start + gap), size)
    if not _COMPLAINT.search(end):  # A build that tidies up after itself says why earlier.
        middle = _through_the_last_complaint(text[len(start) : len(text) - len(end)])
        if complaint := _the_end(middle, room // 3, size).strip("\n"):
            kept += gap + complaint
            end = _the_end(end, room - size(kept + gap), size)
    return kept + gap + end


def _without_padding(text: str) -> str:
    """With no line twice in a row, and short rules for long ones."""
    lines = groupby(line.rstrip() for line in text.split("\n"))
    return _RULE.sub(r"\1\1\1", "\n".join(line for line, _ in lines))


def _through_the_last_complaint(text: str) -> str:
    lines = text.split("\n")[-_LINES_SEARCHED:-1]
    while lines and not _COMPLAINT.search(lines[-1][:200]):
        lines.pop()
    return "\n".join(lines)


def _the_end(text: str, room: int, size: Size) -> str:
    backwards = text[: -max(room, 0) - 2 : -1]
    end = _longest_start(backwards, room, size)
    return (end if end == backwards else _whole_lines(end))[::-1]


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
