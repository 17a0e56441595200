"""The short cut for JSON lines gives what the long way gives, or declines."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tundish.errors import InputError
from tundish.intake.json_reader import JsonReader, canonical
from tundish.text.jsontext import compact_each

VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(' :,"\\/\nNé[😀'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(' :"\\a'), inner),
    max_leaves=6,
)
SEPARATORS = st.sampled_from([(",", ":"), (", ", ": "), (" ,\t", " :\r")])
WRITTEN = st.builds(json.dumps, VALUES, separators=SEPARATORS, ensure_ascii=st.booleans())
SCRAPS = st.lists(
    st.sampled_from([*'[]{}",:\\ 1\0\1', '"a"', "NaN", '"a":1', r'"\udffe"', r"\ud800"])
).map("".join)


@given(st.lists(WRITTEN | SCRAPS, min_size=1, max_size=4))
def test_it_agrees_with_the_long_way(lines):
    assert compact_each(lines) is None or compact_each(lines) == list(map(canonical, lines))


def test_spaces_go_and_strings_and_numbers_stay():
    lines = ['{"a b": [1.50, -0, 1e3], "c": "x\\": y\\\\"} \r', ' "NaN"']
    assert compact_each(lines) == ['{"a b":[1.50,-0,1e3],"c":"x\\": y\\\\"}', '"NaN"']


def test_escapes_and_repeated_keys_take_their_stored_form():
    lines = ['{"a":1,"a":2}', r'"\u00e9\/\u000a"', r'["\ud83d\ude00", "\ud800", "\udffe"]']
    assert compact_each(lines) == ['{"a":2}', r'"é/\n"', '["😀","\ufffd","\ufffd"]']


@pytest.mark.parametrize(
    "lines",
    [
        ["[NaN]"],
        ["-Infinity"],
        ["1 2"],
        ["1", ""],
        ["[1", "2],3,4"],
        ['"a', 'b",1,2'],
        ['1,"\\udffe",[2', "3]"],
    ],
    ids=str,
)
def test_it_declines(lines):
    assert compact_each(lines) is None


@pytest.mark.parametrize("piece", [100, 1000, 10_000])
def test_line_numbers_stay_right_through_it(piece):
    data = b"[1, 2]\n" * 450 + b"[1,\n2]\n" + b"[1, 2]\n" * 450 + b"oops\n"
    reader, seen = JsonReader(each=True), []
    with pytest.raises(InputError, match="line 903, column 1"):
        for payloads in reader.read(data[n : n + piece] for n in range(0, len(data), piece)):
            seen += ((reader.line(), payload) for payload in payloads)
    assert seen == [(line, "[1,2]") for line in range(1, 903) if line != 452]
