"""Turning bytes that arrive in pieces into payloads, each a line of compact JSON."""

from __future__ import annotations

from tundish.errors import InputError
from tundish.hints import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.intake.reader import Reader


def reader_for(
    each: bool, text: bool, keep_going: Callable[[InputError], object] | None = None
) -> Reader:
    kind: Callable[[bool, int], Reader]
    if text:
        from tundish.intake.text_reader import TextReader

        kind = TextReader
    else:
        from tundish.intake.json_reader import JsonReader

        kind = JsonReader
    if keep_going is None:
        return kind(each, 1)
    from tundish.intake.keep_going import KeepGoing

    return KeepGoing(lambda first_line: kind(each, first_line), keep_going)
