"""Fitting ranked fields on a line, as `name=value`."""

from __future__ import annotations

import re

from tundish.delivery.brief.names import TIME
from tundish.delivery.brief.ranking import Field
from tundish.text import jsontext
from tundish.text.cuts import GAP, the_start
from tundish.text.invisible import escape_invisible
from tundish.text.secrets import mask

# A long value gets its room in steps: (bytes, how much less than the field's start they are worth).
_HELPINGS = ((110, 0), (330, 20), (700, 36))
_SMALLEST_HELPING = 40
_MOST_FIELDS = 100
_LONGEST_LABEL = 40
_BARE = re.compile(r'[^\s"=\\]+')


def everything(fields: list[Field], room: int) -> str | None:
    """All the fields in full, if they fit."""
    shown = []
    for field in fields:
        if not field.is_whole:
            return None
        shown.append(_label(field) + _spelt(field, field.text))
        room -= len(shown[-1].encode()) + 1
        if room < -1:
            return None
    return " ".join(shown)


def the_best(fields: list[Field], room: int) -> str:
    """The fields that tell most, with long values cut. The dull ones only fill a meagre line."""
    fields = ([field for field in fields if field.score > 1] or fields)[:_MOST_FIELDS]
    helpings = sorted(
        (discount - field.score, index, size)
        for index, field in enumerate(fields)
        for size, discount in _HELPINGS
    )
    shown: dict[int, str] = {}
    complete = set()
    half = room // 2
    room += 1  # The first field has no space before it.
    for _, index, size in helpings:
        if index in complete or (fields[index].score < TIME and room < half):
            continue
        field, label = fields[index], _label(fields[index])
        if field.successor and field.successor not in map(fields.__getitem__, shown):
            continue  # Alone, an old value would pass for the present one.
        available = room + (len(shown[index].encode()) + 1 if index in shown else 0)
        size = min(size, available - len(label.encode()) - 1)
        value = _spelt(field, field.text[: max(0, size) + 1])
        if len(value.encode()) <= size and (field.is_whole or not field.is_log):
            complete.add(index)
        elif size >= _SMALLEST_HELPING:
            value = _cut(field, size)
        else:
            complete.add(index)
            continue
        shown[index] = label + value
        room = available - len(shown[index].encode()) - 1
    return " ".join(shown[index] for index in sorted(shown))


def _label(field: Field) -> str:
    """The field's path, or the end of a long one."""
    steps = [
        f"[{step}]"
        if isinstance(step, int)
        else "." + _word(the_start(mask(step), 40, _quoted_size))
        for step in field.path
    ]
    label = "".join(steps).removeprefix(".")
    while len(label) > _LONGEST_LABEL and len(steps) > 1:
        del steps[0]
        label = GAP + "".join(steps).removeprefix(".")
    return label and label + "="


def _spelt(field: Field, text: str) -> str:
    return _word(text) if field.is_text else escape_invisible(text)


def _cut(field: Field, room: int) -> str:
    if not field.is_text:
        return escape_invisible(
            the_start(field.text, room, lambda t: len(escape_invisible(t).encode()))
        )
    room -= len('""')
    if field.is_log:
        return _word(field.log.excerpt(room, _quoted_size))
    return _word(the_start(field.text, room, _quoted_size))


def _word(text: str) -> str:
    """Quoted wherever it could pass for more than one field."""
    is_bare = _BARE.fullmatch(text) and text.isprintable()
    return text if is_bare else escape_invisible(jsontext.quote(text))


def _quoted_size(text: str) -> int:
    return len(escape_invisible(jsontext.quote(text)).encode()) - len('""')
