"""Python values as payloads."""

from __future__ import annotations

import json

from tundish.config.values import MAX_NESTING
from tundish.errors import InputError
from tundish.intake.json_reader import canonical, canonical_lines

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def serialize(objects: list[object]) -> list[str]:
    try:
        text = "\n".join(map(_encode, objects))
    except RecursionError:
        raise InputError(f"the payload is nested deeper than the limit of {MAX_NESTING}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"the payload is not JSON: {error}") from None
    # A lone surrogate becomes its escape, which the reader mends.
    lines = text.encode(errors="backslashreplace").decode().split("\n") if objects else []
    return (lines and canonical_lines(lines)) or list(map(canonical, lines))
