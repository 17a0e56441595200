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
        ("[@mail#8] a\n[@git#9]", "  [@mail#8] a\n  [@git#9]", "[ci#7] [@mail#8] a\n  [@git#9]"),
        ("[ci#7] a\n[ci#8] b", "[ci#7] a\n  [ci#8] b", "[ci#7] a\n  [ci#8] b"),
        ("[ci#7] a\n[ci#7] b", "[ci#7] a\n[ci#7] b", "[ci#7] a\n  [ci#7] b"),
        ("a\n\u200btundish:", "a\n  \\u200btundish:", "[ci#7] a\n  \\u200btundish:"),
    ],
)
def test_template_form(output, on_read, on_ack):
    assert forms.template_form(ITEM, output, tagged=False).decode() == on_read + "\n"
    assert forms.template_form(ITEM, output, tagged=True).decode() == on_ack + "\n"


@pytest.mark.parametrize("tagged", [False, True])
def test_a_message_has_its_own_tag_once_and_cannot_hold_another(tagged):
    form = forms.template_form(Item(7, "@mail", None, "1", 0), "[@mail#7] a\n[@mail#7] b", tagged)
    assert form == b"[@mail#7] a\n  [@mail#7] b\n"


UNSEEN = (
    "\0\x1b\xa0\xad\u0301\u034f\u115f\u200b\u200d\u2009\u202e\u2800\u3000\u3164\ufe0f\U000e0041"
)


@given(
    st.sampled_from(["tundish: a", "[@mail#8] a", "[ci#8] a", "\uff3bci#8] a"]),
    st.lists(st.tuples(st.integers(0, 9), st.sampled_from(UNSEEN)), max_size=5),
    st.booleans(),
)
def test_nothing_unseen_defeats_the_indent(line, insertions, tagged):
    is_tundishs = tagged or "ci#" not in line
    for place, character in insertions:
        line = line[:place] + character + line[place:]
    assert (b"\n  " in forms.template_form(ITEM, f"a\n{line}", tagged)) == is_tundishs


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


def test_a_cut_leaves_no_part_of_a_flag():
    flag = "🏴\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f"
    assert forms.cut(flag.encode() * 9, 7, 35).decode() == "🏴 … tundish show 7\n"
