"""JSON input: one value, or a stream of them in any layout."""

from __future__ import annotations

from itertools import chain

from tundish.config.values import MAX_NESTING, MAX_PAYLOAD_BYTES
from tundish.errors import InputError
from tundish.hints import Iterator
from tundish.intake.reader import Reader
from tundish.text import jsontext
from tundish.text.jsontext import WHITESPACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.intake.unfinished import UnfinishedValue

_VALUE_STARTS = '{["-0123456789tfn'
_SELF_DELIMITING = '{["'
_TOO_SHORT_TO_NEST = 2 * MAX_NESTING
_LONG = 1 << 20  # Past this, a value is not worth the memory that its parsed form takes.
_LINES_AT_ONCE = 200  # More would no longer fit in the processor's cache once parsed.


def canonical(text: str) -> str:
    """The stored form of one JSON value."""
    (payload,) = JsonReader(each=False).feed(text, last=True)
    return payload


def canonical_lines(lines: list[str]) -> list[str] | None:
    """The same for many at once. None unless each is one value, and plainly within the limits."""
    is_safe = max(map(len, lines)) <= _TOO_SHORT_TO_NEST or all(
        map(is_plainly_within_limits, lines)
    )
    return jsontext.compact_each(lines) if is_safe else None


class JsonReader(Reader):
    def __init__(self, each: bool, first_line: int = 1) -> None:
        self._each = each
        self._only_payload: str | None = None
        self._unfinished: UnfinishedValue | None = None
        self._text = ""
        self._line, self._column = first_line, 1  # where `_text` begins
        self._start = 0  # where in `_text` the latest value begins
        self._breaks = 0  # line ends in `_text` before that
        self._only_line = 0

    def line(self) -> int:
        return self._only_line or self._line + self._breaks

    def undecodable(self, cause: str) -> InputError:
        if self._unfinished:
            self._text = "".join(self._unfinished.pieces)
        end = len(self._text)
        return InputError(
            f"invalid input at {self._place(end)}: {cause}{self._where_it_starts(end)}; "
            "convert it to UTF-8, or publish it with --text"
        )

    def feed(self, text: str, last: bool) -> Iterator[str]:
        if self._unfinished and self._each:
            # The value that the last piece began most likely ends with its line.
            line, line_end, text = text.partition("\n")
            return chain(self._feed(line + line_end, last=False), self._feed(text, last))
        return self._feed(text, last)

    def _feed(self, text: str, last: bool) -> Iterator[str]:
        if self._unfinished:
            if not self._unfinished.add(text) and not last:
                self._refuse_if_too_large()
                return
            text = "".join(self._unfinished.pieces)
        self._text, self._start, self._breaks = text, 0, 0
        if self._each:
            yield from self._json_lines()
        for payload in self._values(last):
            if self._each:
                yield payload
            else:
                self._only_payload, self._only_line = payload, self.line()
        self._keep_rest()
        if last and not self._each:
            if self._only_payload is None:
                raise InputError(
                    "the input is empty; give one JSON value as an argument or on stdin"
                )
            yield self._only_payload

    def _json_lines(self) -> Iterator[str]:
        """A short cut that takes lines off `_text`, for as long as each holds one value."""
        lines, used = self._text.split("\n")[:-1], 0
        for first in range(0, len(lines), _LINES_AT_ONCE):
            some = lines[first : first + _LINES_AT_ONCE]
            payloads = canonical_lines(some)
            if payloads is None:
                break
            for payload in payloads:
                yield payload
                self._line += 1
            self._column = 1
            used += sum(map(len, some)) + len(some)
        self._text = self._text[used:]

    def _values(self, last: bool) -> Iterator[str]:
        """The complete values of `_text`. It leaves `_start` at the first text not used."""
        text, start, size = self._text, self._start, len(self._text)
        is_long = size > _LONG  # Only the first can be, unless the text came in one huge piece.
        while True:
            while start < size and text[start] in WHITESPACE:
                start += 1
            self._breaks += text.count("\n", self._start, start)
            self._start = start
            if start == size:
                return
            if self._only_payload is not None:
                if text[start] not in _VALUE_STARTS:
                    raise self._invalid(start, "unexpected text after the value")
                raise self._invalid(start, "a second value begins; use --each to publish several")
            try:
                payload, end, is_too_deep = (_read_long if is_long else _read)(text, start)
            except RecursionError:
                raise self._too_deep() from None
            except ValueError as error:
                self._raise_unless_unfinished(error, last)
                return
            if text[start] not in _SELF_DELIMITING and not self._is_delimited(end, last):
                return
            self.check_size(text[start:end])
            if is_too_deep:
                raise self._too_deep()
            yield payload
            start, is_long = end, False

    def _is_delimited(self, end: int, last: bool) -> bool:
        """Whether a number or literal ends here. At the end of a piece, more of it may follow."""
        following = self._text[end : end + 3]
        if not last and following.lower() in ("", ".", "e", "e+", "e-"):
            return False
        if following[:1] not in WHITESPACE + _SELF_DELIMITING:
            raise self._invalid(end, "unexpected text after the value")
        return True

    def _raise_unless_unfinished(self, error: ValueError, last: bool) -> None:
        from tundish.intake import json_faults

        if last or not json_faults.may_be_unfinished(error, self._text):
            raise self._invalid(*json_faults.explain(error, self._text, self._start)) from None

    def _keep_rest(self) -> None:
        """Drop the text that was used, and hold on to a value that has only begun."""
        used = self._start
        self._line, self._column = self._locate(used)
        self._text, self._start, self._breaks = self._text[used:], 0, 0
        if not self._text:
            self._unfinished = None
            return
        if used or not self._unfinished:
            from tundish.intake.unfinished import UnfinishedValue

            self._unfinished = UnfinishedValue()
            self._unfinished.add(self._text)
        self._refuse_if_too_large()

    def _refuse_if_too_large(self) -> None:
        if self._unfinished and self._unfinished.size > MAX_PAYLOAD_BYTES:
            raise self.too_large()

    def _locate(self, offset: int) -> tuple[int, int]:
        line, column = self._line, self._column
        breaks = self._text.count("\n", 0, offset)
        if breaks:
            return line + breaks, offset - self._text.rfind("\n", 0, offset)
        return line, column + offset

    def _place(self, offset: int) -> str:
        return "line {}, column {}".format(*self._locate(offset))

    def _invalid(self, offset: int, cause: str) -> InputError:
        from tundish.intake import json_faults

        cause = json_faults.describe(cause, self._text, offset) + self._where_it_starts(offset)
        return InputError(f"invalid JSON at {self._place(offset)}: {cause}")

    def _where_it_starts(self, fault: int) -> str:
        first_line = self._locate(self._start)[0]
        is_elsewhere = first_line != self._locate(fault)[0]
        return f", in the value that starts on line {first_line}" if is_elsewhere else ""

    def _too_deep(self) -> InputError:
        return InputError(
            f"the value at line {self.line()} is nested deeper than the limit of {MAX_NESTING}"
        )


def _read(text: str, start: int) -> tuple[str, int, bool]:
    """The stored form of a value, where it ends, and whether it is nested too deeply."""
    value, end = jsontext.scan(text, start)
    if not is_plainly_within_limits(text[start:end]) and _is_too_deep(value):
        return "", end, True
    return jsontext.compact(value), end, False


def _read_long(text: str, start: int) -> tuple[str, int, bool]:
    from tundish.text import long_json

    payload, end = long_json.compact(text, start)
    return payload, end, long_json.nesting(payload) > MAX_NESTING


def is_plainly_within_limits(text: str) -> bool:
    if len(text) <= _TOO_SHORT_TO_NEST:
        return True
    return len(text) <= _LONG and text.count("[") + text.count("{") <= MAX_NESTING


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [member for member in level if isinstance(member, (list, dict))]
        if not containers:
            return False
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    return True
