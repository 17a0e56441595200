"""JSON input, with the `json` module as the judge."""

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

from tundish.intake.json_reader import JsonReader
from tundish.text import jsontext

MIB = 1 << 20
ENCODINGS = [("utf-8", b""), ("utf-8", codecs.BOM_UTF8)]
ENCODINGS += [("utf-16-le", codecs.BOM_UTF16_LE), ("utf-16-be", codecs.BOM_UTF16_BE)]


def read(chunks, each=True):
    return intake.read(JsonReader(each), chunks)


def outcome(chunks, each=True):
    """The payloads and the error's lines. Its cause may draw on what has arrived since."""
    payloads, error = read(chunks, each)
    return payloads, error and re.findall(r"line \d+", error)


def every_split(data):
    return [pieces(data, 1), *([data[:n], data[n:]] for n in range(len(data) + 1))]


@pytest.mark.parametrize(
    ("text", "payload"),
    [
        (' {\r\n\t"b" : [ 1 , true ] , "a" : null }\n', '{"b":[1,true],"a":null}'),
        ("[1.0, 1e3, 1E+3, -0, 1700000000.000100]", "[1.0,1e3,1E+3,-0,1700000000.000100]"),
        ("12345678901234567890", "12345678901234567890"),
        ("-1.5e-999", "-1.5e-999"),
        ("1e999", "1e999"),
        ('{"a": 1, "b": 2, "a": 3}', '{"a":3,"b":2}'),
        ('"é😀 \\u00e9\\ud83d\\uDE00 \\/"', '"é😀 é😀 /"'),
        ('"\\u0000\\u000a\\"\\\\"', '"\\u0000\\n\\"\\\\"'),
        ('["\\ud800", "\\udfff", "\\ud8001\\udfff"]', '["\ufffd","\ufffd","\ufffd1\ufffd"]'),
        ('"\\ud83d\\ud83d\\ude00\\ude00"', '"\ufffd😀\ufffd"'),
        ('{"\\uD800": "\\\\ud800"}', '{"\ufffd":"\\\\ud800"}'),
        ('"\\ud83d\\\\\\ude00"', '"\ufffd\\\\\ufffd"'),
        ('"NaN \ufeff"', '"NaN \ufeff"'),
    ],
)
def test_a_payload_is_compact_and_keeps_its_spelling(text, payload):
    for encoding, mark in ENCODINGS:
        for chunks in every_split(mark + text.encode(encoding)):
            assert read(chunks, each=False) == ([payload], None)


@pytest.mark.parametrize(
    ("data", "payloads"),
    [
        (b"", []),
        (b"\xef\xbb\xbf \r\n", []),
        (b"1 23\n-4.5e6\r\ntrue", ["1", "23", "-4.5e6", "true"]),
        (b'1.0\r\n{"a": 1, "a": 2}\r\n","\r\n', ["1.0", '{"a":2}', '","']),
        (b'[1,\n2]\n3 4\n"\\ud801"\n', ["[1,2]", "3", "4", '"\ufffd"']),
        (b'{}[]"a""b"1[2]null{}', ["{}", "[]", '"a"', '"b"', "1", "[2]", "null", "{}"]),
        (b'[\n  "]"\n]\n\n{\n  "}": "\\""\n}', ['["]"]', '{"}":"\\""}']),
    ],
)
def test_a_stream_may_have_any_layout(data, payloads):
    for chunks in every_split(data):
        assert read(chunks) == (payloads, None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the input is empty"),
        (b" \n", "the input is empty"),
        (b"1\n 2", "line 2, column 2: a second value begins; use --each"),
        (b"{} x", "line 1, column 4: unexpected text after the value"),
        (b"NaN", "line 1, column 1: JSON does not allow NaN"),
        (b'{"NaN \\"": 1,\n "b": NaN}', "line 2, column 7: JSON does not allow NaN"),
        (b"-Infinity", "line 1, column 1: JSON does not allow -Infinity"),
        (b"{'a': 1}", "line 1, column 2: expecting property name enclosed in double quotes"),
        (b'{"a": 1', "line 1, column 8: the input ends too soon"),
        (b'\n"abc', "line 2, column 1: unterminated string"),
        (b'"a\nb"', "line 1, column 3: invalid control character"),
        (b"// note\n1", "line 1, column 1: JSON does not allow comments"),
        (b"[\xc2\xa01]", "line 1, column 2: expecting value, found U+00A0"),
        (b'"\n\0', "line 1, column 2: "),
        (b"01", "line 1, column 2: unexpected text"),
        (b"1.", "line 1, column 2: unexpected text"),
        (b"1\0junk", "line 1, column 2: a NUL byte"),
        ("[1]".encode("utf-16-le"), "UTF-16 without a byte order mark"),
        (b'\n"caf\xe9"', "line 2, column 5: the byte 0xe9 is not valid UTF-8"),
        (b'"\xed\xa0\x80"', "line 1, column 2: the byte 0xed is not valid UTF-8"),
        (b'"\xf0\x9f', "line 1, column 2: the byte 0xf0 is not valid UTF-8"),
        (b"\xff\xfe1\x002", "line 1, column 2: the byte 0x32 is not valid UTF-16"),
    ],
)
def test_bad_input_gives_no_payload_and_names_the_place_and_cause(data, cause):
    for chunks in every_split(data):
        payloads, error = read(chunks, each=False)
        assert payloads == []
        assert cause in error


@pytest.mark.parametrize("bad", [b"oops", b"[1,]", b"[NaN]", b'"\xff"', b"truefalse", b"1,", b"{"])
def test_a_stream_gives_out_everything_before_its_first_fault(bad):
    for chunks in every_split(b"1\n[\n2]\n" + bad):
        payloads, error = read(chunks)
        assert payloads == ["1", "[2]"]
        assert " at line 4, " in error


@pytest.mark.parametrize("data", [b"[1\n2]\n", b"[1\n2],3,4\n", b'"a\nb"\n', b"1],[2\n3\n"])
def test_lines_that_are_json_only_when_joined_by_commas_are_refused(data):
    payloads, error = read([data + b"0\n" * 20])
    assert (payloads, error.startswith("invalid JSON")) == ([], True)


def test_the_reader_knows_the_line_on_which_each_payload_began():
    for chunks in every_split(b"1\n" * 20 + b"[\n]\n\n4 5\n"):
        reader = JsonReader(each=True)
        lines = [reader.line() for arrival in reader.read(chunks) for _ in arrival]
        assert lines == [*range(1, 22), 24, 24]


def test_a_fault_inside_a_value_also_names_the_line_where_that_starts():
    _, error = read([b'1\n{"a": 1\n{"a": 2}\n'])
    assert re.fullmatch(r".* line 3, column 1: .*, in the value that starts on line 2", error)


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text('a"\\/[]{}\n\0 é€😀u1', max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@examples(150)
@given(st.lists(values, max_size=3), st.sampled_from(ENCODINGS), st.booleans(), st.booleans(), cuts)
def test_any_split_of_good_input_gives_what_json_gives(stream, form, ascii, pretty, cuts):
    text = "\n".join(json.dumps(v, ensure_ascii=ascii, indent=pretty or None) for v in stream)
    data = form[1] + text.encode(form[0])
    expected = [json.dumps(v, ensure_ascii=False, separators=(",", ":")) for v in stream]
    assert read(split(data, cuts)) == read(pieces(data, 1)) == (expected, None)


TOKENS = [*'[]{}"",: \n\n\\-+.eE01a\0é', "true", "nul", "NaN", "Infinity", '"a"', '"a":', "[1,"]
TOKENS += ["\\u", "\\ud83d", "\\ude00", "\\u00e9", "\\\\", '\\"', "\ufeff"]
soups = st.lists(st.sampled_from([*map(str.encode, TOKENS), b"\xff", b"\xc3"]), max_size=10)


@st.composite
def damaged(draw):
    data = json.dumps(draw(values), indent=draw(st.sampled_from([None, 0]))).encode()
    at = draw(st.integers(0, len(data)))
    return data[:at] + b"".join(draw(soups)[:2]) + data[at + draw(st.integers(0, 2)) :]


any_input = soups.map(b"".join) | damaged()


@examples(300)
@given(any_input, st.booleans(), cuts)
def test_any_split_of_any_input_gives_the_same_payloads_and_error_line(data, each, cuts):
    whole = outcome([data], each)
    assert outcome(split(data, cuts), each) == outcome(pieces(data, 1), each) == whole


one_line = st.builds(json.dumps, values, ensure_ascii=st.booleans()).map(str.encode)
odd_line = st.sampled_from([b'{"a": 1, "a" :2}\r', b'[1.0 , "\\/ :"]', b'"\\\\" ', b"NaN", b""])


@examples(150)
@given(st.lists(one_line | odd_line | any_input, min_size=1, max_size=3))
def test_many_lines_at_once_read_as_they_do_one_by_one(lines):
    chunks = [line + b"\n" for line in [b"0"] * 20 + lines]
    assert outcome([b"".join(chunks)]) == outcome(chunks)


@examples(300)
@given(any_input)
def test_one_value_is_accepted_exactly_when_json_accepts_it(data):
    payloads, error = read([data], each=False)
    try:
        text = data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8-sig")
        value = json.loads(text, parse_constant=int)  # which refuses NaN and Infinity
    except ValueError:
        assert (payloads, bool(error)) == ([], True)
    else:
        mended = re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
        assert ([json.loads(payload) for payload in payloads], error) == (
            [json.loads(mended)],
            None,
        )


def test_a_value_is_given_out_as_soon_as_it_is_complete():
    chunks = [b"[]", b'{"a"', b':1}"b', b'" 1', b"2", b"\ntrue\n"]
    expected = [["[]"], [], ['{"a":1}'], ['"b"'], [], ["12", "true"]]
    assert given_out_before_waiting(JsonReader(True), chunks) == expected


@given(values, st.integers(1, 7), st.sampled_from(["[{},{}]", '{{"a":{},"b":{}}}']))
def test_the_end_of_a_large_value_is_seen_at_once_whatever_its_strings_hold(value, size, form):
    payload = form.format(f'"{"x" * 5000}"', json.dumps(value, ensure_ascii=False, separators=",:"))
    data = payload.encode()
    chunks = [data[:4500], data[4500:4990], *pieces(data[4990:], size)]
    assert given_out_before_waiting(JsonReader(True), chunks)[-1] == [payload]


LARGE = {
    "string": b'"' + b"x" * 200_000 + b'"',
    "escapes": b'"' + b'\\"]\\\\' * 40_000 + b'"',
    "number": b"1." + b"0" * 200_000,
    "objects": b"[" + b'{"a": ["]}"]},\n' * 14_000 + b"1]",
    "spaces": b"[" + b" " * 200_000 + b"]",
    "stream": b'{"a": 1} ' * 20_000,
}


@pytest.mark.parametrize("shape", LARGE)
def test_the_characters_parsed_grow_in_step_with_the_input(shape, monkeypatch):
    parsed, scan = [], jsontext._scan

    def counting_scan(text, start):
        parsed.append(len(text) - start)
        value, end = scan(text, start)
        parsed[-1] = end - start
        return value, end

    monkeypatch.setattr(jsontext, "_scan", counting_scan)
    assert read(pieces(LARGE[shape], 251))[1] is None
    assert len(LARGE[shape]) / 2 < sum(parsed) < 10 * len(LARGE[shape])


def test_a_fault_that_hides_the_end_of_a_value_is_found_without_reading_on():
    lines = iter([b"[" + b"1," * 5000 + b"\n", *[b'{"a": 1}\n'] * 100_000])
    assert "line 3, column 1" in read(lines)[1]
    assert len(list(lines)) > 98_000


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
@pytest.mark.parametrize("depth", [256, 257, 100_000])
def test_nesting_is_limited_to_256(opening, closing, depth):
    text = opening * depth + "1" + closing * depth
    refusal = [], "the value at line 2 is nested deeper than the limit of 256"
    assert read(pieces(f"\n{text}".encode(), 999)) == (([text], None) if depth == 256 else refusal)


@pytest.mark.parametrize("size", [MIB, 32 * MIB])
def test_a_value_is_limited_to_16_mib_of_bytes(size):
    text = '"' + "é" * (8 * MIB - 1) + '"'
    payloads, error = read(pieces(f'{text}\n"a{text[1:]}'.encode(), size))
    assert [len(payload.encode()) for payload in payloads] == [16 * MIB]
    assert error == "the value at line 2 is larger than the limit of 16 MiB"


def test_an_endless_value_is_refused_without_reading_on():
    chunks = itertools.repeat(b"x" * MIB, 100)
    assert "limit of 16 MiB" in read(itertools.chain([b'"'], chunks))[1]
    assert len(list(chunks)) == 100 - 16
