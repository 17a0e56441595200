"""The argument parser."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.properties import examples

from tundish import UsageError
from tundish.cli.commands import COMMANDS, GLOBAL_FLAGS, NUMBER, SWITCH
from tundish.cli.parser import parse


@pytest.mark.parametrize(
    ("line", "name", "arguments"),
    [
        ("", None, {}),
        ("-V", None, {"version": True}),
        ("ack -h", "ack", {"help": True}),
        ("--help ack", "ack", {"help": True}),
        ("ack 7 --as w1", "ack", {"id": [7], "as": "w1"}),
        ("ack --as=w1 7", "ack", {"id": [7], "as": "w1"}),
        ("--db a status --config=b", "status", {"db": "a", "config": "b"}),
        ("--db status check", "check", {"db": "status"}),
        ("publish q --key=", "publish", {"queue": "q", "key": ""}),
        ("publish q --key ''", "publish", {"queue": "q", "key": ""}),
        ("publish q --key=-a=b", "publish", {"queue": "q", "key": "-a=b"}),
        ("publish q -5", "publish", {"queue": "q", "payload": "-5"}),
        ("publish q -1.5e3 --each", "publish", {"queue": "q", "payload": "-1.5e3", "each": True}),
        ("publish q -Infinity", "publish", {"queue": "q", "payload": "-Infinity"}),
        ("publish -- --help --", "publish", {"queue": "--help", "payload": "--"}),
        ("list q --limit=-1", "list", {"queue": "q", "limit": -1}),
        ("retry s", "retry", {"name": "s"}),
        ("retry s 3 --db x 4", "retry", {"name": "s", "id": [3, 4], "db": "x"}),
        ("docs -a", "docs", {"all": True}),
        ("docs search two words", "docs", {"topic": "search", "query": ["two", "words"]}),
    ],
)
def test_command_lines(line, name, arguments):
    assert parse(shlex.split(line)) == (COMMANDS.get(name), arguments)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pub q", 'unknown command "pub"; did you mean publish?'),
        ("xyzzy", 'unknown command "xyzzy"; tundish help lists them'),
        ("pull --max 500", 'unknown flag "--max"; did you mean --max-bytes?'),
        ("pull --max_bytes=500", 'unknown flag "--max_bytes"; did you mean --max-bytes?'),
        ("pull -as w1", 'unknown flag "-as"; did you mean --as?'),
        ("status -x", 'unknown flag "-x"; see tundish help status'),
        ("akc 1", 'unknown command "akc"; did you mean ack?'),
        ("ack 1 --reason x", 'unknown flag "--reason"; see tundish help ack'),
        ("status --wait 1", 'unknown flag "--wait"; see tundish help status'),
        ("publish q --txet", 'unknown flag "--txet"; did you mean --text?'),
        ("--as w1 pull", "--as goes after the command's name"),
        ("pull --as a --as=a", "--as is given twice"),
        ("--db a status --db b", "--db is given twice"),
        ("docs -a --all", "--all is given twice"),
        ("pull --due=yes", "--due takes no value"),
        ("pull --as", "--as needs a value"),
        ("pull --as --due", "--as needs a value"),
        ("list q --limit -1", "--limit needs a value; one that starts with - is written --limit="),
        ("list q --limit ten", '--limit must be a whole number, not "ten"'),
        ("show 9223372036854775808", "the id is too large"),
        ("show ci#7", 'the id must be a whole number, not "ci#7"'),
        ("show", "show needs <id>"),
        ("ack 7", "ack needs --as <subscriber>"),
        ("show 1 2", 'unexpected argument "2"'),
        ("subscribe s --as a --share two", '--share must be one of all, one, not "two"'),
    ],
)
def test_usage_errors(line, message):
    with pytest.raises(UsageError) as caught:
        parse(shlex.split(line))
    assert str(caught.value).startswith(message)


@pytest.mark.parametrize("text", ["- check this", "--- FAIL: x", "--key is wrong", "-x"])
def test_text_that_looks_like_a_flag_is_told_where_the_two_dashes_go(text):
    with pytest.raises(UsageError, match=r"tundish publish \.\.\. -- <argument>$"):
        parse(["publish", "q", "--text", text])
    assert parse(["publish", "q", "--text", "--", text])[1]["payload"] == text


@pytest.mark.parametrize(
    ("line", "subscriber"), [("ack 1", "named"), ("ack 1 --as flag", "flag"), ("status", None)]
)
def test_the_environment_names_the_subscriber_only_where_one_is_missing(
    monkeypatch, line, subscriber
):
    monkeypatch.setenv("TUNDISH_AS", "named")
    assert parse(line.split())[1].get("as") == subscriber


def values_of(parameter):
    if parameter.kind == SWITCH:
        return st.just(True)
    if parameter.choices:
        return st.sampled_from(parameter.choices)
    return st.integers(-9, 2**63 - 1) if parameter.kind == NUMBER else st.text("a-= é", max_size=4)


@examples(200)
@given(st.sampled_from(sorted(COMMANDS)), st.data())
def test_flags_mean_the_same_in_any_order_and_either_form(name, data):
    command, expected, groups, positionals = COMMANDS[name], {}, [], []
    for flag in [*command.flags, *(flag for flag in GLOBAL_FLAGS if flag.kind != SWITCH)]:
        if flag.required or data.draw(st.booleans()):
            value = expected[flag.name] = data.draw(values_of(flag))
            if flag.kind == SWITCH:
                groups.append([flag.spelling])
            elif str(value).startswith("-") or data.draw(st.booleans()):
                groups.append([f"{flag.spelling}={value}"])
            else:
                groups.append([flag.spelling, str(value)])
    for parameter in command.positionals:
        value = data.draw(values_of(parameter))
        expected[parameter.name] = [value] if parameter.many else value
        positionals.append(str(value))

    groups = data.draw(st.permutations(groups))
    if any(word.startswith("-") for word in positionals):
        groups.append(["--", *positionals])
    else:
        groups.insert(data.draw(st.integers(0, len(groups))), positionals)
    assert parse([name, *(word for group in groups for word in group)]) == (command, expected)


FLAGS = sorted({f.spelling for c in COMMANDS.values() for f in (*c.flags, *GLOBAL_FLAGS)})
scraps = st.sampled_from(
    ["", "-", "--", "=", "-h", "1", "-1", "9" * 30, "\n", "é", "\udcff", "all"]
)
words = st.lists(st.sampled_from(FLAGS) | scraps | st.text(max_size=3), min_size=1, max_size=3)


@examples(200)
@given(st.sampled_from([*COMMANDS, "--db", "--"]), st.lists(words.map("".join), max_size=5))
def test_any_words_give_known_arguments_or_a_one_line_usage_error(first, rest):
    try:
        command, arguments = parse([first, *rest])
    except UsageError as error:
        assert len(str(error).splitlines()) == 1
    else:
        known = (*GLOBAL_FLAGS, *(command.parameters if command else ()))
        assert set(arguments) <= {parameter.name for parameter in known}
