"""Which shapes are masked, and which are left."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.credentials import GITHUB, LABELLED, SECRETS, TOKENS, body, key, leaks
from support.properties import examples

from tundish.text.secrets import mask, read_masked

BEGIN = key().partition("\n")[0]
CASES = [
    *(("use {} now", token) for token in TOKENS),
    *LABELLED,
    *(
        (before + "{}", "sk-" + body(48))
        for before in ("a\n", "\x1b[32m", "\x01", "a%3D", "A_KEY=")
    ),
    ("{}\nerror: bad key", key().rpartition("\n7Z7Z7Z==")[0]),
    ("{}", key()[:105]),
]


@pytest.mark.parametrize(("around", "secret"), CASES, ids=range(len(CASES)))
def test_a_secret_is_masked_in_text_and_in_json(around, secret):
    text, masked = around.format(secret), around.format("[secret]")
    assert mask(text) == mask(masked) == masked
    assert json.loads(mask(json.dumps({"log": text}))) == {"log": masked}


@pytest.mark.parametrize(
    "text",
    [
        "commit " + "3f" * 20 + " and sha256:" + "ab" * 32 + " and " + body(200),
        "a risk-" + body(40) + " sk-learn, npm_config_cache, ghp_xxx and pypi-publish",
        "https://example.com:8443/@scope/a ssh://git@host:22/a http://a/b:c@d http://h:80?a=b@c",
        "git+ssh://git@github.com:acme/w.git@v1 docker://alpine:3@sha256:ab http://h:$PORT/@vite",
        "Authorization: Bearer $TOKEN",
        "Authorization: Bearer ***",
        "authorization: required. Authorization failed; authorization: 403 Forbidden",
        '{"authorization":null,"x authorization":123456,"a":"Authorization: ","b":1}',
        f"expected {BEGIN}\nerror: no such line",
        key("PUBLIC KEY"),
        key("CERTIFICATE"),
    ],
)
def test_what_is_no_secret_stays(text):
    assert mask(text) == text


def test_a_key_in_several_strings_is_masked_in_each():
    lines = key().split("\n")
    masked = json.loads(mask(json.dumps([{"n": 1}, *lines, "after"])))
    assert masked == [{"n": 1}, *["[secret]"] * len(lines), "after"]


SCRAPS = [*"\n\\\"': =@/,", "pm_" + body(36), "Authorization", "Digest a=", "Bearer ", "a://b:"]
scraps = st.lists(st.sampled_from([*SCRAPS, BEGIN, key(), body(70), GITHUB]), max_size=8).map(
    "".join
)


@examples(300)
@given(st.dictionaries(scraps, st.one_of(scraps, st.integers(), st.lists(scraps, max_size=2))))
def test_masked_json_is_still_json(value):
    assert isinstance(json.loads(mask(json.dumps(value, separators=(",", ":")))), dict)


@examples(200)
@given(
    st.lists(st.sampled_from([*SECRETS, key(lines=200), "word " * 200]), max_size=12).map(" ".join),
    st.integers(0, 4000),
)
def test_reading_only_the_start_gives_the_start_of_the_masked_whole(text, length):
    whole, start = mask(text), read_masked(lambda count: text[:count], length)
    assert whole.startswith(start) and len(start) >= min(length, len(whole))
    assert not leaks(whole)
