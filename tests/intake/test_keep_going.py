"""Where reading goes on after a bad value, however the input is cut into pieces."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.intake import cuts, given_out_before_waiting, pieces, split

from tundish.intake import reader_for

MIB = 1 << 20
BAD_LINES = [b"oops", b'{"a":', b'"open', b"[1,", b"NaN", b'"\xff"', b"{", b"1x 2", b"[" * 300]


def read(chunks, text=False):
    """Each payload with its line, and the faults."""
    faults = []
    reader = reader_for(each=True, text=text, keep_going=faults.append)
    payloads = [(reader.line(), payload) for some in reader.read(chunks) for payload in some]
    return payloads, list(map(str, faults))


@given(st.lists(st.sampled_from([b'{"ok":1}', b"", *BAD_LINES]), max_size=8), cuts)
def test_a_bad_line_costs_no_other(lines, cuts):
    payloads, faults = read(split(b"\n".join(lines), cuts))
    assert payloads == [(n, '{"ok":1}') for n, line in enumerate(lines, 1) if line == b'{"ok":1}']
    named = [int(re.findall(r"line (\d+)", fault)[-1]) for fault in faults]
    assert named == [n for n, line in enumerate(lines, 1) if line in BAD_LINES]


@pytest.mark.parametrize(
    ("data", "payloads"),
    [
        (b"1 oops 2\n3", [(1, "1"), (2, "3")]),
        (b'{\n  "a": [\n    1\n  ],\n  "b": oops,\n  "c": 2\n}\n[\n  3\n]', [(8, "[3]")]),
        (b'  {"a":\n  1\n  2\n', [(2, "1"), (3, "2")]),
        (b"oops\n  1\n", [(2, "1")]),
        (b"1\roops\r2\r", [(1, "1"), (3, "2")]),
    ],
)
def test_only_what_belongs_to_the_bad_value_goes_with_it(data, payloads):
    found, faults = read([data])
    assert (found, len(faults)) == (payloads, 1)


@pytest.mark.parametrize("text", [False, True])
def test_a_line_past_the_limit_is_passed_over(text):
    payloads, (fault,) = read(pieces(b'1\n"' + b"x" * 17 * MIB + b'"\n3\n', MIB), text)
    assert [line for line, _ in payloads] == [1, 3]
    assert fault == "the value at line 2 is larger than the limit of 16 MiB"


def test_a_value_is_given_out_as_soon_as_it_is_whole():
    reader = reader_for(each=True, text=False, keep_going=id)
    chunks = [b"oops\n[1]", b"\n[2", b"]"]
    assert given_out_before_waiting(reader, chunks) == [["[1]"], [], ["[2]"]]
