"""Rows of fields as lines: tab-separated, or JSON."""

from __future__ import annotations

from tundish.cli.call import Call
from tundish.text import escape_controls, jsontext

_FREE_TEXT = ("last_error", "message", "reason")


def print_rows(call: Call, rows: list[dict[str, object]], unlabelled: int = 2) -> None:
    """The first fields say what a row is about, and need no label."""
    for_scripts = call.is_on("json")
    lines = [jsontext.compact(row) if for_scripts else _tabbed(row, unlabelled) for row in rows]
    if lines:
        call.print("\n".join(lines))


def _tabbed(fields: dict[str, object], unlabelled: int) -> str:
    cells = []
    for index, (name, value) in enumerate(fields.items()):
        if name in _FREE_TEXT:
            value = "" if value is None else jsontext.compact(value)
        elif isinstance(value, bool):
            value = "yes" if value else "no"
        cells.append(escape_controls(str(value) if index < unlabelled else f"{name}={value}"))
    return "\t".join(cells)
