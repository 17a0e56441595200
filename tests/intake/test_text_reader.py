"""`publish --text` input."""

import codecs
import itertools
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import intake
from support.intake import cuts, given_out_before_waiting, pieces, split
from support.properties import examples

from tundish.intake import reader_for
from tundish.intake.text_reader import TextReader

MIB = 1 << 20


def read(chunks, each):
    payloads, error = intake.read(TextReader(each), chunks)
    assert error is None
    return [json.loads(payload) for payload in payloads]


@pytest.mark.parametrize(
    ("data", "whole", "lines"),
    [
        (b"", [], []),
        (b" \t\r\n\n", [], []),
        (b"a", ["a"], ["a"]),
        (b"a\n", ["a"], ["a"]),
        (b"a\r\nb\r\n", ["a\r\nb"], ["a", "b"]),
        (b"\n a \n \nb\n\n", ["\n a \n \nb\n"], [" a ", "b"]),
        (b"10%\r99%\rok\n", ["10%\r99%\rok"], ["10%\r99%\rok"]),
        (b"a\n10%\r99%\r", ["a\n10%\r99%\r"], ["a", "10%\r99%\r"]),
        (b"a\r\rb\r", ["a\n\nb"], ["a", "b"]),
        (b'"a"\\\0\x1b', ['"a"\\\0\x1b'], ['"a"\\\0\x1b']),
        ("a\u2028b\fc".encode(), ["a\u2028b\fc"], ["a\u2028b\fc"]),
        (b"caf\xe9\n\xf0\x9f", ["caf\ufffd\n\ufffd"], ["caf\ufffd", "\ufffd"]),
        (b"\xef\xbb", ["\ufffd"], ["\ufffd"]),
        ("é\n😀".encode("utf-8-sig"), ["é\n😀"], ["é", "😀"]),
        ("é\r\n😀\r\n".encode("utf-16"), ["é\r\n😀"], ["é", "😀"]),
        (codecs.BOM_UTF16_BE + "é\n😀".encode("utf-16-be"), ["é\n😀"], ["é", "😀"]),
    ],
)
def test_text_becomes_one_string_or_one_for_each_line(data, whole, lines):
    for chunks in ([data], pieces(data, 1)):
        assert read(chunks, each=False) == whole
        assert read(chunks, each=True) == lines


SCRAPS = [*map(str.encode, 'a "\\\r\n\n\té€😀'), b"\r\n", b"\xff", b"\xe2\x82", b"\x80"]


@examples(200)
@given(st.lists(st.sampled_from(SCRAPS), max_size=20).map(b"".join), cuts)
def test_any_split_gives_the_same_strings(data, cuts):
    text = data.decode(errors="replace")
    text = text if "\n" in text else text.replace("\r", "\n")
    whole, lines = re.sub(r"\r?\n\Z", "", text), re.split(r"\r?\n", text)
    assert read(split(data, cuts), each=False) == ([whole] if whole.strip() else [])
    assert read(split(data, cuts), each=True) == [line for line in lines if line.strip()]


@pytest.mark.parametrize("keep_going", [None, id])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_the_first_line_with_a_bad_byte_is_told_once(end, keep_going):
    told, data = [], end.join(["\ufffd".encode(), b"", b"caf\xe9", b"\xff"])
    payloads, _ = intake.read(
        reader_for(True, True, keep_going, False, told.append), pieces(data, 1)
    )
    assert (told, payloads) == ([3], ['"\ufffd"', '"caf\ufffd"', '"\ufffd"'])


@pytest.mark.parametrize("each", [False, True])
@pytest.mark.parametrize(("data", "kept"), [(b"", '""'), (b" \n\n", '""'), (b"a\n", '"a"')])
def test_input_with_no_text_can_be_kept_as_the_empty_string(each, data, kept):
    assert intake.read(TextReader(each, keeps_blank=True), [data]) == ([kept], None)


def test_a_log_with_no_lf_may_be_larger_than_one_payload():
    payloads, error = intake.read(TextReader(True), [b"x" * MIB + b"\r"] * 18)
    assert (len(payloads), error) == (18, None)


def test_a_line_is_given_out_as_soon_as_it_ends():
    chunks = [b"a\n", b"b", b"\r", b"\nc\nd"]
    assert given_out_before_waiting(TextReader(True), chunks) == [['"a"'], [], [], ['"b"', '"c"']]


def test_the_limit_of_16_mib_is_on_each_payload_and_not_on_the_stream():
    line = b"x" * (16 * MIB - 2)
    payloads, error = intake.read(TextReader(True), pieces(line + b"\n\n" + line + b"x\n", MIB))
    assert [len(payload) for payload in payloads] == [16 * MIB]
    assert error == "the value at line 3 is larger than the limit of 16 MiB"


@pytest.mark.parametrize("each", [False, True])
def test_an_endless_line_is_refused_without_reading_on(each):
    chunks = itertools.repeat(b"x" * MIB, 100)
    assert "limit of 16 MiB" in intake.read(TextReader(each), chunks)[1]
    assert len(list(chunks)) == 100 - 17
