"""Turning bytes that arrive in pieces into payloads, each a line of compact JSON."""

from __future__ import annotations

from tundish.errors import InputError
from tundish.hints import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.intake.reader import Reader


def reader_for(
    each: bool,
    text: bool,
    keep_going: Callable[[InputError], object] | None = None,
    keeps_blank: bool = False,
    garbled: Callable[[int], object] | None = None,
) -> Reader:
    def new_reader(first_line: int) -> Reader:
        if text:
            from tundish.intake.text_reader import TextReader

            return TextReader(each, first_line, keeps_blank)
        from tundish.intake.json_reader import JsonReader

        return JsonReader(each, first_line)

    if keep_going is None:
        reader = new_reader(1)
    else:
        from tundish.intake.keep_going import KeepGoing

        reader = KeepGoing(new_reader, keep_going)
    reader.garbled = garbled
    return reader
