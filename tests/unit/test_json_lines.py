"""The short cut for JSON lines gives what the long way gives, or declines."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tundish.errors import InputError
from tundish.intake.json_lines import compact_lines
from tundish.intake.json_reader import JsonReader, canonical

VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(' :,"\\/\nNé['),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(' :"\\a'), inner),
    max_leaves=6,
)
SEPARATORS = st.sampled_from([(",", ":"), (", ", ": "), (" ,\t", " :\r")])
WRITTEN = st.builds(json.dumps, VALUES, separators=SEPARATORS, ensure_ascii=st.booleans())
SCRAPS = st.lists(st.sampled_from([*'[]{}",:\\ 1\0\1', '"a"', "NaN", '"a":1'])).map("".join)


@given(st.lists(WRITTEN | SCRAPS, min_size=1, max_size=4))
def test_it_agrees_with_the_long_way(lines):
    assert compact_lines(lines) is None or compact_lines(lines) == list(map(canonical, lines))


def test_spaces_go_and_strings_and_numbers_stay():
    lines = ['{"a b": [1.50, -0, 1e3], "c": "x\\": y\\\\"} \r', ' "NaN"']
    assert compact_lines(lines) == ['{"a b":[1.50,-0,1e3],"c":"x\\": y\\\\"}', '"NaN"']


@pytest.mark.parametrize(
    "lines",
    [
        ['{"a":1,"a":2}'],
        ['"\\u00e9"'],
        ['"\\/"'],
        ["[NaN]"],
        ["-Infinity"],
        ["1 2"],
        ["1", ""],
        ["[1", "2],3,4"],
        ['"a', 'b",1,2'],
        ["1,NaN,[2", "3]"],
    ],
    ids=str,
)
def test_it_declines(lines):
    assert compact_lines(lines) is None


def test_line_numbers_stay_right_through_it():
    reader, seen = JsonReader(each=True), []
    with pytest.raises(InputError, match="line 21, column 1"):
        for payloads in reader.read([b"[1, 2]\n" * 20, b"oops\n"]):
            seen += [(reader.line(), payload) for payload in payloads]
    assert seen == [(line, "[1,2]") for line in range(1, 21)]
