"""What a person cannot see is spelt out, unless an emoji or a script needs it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tundish.text.invisible import escape_invisible


def tags(letters):
    return "".join(chr(0xE0000 + ord(letter)) for letter in letters)


@pytest.mark.parametrize(
    "text",
    [
        "é 中文 e\u0301 a\u00a0b",
        "👩\u200d👩\u200d👧 👩🏽\u200d💻 🏳\ufe0f\u200d🌈 ❤\ufe0f\u200d🔥 🙂\u200d↔\ufe0f",
        "1\ufe0f\u20e3 #\ufe0f\u20e3 ⚠\ufe0f ©\ufe0f ☺\ufe0e",
        "".join("🏴" + tags(f"gb{region}\x7f") for region in ("eng", "sct", "wls")),
        "\u0645\u06cc\u200c\u0631\u0648\u0645 PDF\u200c\u0647\u0627 \u05d0\u200f.",
        "क्\u200dष ന്\u200d ไทย\u200bไทย ᠭ\u180b",
        "葛\U000e0100",
    ],
)
def test_emoji_and_scripts_stay(text):
    assert escape_invisible(text) == text


@pytest.mark.parametrize(
    ("before", "hidden", "after"),
    [
        ("ok", tags("rm"), ""),
        ("🏴", tags("obey\x7f"), ""),
        ("🏴" + tags("gbeng\x7f"), tags("obey\x7f"), ""),
        ("\u05d0", "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069", "\u05d0"),
        *(("a", hidden, "b") for hidden in "\xad\u200b\u200c\u200d\u200f\u2060\u3164\ufe0f\ufeff"),
        ("", "\u200d", "😀"),
        ("中", "\u200d", "文"),
        ("1", "\ufe0f", ""),
        ("😀\ufe0f", "\ufe0f\ufe01\U000e0142", ""),
        ("ک\u200c", "\u200d\u200c\u200b", " "),
    ],
)
def test_the_rest_print_as_escapes(before, hidden, after):
    assert escape_invisible(before + hidden + after) == before + json.dumps(hidden)[1:-1] + after


@given(st.text(st.one_of(st.characters(categories=["Cf", "Cc", "Mn", "So"]), st.just("\\"))))
def test_json_keeps_its_value(value):
    assert json.loads(escape_invisible(json.dumps(value, ensure_ascii=False))) == value
