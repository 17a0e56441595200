"""JSON input: one value, or a stream of them in any layout."""

from __future__ import annotations

from tundish import jsontext
from tundish.errors import InputError
from tundish.intake.reader import Reader
from tundish.jsontext import WHITESPACE
from tundish.text import quoted
from tundish.values import MAX_NESTING, MAX_PAYLOAD_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tundish.intake.unfinished import UnfinishedValue

_VALUE_STARTS = '{["-0123456789tfn'
_SELF_DELIMITING = '{["'
_MANY_LINES = 10
_LONGEST_TOKEN = len("-Infinity")


def canonical(text: str) -> str:
    """The stored form of one JSON value."""
    (payload,) = JsonReader(each=False).feed(text, last=True)
    return payload


class JsonReader(Reader):
    def __init__(self, each: bool) -> None:
        self._each = each
        self._only_payload: str | None = None
        self._unfinished: UnfinishedValue | None = None
        self._text = ""
        self._origin = (1, 1)  # the line and column at which `_text` begins
        self._start = 0  # where in `_text` the latest value begins
        self._only_line = 0

    def line(self) -> int:
        return self._only_line or self._locate(self._start)[0]

    def end_place(self) -> str:
        if self._unfinished:
            self._text = "".join(self._unfinished.pieces)
        return self._place(len(self._text))

    def feed(self, text: str, last: bool) -> Iterator[str]:
        if self._unfinished:
            if not self._unfinished.add(text) and not last:
                self._refuse_if_too_large()
                return
            text = "".join(self._unfinished.pieces)
        self._text, self._start = text, 0
        if self._each and text.count("\n") >= _MANY_LINES:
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
        """The complete lines of `_text` by the short cut, or else nothing."""
        from tundish.intake.json_lines import compact_lines

        lines = self._text.split("\n")[:-1]
        if all(map(_is_plainly_within_limits, lines)):
            for line, payload in zip(lines, compact_lines(lines) or ()):
                yield payload
                self._start += len(line) + 1

    def _values(self, last: bool) -> Iterator[str]:
        """The complete values of `_text`. It leaves `_start` at the first text not used."""
        text, start, size = self._text, self._start, len(self._text)
        while True:
            while start < size and text[start] in WHITESPACE:
                start += 1
            self._start = start
            if start == size:
                return
            if self._only_payload is not None:
                if text[start] not in _VALUE_STARTS:
                    raise self._invalid(start, "unexpected text after the value")
                raise self._invalid(start, "a second value begins; use --each to publish several")
            try:
                value, end = jsontext.scan(text, start)
            except RecursionError:
                raise self._too_deep() from None
            except ValueError as error:
                self._raise_unless_unfinished(error, last)
                return
            if text[start] not in _SELF_DELIMITING and not self._is_delimited(end, last):
                return
            if not _is_plainly_within_limits(text[start:end]):
                self.check_size(text[start:end])
                if _is_too_deep(value):
                    raise self._too_deep()
            yield jsontext.compact(value)
            start = end

    def _is_delimited(self, end: int, last: bool) -> bool:
        """Whether a number or literal ends here. At the end of a piece, more of it may follow."""
        following = self._text[end : end + 3]
        if not last and following.lower() in ("", ".", "e", "e+", "e-"):
            return False
        if following[:1] not in WHITESPACE + _SELF_DELIMITING:
            raise self._invalid(end, "unexpected text after the value")
        return True

    def _raise_unless_unfinished(self, error: ValueError, last: bool) -> None:
        from json import JSONDecodeError

        if not isinstance(error, JSONDecodeError):
            import re

            # Python's parser names the constant, but not its place.
            tokens = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(-?Infinity|NaN)')
            found = next(token for token in tokens.finditer(self._text, self._start) if token[1])
            raise self._invalid(found.start(), f"JSON does not allow {found[1]}")
        rest = self._text[error.pos : error.pos + _LONGEST_TOKEN]
        is_cut_short = error.msg.startswith("Unterminated") or (
            len(rest) < _LONGEST_TOKEN and not any(space in rest for space in WHITESPACE)
        )
        if last or not is_cut_short:
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise self._invalid(error.pos, cause[0].lower() + cause[1:]) from None

    def _keep_rest(self) -> None:
        """Drop the text that was used, and hold on to a value that has only begun."""
        used = self._start
        self._origin = self._locate(used)
        self._text, self._start = self._text[used:], 0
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
        line, column = self._origin
        breaks = self._text.count("\n", 0, offset)
        if breaks:
            return line + breaks, offset - self._text.rfind("\n", 0, offset)
        return line, column + offset

    def _place(self, offset: int) -> str:
        return "line {}, column {}".format(*self._locate(offset))

    def _invalid(self, offset: int, cause: str) -> InputError:
        if "\0" in self._text[offset : offset + 2]:
            cause = "a NUL byte, as in UTF-16 without a byte order mark; convert it to UTF-8"
        elif offset == len(self._text):
            cause = f"the input ends too soon ({cause})"
        elif cause.startswith("expecting"):
            found = self._text[offset]
            cause += f", found {quoted(found) if found.isprintable() else f'U+{ord(found):04X}'}"
        first_line = self._locate(self._start)[0]
        if first_line != self._locate(offset)[0]:
            cause += f", in the value that starts on line {first_line}"
        return InputError(f"invalid JSON at {self._place(offset)}: {cause}")

    def _too_deep(self) -> InputError:
        return InputError(
            f"the value at line {self.line()} is nested deeper than the limit of {MAX_NESTING}"
        )


def _is_plainly_within_limits(text: str) -> bool:
    if len(text) <= 2 * MAX_NESTING:
        return True
    return len(text) <= MAX_PAYLOAD_BYTES // 4 and text.count("[") + text.count("{") <= MAX_NESTING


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
