"""The YAML subset, with PyYAML as the judge of what a document means."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.properties import examples

from tundish.config.yaml_subset import YamlError, parse


def read_with_pyyaml(text):
    """With the subset's two departures: keys are strings, and no value is an empty map."""
    loader = yaml.SafeLoader(text)

    def read(node):
        if isinstance(node, yaml.MappingNode):
            return {key.value: read(value) for key, value in node.value}
        if node is None or (node.value == "" and node.style is None):
            return {}
        return loader.construct_object(node, deep=True)

    return read(loader.get_single_node())


def assert_same(parsed, expected):
    # Unlike ==, repr tells 1 from True and from 1.0, and sees the order of keys.
    assert repr(parsed) == repr(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ("# nothing yet\n\n", {}),
        ("---\na: 1", {"a": 1}),
        ("# top\n--- # start\na: 1 # one\n   # stray\n", {"a": 1}),
        ("a: 1\r\nb:\r\n  c: 2\r\n", {"a": 1, "b": {"c": 2}}),
        ("  a: 1\n  b: 2\n", {"a": 1, "b": 2}),
        ("a:\n b:\n       c: 1\n d: 2\ne: 3", {"a": {"b": {"c": 1}, "d": 2}, "e": 3}),
        ("a  :   x y   \n   \n", {"a": "x y"}),
        ("a:\nb: {}\nc: { }", {"a": {}, "b": {}, "c": {}}),
        ("a: {b: 5, c: {d: 7d}, }", {"a": {"b": 5, "c": {"d": "7d"}}}),
        ('{"a":1,"b": {"c": "d"}}', {"a": 1, "b": {"c": "d"}}),
        ("a: -5\nb: +5\nc: 0\nd: '5'", {"a": -5, "b": 5, "c": 0, "d": "5"}),
        ("1: a\ntrue: b\nnull: c\n1.5: d", {"1": "a", "true": "b", "null": "c", "1.5": "d"}),
        ("'a: b': 'it''s # \\n'", {"a: b": "it's # \\n"}),
        ('"a\\tb": "\\u00e9\\x41\\U0001F600\\\\\\""', {"a\tb": 'éA😀\\"'}),
        ("café ☕: données/été.db", {"café ☕": "données/été.db"}),
        (":a: ?b", {":a": "?b"}),
        ("ci:main: a#b", {"ci:main": "a#b"}),
        ("a: ~/x.db\nb: ./x.db\nc: ../1.db", {"a": "~/x.db", "b": "./x.db", "c": "../1.db"}),
        ("a: C:\\data\\x.db", {"a": "C:\\data\\x.db"}),
        ("a: postgresql://u:p%40@[::1]:5/d?x=y&z", {"a": "postgresql://u:p%40@[::1]:5/d?x=y&z"}),
        ("a:\n  {b: 5}\nc: 2t", {"a": {"b": 5}, "c": "2t"}),
    ],
)
def test_what_people_write_is_accepted(text, expected):
    assert_same(parse(text), expected)
    assert_same(read_with_pyyaml(text), expected)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n\tb: 1", 2, "a tab cannot indent"),
        ("a:\n  \tb: 1", 2, "a tab cannot indent"),
        ("a:\n\u00a0\u00a0b: 1", 2, "U+00A0 cannot indent"),
        ("a:\t1", 1, "a tab"),
        ("a:\n  - b", 2, "lists"),
        ("a: [b]", 1, "lists"),
        ("a: &x 1", 1, "anchors"),
        ("a: *x", 1, "aliases"),
        ("a: !!str 1", 1, "tags"),
        ("a: |\n  b", 1, "block scalars"),
        ("a: >-\n  b", 1, "block scalars"),
        ("%YAML 1.2\n---", 1, "directives"),
        ("<<: {a: 1}", 1, "merge keys"),
        ("a: 1\n---\nb: 2", 2, "one document"),
        ("a: 1\n\n'a': 2", 3, 'the key "a" is repeated from line 1'),
        ("a: {b: 1, b: 2}", 1, 'the key "b" is repeated'),
        ("a:\n    b: 1\n  c: 2", 3, "the indent matches none"),
        ("a: 1\n  b: 2", 2, "the indent matches none"),
        ("# c\r\n\r\na:1", 3, 'a colon and a space after the key "a:1"'),
        ("a = 1", 1, "a colon and a space"),
        ("a: b: c", 1, "needs quotes"),
        ("a: @b", 1, "starts with @ needs quotes"),
        ("a: 'b\n  c'", 1, "a quote must close"),
        ("a: 'b' c", 1, 'unexpected "c"'),
        ("a: {b: 1\n}", 1, "must close on the line"),
        ("a: {b: 'c' d}", 1, "expected a comma"),
        ("{a: 1}\nb: 2", 2, "nothing may follow"),
        ('a: "C:\\Users"', 1, "single quotes keep a backslash"),
        ('a: "\\ud800"', 1, "is not an escape"),
        ("a: b\x1b", 1, "U+001B is not allowed"),
        ("a: b\u2028c: d", 1, "U+2028 is not allowed"),
        pytest.param("a: " + "{a: " * 5000, 1, "nested more than 32 deep", id="deep"),
        pytest.param("a: " + "9" * 5000, 1, "too large", id="long number"),
        pytest.param("k" * 1025 + ": 1", 1, "limited to 1024 characters", id="long key"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(text, line, cause):
    with pytest.raises(YamlError) as caught:
        parse(text)
    assert caught.value.line == line
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    "value",
    ["yes", "Off", "nULL", "1.5", "1e3", "010", "0x1F", "1_000", "1:30", "2024-01-02", ".inf"],
)
def test_a_value_that_yaml_reads_as_another_type_is_refused_and_not_guessed(value):
    with pytest.raises(YamlError, match="neither text nor a plain whole number"):
        parse(f"a: {value}")
    assert parse(f"a: '{value}'") == {"a": value}


WORDS = ["a", "b", "7d", "é", "no", "Null", "0", "1", "09", "0x", "e", "T", "Z", "2001-01-01"]
MARKS = [*" :#-+._,?'\"\\{}[]&*!|>%@`~=<\t\r\xa0\x85", ": ", " #", "''", "---", "...", "\\n"]
scraps = st.lists(st.sampled_from(WORDS * 3 + MARKS), min_size=1, max_size=4).map("".join)
scalars = st.builds(str.format, st.sampled_from(["{}", "{}", "{}", "'{}'", '"{}"']), scraps)
keys = st.one_of(st.sampled_from("abcdefgh"), scalars)
colons = st.sampled_from([": ", ": ", ": ", ":", " : "])


def flow_maps(values):
    pairs = st.lists(st.tuples(keys, colons, values).map("".join), max_size=2)
    return pairs.map(lambda pairs: "{" + ", ".join(pairs) + "}")


values = st.one_of(st.just(""), scalars, flow_maps(scalars | flow_maps(scalars)))
lines = st.tuples(st.sampled_from(["", "", " ", "  "]), keys, colons, values).map("".join)


@examples(400)
@given(st.lists(st.one_of(lines, lines, values), min_size=1, max_size=4))
def test_whatever_is_accepted_reads_as_in_pyyaml(lines):
    for text in {"\n".join(lines), *lines}:
        try:
            parsed = parse(text)
        except YamlError as error:
            assert 1 <= error.line <= text.count("\n") + text.count("\r") + 1
        else:
            assert_same(parsed, read_with_pyyaml(text))


labels = st.text("abz /-:#'\"é😀{,", min_size=1, max_size=8)
documents = st.recursive(
    st.dictionaries(labels, labels | st.integers(), max_size=3),
    lambda maps: st.dictionaries(labels, maps, max_size=3),
    max_leaves=4,
)


@given(documents, st.integers(2, 8), st.sampled_from([False, None, True]), st.booleans())
def test_what_pyyaml_writes_is_accepted(document, indent, flow, allow_unicode):
    style = {"indent": indent, "default_flow_style": flow, "allow_unicode": allow_unicode}
    text = yaml.safe_dump(document, sort_keys=False, width=10**6, **style)
    assert_same(parse(text), document)
