"""Names, labels, numbers and durations."""

import pytest

from tundish import UsageError
from tundish.config import values


def refusal(check, *args):
    with pytest.raises(UsageError) as caught:
        check(*args)
    return str(caught.value)


@pytest.mark.parametrize("name", ["a", "AZaz09._:-", "x" * 64])
def test_good_names(name):
    assert values.check_name("subscriber", name) == name


@pytest.mark.parametrize("name", ["", "in box", "a/b", "aéa", "٣", "x" * 65, " a", 7])
def test_bad_names(name):
    assert refusal(values.check_name, "subscription", name) == (
        f'a subscription name is 1 to 64 of A-Z a-z 0-9 . _ : -, not "{name}"'
    )


def test_a_name_cannot_end_in_a_newline():
    assert refusal(values.check_name, "subscriber", "w1\n").endswith('not "w1\\n"')


@pytest.mark.parametrize("check", [values.check_queue, values.check_key])
@pytest.mark.parametrize("label", [" ", "a b/c#1]", "line\nbreak", "é" * 512], ids=len)
def test_a_queue_or_key_holds_any_text(check, label):
    assert check(label) == label


@pytest.mark.parametrize(
    ("check", "label", "message"),
    [
        (values.check_queue, "", "a queue name cannot be empty"),
        (values.check_queue, "a\0", "a queue name cannot contain NUL"),
        (values.check_queue, None, "a queue name must be a string, not NoneType"),
        (values.check_key, "caf\udce9", "a key must be valid UTF-8"),
        (
            values.check_key,
            "é" * 512 + "a",
            "a key is limited to 1024 bytes, and this one has 1025 bytes",
        ),
    ],
    ids=["empty", "NUL", "None", "Latin-1", "long"],
)
def test_bad_queues_and_keys(check, label, message):
    assert refusal(check, label) == message


@pytest.mark.parametrize(
    ("text", "number"),
    [("0", 0), ("-1", -1), ("007", 7), ("0" * 30 + "5", 5), (str(2**63 - 1), 2**63 - 1)],
)
def test_good_numbers(text, number):
    assert values.parse_number("N", text) == number


@pytest.mark.parametrize("text", ["", "-", "--1", "+1", " 1", "1_000", "1.0", "1e3", "٣", "²"])
def test_bad_numbers(text):
    assert refusal(values.parse_number, "N", text) == f'N must be a whole number, not "{text}"'


@pytest.mark.parametrize("text", [str(2**63), "1" + "0" * 20, "9" * 5000], ids=len)
def test_numbers_too_large_to_store(text):
    assert refusal(values.parse_number, "N", text).startswith("N is too large")
    assert refusal(values.parse_duration, "D", text).startswith("D is too large")


@pytest.mark.parametrize("number", [True, 1.0, "1"])
def test_the_api_takes_only_an_int_for_a_number(number):
    assert refusal(values.check_number, "N", number) == f'N must be a whole number, not "{number}"'


@pytest.mark.parametrize(
    ("duration", "seconds"),
    [("90", 90), (90, 90), ("1s", 1), ("10m", 600), ("2h", 7200), ("1d", 86400), ("05m", 300)],
)
def test_good_durations(duration, seconds):
    assert values.parse_duration("D", duration) == seconds


@pytest.mark.parametrize(
    "duration", ["", "0", "0d", "-5", "s", "1.5h", "1h30m", "5 m", "5M", "5ms", "1w", 0, 1.5, True]
)
def test_bad_durations(duration):
    assert refusal(values.parse_duration, "D", duration) == (
        f'D must be a positive duration such as 90, 30s, 10m, 2h or 1d, not "{duration}"'
    )


def test_a_unit_can_make_a_duration_too_large():
    assert values.parse_duration("D", f"{10**15}s") == 10**15
    assert refusal(values.parse_duration, "D", f"{10**15}d").startswith("D is too large")
