"""`publish --each`, `--text`, `--jq`, `--key-from` and `--keep-going`."""

import json
import re

import pytest
from support.printed import listed
from support.user import Result, finish


def test_each_takes_values_in_any_layout(anyone):
    stream = '{"a":1}{"a":2}\n[\n  3\n]\r\n\n4 "five"null'
    assert anyone("publish", "q", "--each", "--key", "k", stdin=stream) == "1\n2\n3\n4\n5\n6\n"
    assert listed(anyone, "q", "payload") == [{"a": 1}, {"a": 2}, [3], 4, "five", None]
    assert listed(anyone, "q", "key") == ["k"] * 6


def test_nothing_in_is_nothing_out(user):
    assert user("publish", "q", "--each") == ""
    assert user("publish", "q", "--each", stdin=" \n") == ""
    assert user("publish", "q", "--text") == ""
    assert user("publish", "q", "--text", stdin=" \t\r\n\n") == ""
    assert user("publish", "q", "--text", "--each", stdin="\n \n") == ""
    assert user("publish", "q", "1", "--jq", "empty") == ""
    assert user("list") == ""


@pytest.mark.parametrize(
    ("flags", "given", "payloads"),
    [
        ([], b"one\n\ntwo\n\n", ["one\n\ntwo\n"]),
        ([], b"one\r\n", ["one"]),
        ([], b'  {"a": 1}', ['  {"a": 1}']),
        ([], b"caf\xe9 \0 \x1b[0m", ["caf\ufffd \0 \x1b[0m"]),
        (["--each"], b"one\r\n\n \t\n  two \nthree", ["one", "  two ", "three"]),
        (["--each"], "a\rb\x0cc\u2028d\n".encode(), ["a\rb\x0cc\u2028d"]),
        (["--each"], b"\xe2\x82\nok\n", ["\ufffd", "ok"]),
    ],
)
def test_text_becomes_a_string(user, flags, given, payloads):
    result = user.run("publish", "q", "--text", *flags, stdin=given)
    assert (result.code, "line 1 is not valid UTF-8" in result.err) == (0, "\ufffd" in payloads[0])
    assert listed(user, "q", "payload") == payloads


def test_the_flags_apply_in_order(anyone):
    flags = ["--each", "--text", "--jq", 'split(",")[] | {word: .}', "--key-from", ".word"]
    assert anyone("publish", "q", *flags, "--dedupe", "1h", stdin="a,b\nb,c\n") == "1\n2\n2\n3\n"
    assert listed(anyone, "q", "payload") == [{"word": "a"}, {"word": "b"}, {"word": "c"}]
    assert listed(anyone, "q", "key") == ["a", "b", "c"]


def test_jq_keeps_the_digits_of_large_integers(user):
    runs = '{"runs": [{"id": 9007199254740993}, {"id": 12345678901234567890}]}'
    user("publish", "q", runs, "--jq", ".runs[]", "--key-from", ".id")
    assert listed(user, "q", "payload") == [{"id": 9007199254740993}, {"id": 12345678901234567890}]
    assert listed(user, "q", "key") == ["9007199254740993", "12345678901234567890"]


def test_the_key_is_the_first_output_as_text(user):
    outputs = [["a", "b"], [""], [None, "b"], [], [7], [False], [{"é": [1]}]]
    user("publish", "q", "--each", "--key-from", ".[]", stdin="".join(map(json.dumps, outputs)))
    assert listed(user, "q", "key") == ["a", "", None, None, "7", "false", '{"é":[1]}']


def test_outputs_after_the_key_are_never_asked_for(user):
    user("publish", "q", "1", "--key-from", '"first", error("second")')
    assert listed(user, "q", "key") == ["first"]


@pytest.mark.parametrize(
    ("flags", "third"),
    [
        ([], b"{oops}"),
        ([], b'"\xff"'),
        (["--jq", ". + 0"], b'"text"'),
        (["--key-from", ". + 0"], b'"text"'),
        (["--key-from", "."], b'"\\u0000"'),
    ],
)
def test_a_stream_stops_at_the_first_bad_value_and_keeps_what_came_before(user, flags, third):
    done = user.run("publish", "q", "--each", *flags, stdin=b"1\n2\n" + third + b"\n4\n")
    assert (done.code, done.out) == (1, "1\n2\n")
    assert "line 3" in done.err and done.err.count("\n") == 1
    assert listed(user, "q", "payload") == [1, 2]


def test_a_stream_that_is_cut_short_says_so(anyone):
    done = anyone.run("publish", "q", "--each", stdin='1\n{"a":')
    assert (done.code, done.out) == (1, "1\n")
    assert "line 2" in done.err
    assert listed(anyone, "q", "payload") == [1]


def test_a_failed_expression_names_the_line_of_the_log(user):
    done = user.run("publish", "q", "--each", "--text", "--jq", "tonumber", stdin="1\n\n\nx\n")
    assert (done.code, done.out) == (1, "1\n")
    assert "line 4" in done.err


@pytest.mark.parametrize("flag", ["--jq", "--key-from"])
def test_an_expression_is_compiled_before_any_input_is_awaited(user, flag):
    publisher = user.start("publish", "q", "--each", flag, ".[")
    assert publisher.wait(timeout=60) == 1
    assert finish(publisher).err.startswith(f"tundish: {flag} does not compile")


@pytest.mark.parametrize("flags", [[], ["--text", "--jq", "fromjson"]], ids=["json", "text"])
def test_an_open_stream_commits_what_has_arrived_and_holds_no_lock(anyone, flags):
    publisher = anyone.start("publish", "q", "--each", *flags, bufsize=0)
    split = '"é"'.encode()
    publisher.stdin.write(b'"first"\n' + split[:2])
    assert publisher.stdout.readline() == b"1\n"
    assert anyone("publish", "q", '"other"') == "2\n"
    assert listed(anyone, "q", "payload") == ["first", "other"]
    assert finish(publisher, split[2:]) == Result(0, "3\n", "")
    assert listed(anyone, "q", "payload") == ["first", "other", "é"]


def test_a_whole_value_does_not_wait_for_a_line_end(user):
    publisher = user.start("publish", "q", "--each", bufsize=0)
    publisher.stdin.write(b'{"a": 1} 12')
    assert publisher.stdout.readline() == b"1\n"
    assert finish(publisher, "34").out == "2\n"
    assert listed(user, "q", "payload") == [{"a": 1}, 1234]


def test_a_long_stream_prints_its_ids_in_input_order(anyone):
    numbers = list(range(1, 5001))
    assert anyone.publish("q", *numbers) == numbers
    assert listed(anyone, "q", "payload") == numbers


def test_a_large_array_is_split_within_the_limits_of_one_input(user):
    runs = json.dumps(["x" * 500] * 10_000)
    assert user("publish", "q", "--jq", ".[]", stdin=runs).split()[-1] == "10000"


def test_local_time_has_its_zone(user):
    times = 'strflocaltime("%H %z %Z"), strftime("%H"), (todate | fromdate)'
    user("publish", "q", "3600", "--jq", times, env={"TZ": "JST-9"})
    assert listed(user, "q", "payload") == ["10 +0900 JST", "01", 3600]


def test_jq_s_outputs_take_their_stored_form(user):
    user("publish", "q", r'"\u007f\u0000\n/é"', "--jq", "., [nan]")
    user("publish", "q", r'"\u007f\u0000\n/é"', "--dedupe=1h")
    assert user("publish", "q", r'"\u007f\u0000\n/é"', "--dedupe=1h", "--jq", ".") == "3\n"
    assert listed(user, "q", "payload")[:2] == ["\x7f\0\n/é", [None]]


def test_a_failure_deep_in_a_long_stream_names_its_own_line(user):
    stream = "".join(f"[\n{n}]\n" for n in range(2000))
    done = user.run("publish", "q", "--each", "--jq", ".[0], 1 / (.[0] - 1500)", stdin=stream)
    assert (done.code, len(done.out.split())) == (1, 3000) and "line 3001:" in done.err


def lines_named(stderr):
    return [int(re.search(r"line (\d+)", line)[1]) for line in stderr.splitlines()]


def test_keep_going_names_each_fault_in_order_and_exits_1_at_the_end(anyone):
    stream = b'{"n":1}\n{"n":"a"}\noops\n{"n":2}\n"\xff"\n{"n":-1}\n{"n":3}\n'
    flags = ["--jq", ".n + 0 | ., . * 10", "--key-from", 'if . < 0 then error("low") else . end']
    done = anyone.run("publish", "q", "--each", "--keep-going", *flags, stdin=stream)
    assert (done.code, done.out.split(), lines_named(done.err)) == (1, list("123456"), [2, 3, 5, 6])
    assert listed(anyone, "q", "payload") == [1, 10, 2, 20, 3, 30]
    assert listed(anyone, "q", "key") == ["1", "10", "2", "20", "3", "30"]


def test_keep_going_passes_an_input_that_takes_jq_past_its_limit(user):
    flags = ["--each", "--keep-going", "--key-from", "if . == 40 then until(false; .) else . end"]
    done = user.run("publish", "q", *flags, stdin="".join(f"{n}\n" for n in range(1, 61)))
    assert (done.code, lines_named(done.err)) == (1, [40]) and "1 s of CPU" in done.err
    assert listed(user, "q", "key") == [str(n) for n in range(1, 61) if n != 40]


def test_keep_going_exits_0_when_all_is_well_and_needs_each(user):
    assert user("publish", "q", "--each", "--keep-going", stdin="1\n2") == "1\n2\n"
    assert user.fails(2, "publish", "q", "1", "--keep-going") == "--keep-going needs --each"
