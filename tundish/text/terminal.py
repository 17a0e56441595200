"""A program's output as a person would have seen it."""

from __future__ import annotations

import re

_MOVES = r"([\r\b]|\x1b\[\d{0,4}[ABDEFGK])"
_STYLES = (
    r"\x1b(?:"
    r"\[(?!\d{0,4}[ABDEFGK])[0-?]*[ -/]*[@-~]\x0f?"  # colours, and all else that is no move
    r"|[\]P_^][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles and links
    r"|[ -/]+[0-~]|[78=>cDEHM])"  # character sets and modes
)


def as_on_a_terminal(text: str) -> str:
    """The text with no colour codes, and only the last redraw of each line."""
    if "\x1b" in text:
        # Compilers end each colour by erasing the rest of the line, where there is nothing yet.
        text = re.sub(_STYLES, "", text.replace("m\x1b[K", "m"))
    text = text.replace("\r\n", "\n")
    if "\r" not in text and "\b" not in text and "\x1b" not in text:
        return text
    lines, row, is_at_margin = [""], 0, True
    for index, piece in enumerate(re.split(_MOVES, text)):
        if index % 2 == 0:
            for below, part in enumerate(piece.split("\n")):
                if below:
                    row, is_at_margin = row + 1, True
                if row == len(lines):
                    lines.append("")
                if part:
                    lines[row], is_at_margin = part if is_at_margin else lines[row] + part, False
            continue
        count = int(piece[2:-1] or 0)
        if piece[-1] in "\bD":
            lines[row] = lines[row][: -(count or 1)]
        elif piece[-1] == "K":
            if is_at_margin or count:
                lines[row] = ""
        elif piece[-1] in "\rG":
            is_at_margin = count <= 1
        else:
            row += (count or 1) * (-1 if piece[-1] in "AF" else 1)
            row, is_at_margin = max(0, min(row, len(lines))), True
    return "\n".join(lines)
