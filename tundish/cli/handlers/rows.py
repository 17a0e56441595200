"""Records as lines: tab-separated, or JSON."""

from __future__ import annotations

from tundish.text import escape_controls, jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tundish.cli.call import Call
    from tundish.records import Record


def print_rows(call: Call, records: Sequence[Record]) -> None:
    if records:
        form = jsontext.compact if call.is_on("json") else _tab_separated
        call.print("\n".join(form(vars(record)) for record in records))


def _tab_separated(fields: dict[str, object]) -> str:
    """The first two fields say what the row is about, and the rest are labelled."""
    cells = []
    for index, (name, value) in enumerate(fields.items()):
        if name == "last_error":
            value = "" if value is None else jsontext.compact(value)
        cells.append(escape_controls(str(value) if index < 2 else f"{name}={value}"))
    return "\t".join(cells)
