"""Python values as payloads."""

from __future__ import annotations

import json
import re

from tundish.config.values import MAX_NESTING
from tundish.errors import InputError
from tundish.intake.json_reader import canonical, canonical_lines, is_plainly_within_limits

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# A key that may not have been a string, and so may occur twice, as in {1: "a", "1": "b"}.
_CONVERTED_KEY = re.compile(r'"(?:[-0-9][-+.e0-9]*|true|false|null)":')


def serialize(objects: list[object]) -> list[str]:
    try:
        lines = list(map(_encode, objects))
    except RecursionError:
        raise InputError(f"the payload is nested deeper than the limit of {MAX_NESTING}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"the payload is not JSON: {error}") from None
    # A lone surrogate becomes its escape, which the reader mends.
    text = "\n".join(lines).encode(errors="backslashreplace").decode()
    if _is_as_stored(text) and all(map(is_plainly_within_limits, lines)):
        return lines
    lines = text.split("\n")
    return canonical_lines(lines) or list(map(canonical, lines))


def _is_as_stored(text: str) -> bool:
    """Whether the encoder's output holds nothing that the reader would refuse or change."""
    return not (
        "\\ud" in text or "NaN" in text or "Infinity" in text or _CONVERTED_KEY.search(text)
    )
