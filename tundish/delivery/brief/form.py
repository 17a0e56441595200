"""`--brief`: an item in a few hundred bytes that tell what happened."""

from __future__ import annotations

from tundish.delivery.brief import excerpt, layout, strings
from tundish.delivery.brief.ranking import rank
from tundish.delivery.forms import template_form
from tundish.records import Item
from tundish.text import escape_controls

BRIEF_BYTES = 700  # after the tag and the key, with the last newline


def brief_form(item: Item) -> bytes:
    values, is_whole = excerpt.read(item.payload_json)
    ending = f" … tundish show {item.id}"
    if item.payload_json.startswith('"'):
        return _of_string(item, values[0], is_whole, ending)
    fields, has_all = rank(values)
    line = layout.everything(fields, BRIEF_BYTES - 1) if is_whole and has_all else None
    if line is None:
        line = layout.the_best(fields, BRIEF_BYTES - 1 - len(ending.encode())) + ending
    return _form(item, line)


def _of_string(item: Item, string: str, is_whole: bool, ending: str) -> bytes:
    text = strings.as_on_a_terminal(string).strip("\n").rstrip() or '""'
    most = len(_form(item, "x")) - len("x\n") + BRIEF_BYTES
    if is_whole and len(text) < BRIEF_BYTES and len(printed := _form(item, text)) <= most:
        return printed
    room = BRIEF_BYTES - 1 - len(ending.encode())
    while True:
        printed = _form(item, strings.mostly_the_end(text, room, _printed_size) + ending)
        if len(printed) <= most:
            return printed
        room -= len(printed) - most  # Lines that could pose as tundish's own were indented.


def _printed_size(text: str) -> int:
    return len(escape_controls(text, keep="\n\t").encode())


def _form(item: Item, text: str) -> bytes:
    key = "" if item.key is None else escape_controls(f"{item.key} ")
    return template_form(item, key + text, tagged=True)
