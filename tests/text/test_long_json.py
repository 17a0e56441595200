"""Respacing JSON as text gives what parsing and printing it would."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tundish.text import jsontext, long_json

TRICKY = st.text(st.sampled_from('"\\,:[]{} \n\0\1/ué😀\ud800\udfff\ufffd'), max_size=5)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TRICKY,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TRICKY, inner, max_size=4),
    max_leaves=12,
)


def depth(value):
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(depth, value), default=0) if isinstance(value, list) else 0


@given(VALUES, st.sampled_from([None, 1, "\t"]), st.integers(0, 9))
def test_it_agrees_with_the_parser_wherever_a_stretch_ends(value, spacing, stretch):
    text = json.dumps(value, indent=spacing)
    parsed = jsontext.parse(text)
    compact = jsontext.compact(parsed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_json, "_STRETCH", stretch)
        assert long_json.compact(f"[]{text} 1", 2) == (compact, 2 + len(text))
        assert "".join(long_json.indent(compact)) == jsontext.indented(parsed)
        assert long_json.nesting(compact) == depth(parsed)


@pytest.mark.parametrize(
    ("text", "compact"),
    [
        ("[1.0, 1E3, -0, 12345678901234567890]", "[1.0,1E3,-0,12345678901234567890]"),
        ('[{"a": 1, "b": 2, "\\u0061": 3}]', '[{"a":3,"b":2}]'),
        ('{"\\ud800": 1, "\\ufffd": 2}', '{"\ufffd":2}'),
        ('"\\/ é \\u00e9"', '"/ é é"'),
    ],
)
def test_numbers_keep_their_spelling_and_a_key_its_last_value(text, compact):
    assert long_json.compact(text) == (compact, len(text))


@pytest.mark.parametrize("text", ["[1,]", "[1 2]", '"\n"', "[NaN]", "[01]", "", "[1"])
def test_it_refuses_what_the_parser_does_and_in_the_same_words(text):
    with pytest.raises(ValueError) as expected:
        jsontext.scan(text, 0)
    with pytest.raises(expected.type) as refusal:
        long_json.compact(text)
    assert str(refusal.value) == str(expected.value)


def test_an_array_of_numbers_takes_a_few_times_its_size():
    text = "[" + "1, " * 200_000 + "1]"
    tracemalloc.start()
    try:
        lines = sum(piece.count("\n") for piece in long_json.indent(long_json.compact(text)[0]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (lines, peak < 8 * len(text)) == (200_002, True)
