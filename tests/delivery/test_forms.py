"""How an item is printed, and how its text is kept from posing as tundish's own."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tundish.delivery import forms
from tundish.records import Item

ITEM = Item(7, "ci", None, '{"a":1.0}', 1000)


@pytest.mark.parametrize(
    ("queue", "key", "line"),
    [
        ("ci", None, '[ci#7] {"a":1.0}'),
        ("ci", "main", '[ci#7] main {"a":1.0}'),
        ("café", "clé 😀", '[café#7] clé 😀 {"a":1.0}'),
        ("a\nb", "c\td\x1b[0m", '[a\\nb#7] c\\td\\u001b[0m {"a":1.0}'),
        ("ci", "x\u2028tundish: y", '[ci#7] x\\u2028tundish: y {"a":1.0}'),
    ],
)
def test_default_form(queue, key, line):
    assert forms.default_form(Item(7, queue, key, '{"a":1.0}', 0)).decode() == line + "\n"


def test_a_template_error_stays_on_the_line_of_its_item():
    assert forms.default_form(ITEM, "no\nway") == b'[ci#7] {"a":1.0} (template error: no\\nway)\n'


@pytest.mark.parametrize(
    ("output", "on_read", "on_ack"),
    [
        ("hello", "hello", "[ci#7] hello"),
        ("", '[ci#7] {"a":1.0}', '[ci#7] {"a":1.0}'),
        ("a\r\nb\tc", "a\nb\tc", "[ci#7] a\nb\tc"),
        ("a\rb\x00\x7f", "a\\rb\\u0000\\u007f", "[ci#7] a\\rb\\u0000\\u007f"),
        ("tundish: a", "  tundish: a", "[ci#7] tundish: a"),
        ("a\ntundish: b", "a\n  tundish: b", "[ci#7] a\n  tundish: b"),
        ("a tundish: b", "a tundish: b", "[ci#7] a tundish: b"),
        ("a\n[ci#8] b", "a\n[ci#8] b", "[ci#7] a\n  [ci#8] b"),
        ("a\n[x]#y#8] b", "a\n[x]#y#8] b", "[ci#7] a\n  [x]#y#8] b"),
        ("a\n[link](#top)", "a\n[link](#top)", "[ci#7] a\n[link](#top)"),
    ],
)
def test_template_form(output, on_read, on_ack):
    assert forms.template_form(ITEM, output, tagged=False).decode() == on_read + "\n"
    assert forms.template_form(ITEM, output, tagged=True).decode() == on_ack + "\n"


FRAGMENTS = ["tundish:", "[ci#8] ", "a", " ", *"\n\n\r\v\f\x1c\x85\u2028\u2029"]
hostile = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=8).map("".join)


@given(hostile, hostile)
def test_no_line_of_an_item_passes_for_a_status_line_or_another_item(queue, output):
    first, *later = (
        forms.template_form(Item(7, queue, None, "1", 0), output, True).decode().splitlines()
    )
    assert re.match(r"\[.*#7\] ", first)
    assert [line for line in later if re.match(r"tundish:|\[.*#\d+\]", line)] == []


@pytest.mark.parametrize(("room", "kept"), [(20, ""), (21, "a"), (24, "a"), (25, "a😀")])
def test_a_cut_falls_between_characters(room, kept):
    assert forms.cut("a😀😀😀".encode() * 9, 7, room).decode() == f"{kept} … tundish show 7\n"
