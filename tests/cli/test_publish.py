"""Publishing one item, and what becomes of its JSON."""

import pytest
from support.printed import batch, listed


def test_an_item_comes_from_an_argument_or_stdin_and_gets_the_next_id(anyone):
    anyone.set_time(1000)
    assert anyone("publish", "slack", '{"a": 1}', stdin="ignored") == "1\n"
    assert anyone("publish", "ci", "-2.5") == "2\n"
    assert anyone("publish", "slack", "--key", "k", stdin="\n [1,\n 2]\n") == "3\n"
    assert anyone("publish", "slack", "--key", "k", "null") == "4\n"
    assert anyone("list", "slack") == (
        '{"id":1,"queue":"slack","key":null,"payload":{"a":1},"created_at":1000}\n'
        '{"id":3,"queue":"slack","key":"k","payload":[1,2],"created_at":1000}\n'
        '{"id":4,"queue":"slack","key":"k","payload":null,"created_at":1000}\n'
    )
    assert listed(anyone, "ci", "payload") == [-2.5]


def test_ids_are_not_reused_once_a_queue_is_emptied(anyone):
    anyone.publish("q", "a", "b")
    anyone("purge", "q")
    assert anyone("publish", "q", "1") == "3\n"


def test_a_payload_is_made_compact_and_otherwise_kept(anyone):
    numbers = "[1.0,1e3,1700000000.000100,12345678901234567890,-0,1E+400]"
    stored = {
        '{ "z" : 1,\t"a" : [ ] }': '{"z":1,"a":[]}',
        numbers: numbers,
        '"caf\\u00e9 \\ud83d\\ude42 日本"': '"café 🙂 日本"',
        '{"a": 1, "a": 3}': '{"a":3}',
        '"\\ud800 \\udc00"': '"\ufffd \ufffd"',
        '"\\u0000\\n\\"\\\\"': '"\\u0000\\n\\"\\\\"',
    }
    anyone("subscribe", "inbox", "--as", "w1", "--queue", "q")
    for given in stored:
        anyone("publish", "q", given)
    lines = [f"[q#{n}] {payload}" for n, payload in enumerate(stored.values(), 1)]
    assert anyone("pull", "inbox", "--as", "w1") == batch("inbox", "w1", *lines)


def test_a_dash_is_stdin(user):
    assert user("publish", "q", "-", stdin='{"a": 1}') == "1\n"
    assert user("publish", "q", "-", "--each", stdin="1 2") == "2\n3\n"
    assert user("publish", "q", "--text", "-", stdin="read") == "4\n"
    assert listed(user, "q", "payload") == [{"a": 1}, 1, 2, "read"]


@pytest.mark.parametrize(
    "words",
    [["--text", ""], ["--each", " \n"], ["--text", "--key=", ""], ["--text", "--key-from=.", " "]],
)
def test_a_blank_argument_with_no_key_is_a_mistake(user, words):
    assert user.fails(2, "publish", "q", *words) == "the text is blank, so nothing was published"
    assert user("list") == ""


def test_under_a_key_blank_text_is_the_empty_string(user):
    for words in ([" "], [], ["--each"], ["--jq=."]):
        user("publish", "q", "--key=lint", "--text", *words, stdin="\n")
    assert user("publish", "q", "--text", stdin="\n") == ""
    assert listed(user, "q", "payload") == [""] * 4


def test_text_that_is_not_utf_8_is_published_with_one_warning(user):
    done = user.run("publish", "q", "--text", "--each", stdin=b"ok\ncaf\xe9\n\xff\n")
    assert (done.code, done.out, done.err.count("\n")) == (0, "1\n2\n3\n", 1)
    assert "line 2 is not valid UTF-8" in done.err


@pytest.mark.parametrize(
    ("given", "place", "cause"),
    [
        (b"", "", "empty"),
        (b" \n", "", "empty"),
        (b"NaN", "line 1", "NaN"),
        (b"[-Infinity]", "line 1", "Infinity"),
        (b'{"a":\n 1,}', "line 2, column", "trailing comma"),
        (b"```json\n1\n```", "line 1", "Markdown fence"),
        (b"[1, // one\n2]", "line 1, column 5", "comments"),
        (b'{"a": 1', "line 1", "ends too soon"),
        (b"1\n\n2", "line 3, column 1", "--each"),
        (b'\n"caf\xe9"', "line 2, column 5", "not valid UTF-8"),
        (b"1\0junk", "line 1", "invalid JSON"),
        (b"01", "line 1", "invalid JSON"),
        (b'"a\tb"', "line 1", "invalid JSON"),
        pytest.param(b"[" * 257 + b"]" * 257, "", "256", id="too deep"),
    ],
)
def test_bad_input_exits_1_with_its_cause_and_place(user, given, place, cause):
    message = user.fails(1, "publish", "q", stdin=given)
    assert place in message and cause in message
    assert user("list") == ""


def test_a_queue_or_key_may_hold_any_text(anyone):
    labels = ["a b", "Q", "q", "q ", "%", "_", "'; --", '"\\', "$1 ? %s", "../x", "🙂", "a\nb"]
    for label in labels:
        anyone("publish", label, "1", "--key", label)
    printed = [label.replace("\n", "\\n") for label in sorted(labels)]
    assert anyone("list") == "".join(f"{label}\t1\n" for label in printed)
    for label in ("%", "q", '"\\', "a\nb"):
        assert listed(anyone, label, "key") == [label]


@pytest.mark.parametrize(
    ("given", "flags", "counts"),
    [
        ("1", ["--dedupe=1d"], True),
        ("2", [], True),
        ("2", ["--each", "--jq=empty"], True),
        ("2", ["--jq=error"], True),
        ("", ["--each"], False),
        ("\n", ["--text", "--jq=."], False),
        ("oops", ["--each", "--keep-going"], False),
    ],
)
def test_a_run_renews_its_promise_if_it_read_a_value(anyone, given, flags, counts):
    anyone.set_time(1000)
    anyone("publish", "polled", "1", "--dedupe=1d", "--expect-every=10m")
    anyone.set_time(1500)
    anyone.run("publish", "polled", *flags, "--expect-every=10m", stdin=given)
    anyone.set_time(2000)
    doctor = anyone.run("doctor")
    assert (doctor.code, "polled" in doctor.out + doctor.err) == (int(not counts), not counts)
