"""Making other people's text safe to print."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tundish import TundishError, text
from tundish.text import encoding


@pytest.mark.parametrize(
    ("raw", "escaped"),
    [
        ("plain é 😀 \\n", "plain é 😀 \\n"),
        ("a\u00a0b\u200dc", "a\u00a0b\u200dc"),
        ("\b\t\n\f\r", "\\b\\t\\n\\f\\r"),
        ("\0\x1b\x7f\x85\x9f", "\\u0000\\u001b\\u007f\\u0085\\u009f"),
        ("\u2028\u2029", "\\u2028\\u2029"),
    ],
)
def test_control_characters_become_json_escapes(raw, escaped):
    assert text.escape_controls(raw) == escaped


@given(st.text())
def test_escaped_json_is_one_line_with_the_same_value(value):
    escaped = text.escape_controls(json.dumps(value, ensure_ascii=False))
    assert (escaped.splitlines(), json.loads(escaped)) == ([escaped], value)


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("", '""'),
        ('say "\\"', '"say \\"\\\\\\""'),
        ("x" * 80, '"' + "x" * 80 + '"'),
        ("x" * 81, '"' + "x" * 79 + '…"'),
        ("postgresql://app:" + "s" * 90 + "@db/x", '"postgresql://app:***@db/x"'),
    ],
)
def test_a_value_in_a_message_is_quoted_and_short(raw, shown):
    assert text.quoted(raw) == shown


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("postgresql://app:secret@db:5432/x", "postgresql://app:***@db:5432/x"),
        ("postgresql://:secret@db/x", "postgresql://:***@db/x"),
        ("postgresql://app:se@c/r:e t@db/x", "postgresql://app:***@db/x"),
        ("postgresql://db/x?password=secret&a=b", "postgresql://db/x?password=***&a=b"),
        ("host=db password=secret user=app", "host=db password=*** user=app"),
        ("postgres://a:1@x/y to postgres://b:2@z", "postgres://a:***@x/y to postgres://b:***@z"),
        ("postgresql://app@db:5432/x", "postgresql://app@db:5432/x"),
        ("postgresql://db:5432/x", "postgresql://db:5432/x"),
    ],
)
def test_passwords_are_hidden(raw, shown):
    assert text.hide_passwords(raw) == shown


def test_every_error_is_one_line_without_a_password():
    error = TundishError("cannot reach postgresql://app:secret@db/x:\nrefused")
    assert str(error) == "cannot reach postgresql://app:***@db/x:\\nrefused"


@pytest.mark.parametrize(("word", "advice"), [("pul", "; did you mean pull?"), ("xyz", "")])
def test_only_a_near_spelling_is_suggested(word, advice):
    assert text.suggestion(word, ["publish", "pull", "purge"]) == advice


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("words", ["", "1", "é😀\r\n"])
def test_a_byte_order_mark_tells_the_encoding(codec, words):
    assert encoding.decode(f"\ufeff{words}".encode(codec)) == words


@pytest.mark.parametrize("words", ["", ".\0./a\0", "\0a\0b", "\0\0\0a", "\ufffd"])
def test_without_a_mark_it_is_utf_8_whatever_it_looks_like(words):
    assert encoding.decode(words.encode()) == words
