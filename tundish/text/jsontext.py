"""JSON in and out, keeping the order of keys and the spelling of numbers.

A parsed number is its own text between two lone surrogates, which no valid string can hold.
Printing takes those marks off again, together with the quotes around them.

Importing `json` costs about as much as starting Python, so this module drives its C half directly
and leaves the rest for error messages and indented output.
"""

from __future__ import annotations

from tundish.hints import Any, Callable, Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_OPEN, _CLOSE = "\ud800", "\udfff"
_DIVIDER = "\udffe"
WHITESPACE = " \t\r\n"


class NotANumberError(ValueError):
    """NaN or Infinity, which Python's parser knows and JSON does not."""


def refuse_constant(name: str) -> NoReturn:
    raise NotANumberError(name)


def _refuse_object(value: object) -> NoReturn:
    raise TypeError(f"{type(value).__name__} is not JSON")


class _Dialect:
    strict = True
    array_hook = object_hook = object_pairs_hook = None
    parse_int = parse_float = f"{_OPEN}{{}}{_CLOSE}".format
    parse_constant = staticmethod(refuse_constant)

    def __init__(self) -> None:
        self.memo: dict[str, str] = {}


def _careful_scanner() -> Callable[[str, int], tuple[Any, int]]:
    """The public parser. It raises JSONDecodeError, which has the cause and the place."""
    import json

    return json.JSONDecoder(
        parse_int=_Dialect.parse_int,
        parse_float=_Dialect.parse_float,
        parse_constant=refuse_constant,
    ).raw_decode


_encode: Callable[[object, int], Iterable[str]]
_scan: Callable[[str, int], tuple[Any, int]]
try:
    from _json import encode_basestring as quote
    from _json import make_encoder, make_scanner

    _scan = make_scanner(_Dialect())  # type: ignore[arg-type]
    _encode = make_encoder(None, _refuse_object, quote, None, ":", ",", False, False, False)
except Exception:  # It is private, and changes from one Python to the next.
    import json
    from json.encoder import encode_basestring as quote

    _scan = _careful_scanner()
    _encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
    _encode = lambda value, _level: [_encoder.encode(value)]  # noqa: E731

__all__ = [
    "WHITESPACE",
    "NotANumberError",
    "compact",
    "compact_each",
    "indented",
    "is_string",
    "mend_surrogates",
    "number",
    "parse",
    "quote",
    "refuse_constant",
    "scan",
]


def scan(text: str, start: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends. Raises ValueError or RecursionError."""
    try:
        value, end = _scan(text, start)
    except (StopIteration, SystemError):
        # SystemError is how the C scanner fails while `json` is not imported.
        value, end = _careful_scanner()(text, start)
    if text.find("\\u", start, end) >= 0:
        mended = mend_surrogates(text[start:end])
        if mended is not None:
            value = _scan(mended, 0)[0]
    return value, end


def parse(text: str) -> Any:
    """One whole document. Raises ValueError."""
    try:
        value, end = scan(text, len(text) - len(text.lstrip(WHITESPACE)))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except NotANumberError as error:
        raise ValueError(f"{error} is not JSON") from None
    if text[end:].strip(WHITESPACE):
        line = text.count("\n", 0, end) + 1
        raise ValueError(f"more follows the value that ends on line {line}")
    return value


def number(value: object) -> str | None:
    """The text of a parsed number; None for any other value."""
    return value[1:-1] if isinstance(value, str) and value.startswith(_OPEN) else None


def is_string(value: object) -> bool:
    return isinstance(value, str) and not value.startswith(_OPEN)


def compact(value: object) -> str:
    return _unmark("".join(_encode(value, 0)))


def compact_each(documents: list[str]) -> list[str] | None:
    """The compact form of each, or None unless each is one valid value. Faster than one by one."""
    between = f',"{_DIVIDER}",'
    try:
        values = parse(f"[{between.join(documents)}]")
    except ValueError:
        return None
    # The dividers fall in every other place only if no value spans two documents or shares one.
    count = len(documents)
    if len(values) != 2 * count - 1 or values[1::2].count(_DIVIDER) != count - 1:
        return None
    return compact(values)[1:-1].split(between)


def indented(value: object, indent: str = "  ") -> str:
    import json

    return _unmark(json.dumps(value, ensure_ascii=False, indent=indent))


def _unmark(text: str) -> str:
    return text.replace('"\ud800', "").replace('\udfff"', "")


def mend_surrogates(source: str) -> str | None:
    """Valid JSON with U+FFFD for each unpaired surrogate escape; None if there is none."""
    if "\\ud" not in source and "\\uD" not in source:
        return None
    # With escaped backslashes respelt, each remaining \u starts an escape.
    source = source.replace("\\\\", "\\u005c")
    parts = source.split("\\u")
    index = 1
    while index < len(parts):
        part = parts[index]
        code = int(part[:4], 16)
        following = int(parts[index + 1][:4], 16) if index + 1 < len(parts) else 0
        if 0xD800 <= code < 0xDC00 and len(part) == 4 and 0xDC00 <= following < 0xE000:
            index += 1
        elif 0xD800 <= code < 0xE000:
            parts[index] = "fffd" + part[4:]
        index += 1
    mended = "\\u".join(parts)
    return None if mended == source else mended
