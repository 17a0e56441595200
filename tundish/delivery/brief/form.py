"""`--brief`: an item in a few hundred bytes that tell what happened."""

from __future__ import annotations

from tundish.delivery.brief import ends, prose
from tundish.delivery.forms import template_form
from tundish.records import Item
from tundish.text import escape_controls
from tundish.text.cuts import GAP, the_start
from tundish.text.secrets import mask

BRIEF_BYTES = 700  # after the tag and the key, with the last newline


def brief_form(item: Item) -> bytes:
    # Each of the two imports its own half, whose patterns are slow to compile.
    form = _of_string if item.payload_json.startswith('"') else _of_fields
    return form(item, f" … tundish show {item.id}")


def _of_fields(item: Item, ending: str) -> bytes:
    from tundish.delivery.brief import layout, ranking

    values, is_whole = ends.read(item.payload_json)
    fields, has_all = ranking.rank(values)
    line = layout.everything(fields, BRIEF_BYTES - 1) if is_whole and has_all else None
    if line is None:
        line = layout.the_best(fields, BRIEF_BYTES - 1 - len(ending.encode())) + ending
    return _form(item, line)


def _of_string(item: Item, ending: str) -> bytes:
    string = ends.read_string(item.payload_json)
    visible = prose.visible(string)
    most = len(_form(item, "x")) - len("x\n") + BRIEF_BYTES
    if len(visible) <= prose.START:
        text = prose.start_of(visible).strip("\n").rstrip() or '""'
        printed = _form(item, text if len(visible) == len(string) else text + ending)
        if len(printed) <= most:
            return printed
    from tundish.delivery import logs

    log = None if prose.is_prose(visible) else logs.read([visible.encode(errors="replace")])
    room = BRIEF_BYTES - 1 - len(ending.encode())
    while True:
        text = log.excerpt(room) if log else the_start(prose.start_of(visible).strip("\n"), room)
        printed = _form(item, text.removesuffix(GAP).rstrip() + ending)
        if len(printed) <= most:
            return printed
        room -= len(printed) - most  # Lines that could pose as tundish's own were indented.


def _form(item: Item, text: str) -> bytes:
    key = "" if item.key is None else escape_controls(f"{mask(item.key)} ")
    return template_form(item, key + text, tagged=True)
