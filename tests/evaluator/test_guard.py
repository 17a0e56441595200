"""An expression sees its input and nothing else, and means what it means in jq."""

import pytest
from support import hazards
from support.hazards import item_lines, pull, subscribe, total

SECRET = {"API_TOKEN": "hunter2"}
REACHING_OUT = [
    "env.API_TOKEN",
    "$ENV.API_TOKEN",
    '"\\($ENV)"',
    "{$ENV}",
    "def f: env; f",
    "input",
    "[inputs]",
    "halt",
    "halt_error",
    "halt_error(1)",
    'import "local" as $data; $data',
    'include "local"; secret',
    '"local" | modulemeta',
]


@pytest.fixture
def user(user):
    (user.work / "local.json").write_text('"hunter2"')
    (user.work / "local.jq").write_text('def secret: "hunter2";')
    return user


@pytest.mark.parametrize("expression", REACHING_OUT)
def test_reaching_out_does_not_compile(user, expression):
    message = user.fails(1, "publish", "q", "1", "--jq", expression, env=SECRET)
    assert message.startswith("--jq does not compile: ")
    assert message.endswith(" is not allowed: an expression sees its input and nothing else")


def test_rules_that_were_stored_unchecked_still_reach_nothing(user):
    for number, expression in enumerate(REACHING_OUT):
        subscribe(user, name=f"s{number}")
        update = "UPDATE subscriptions SET template_jq = ? WHERE name = ?"
        hazards.sql(user.database, update, expression, f"s{number}")
    user.publish("q", 1)
    output = user("pull", "--due", "--as", "reviewer", "--max-bytes", 9999, env=SECRET)
    assert output.count("tundish: subscription=") == len(REACHING_OUT)
    assert "hunter2" not in output + user("status")


def test_the_users_own_definitions_are_not_loaded(user):
    for folder in (user.home, user.root / "env-home", user.work):
        (folder / ".jq").write_text("def length: 99;")
    subscribe(user, "--template", ".payload | length")
    user.publish("q", [0])
    assert item_lines(pull(user)) == ["1"]


def test_an_expression_cannot_write_to_the_commands_streams(user):
    subscribe(user, "--filter", "debug | stderr")
    user.publish("q", 1)
    assert item_lines(pull(user)) == ["[q#1] 1"]


@pytest.mark.parametrize("expression", ["1) , (2", "true) | (env", "1)) catch ((2"])
def test_an_expression_cannot_close_the_parentheses_around_it(user, expression):
    message = user.fails(1, "subscribe", "s", "--as", "w1", "--queue", "q", "--filter", expression)
    assert message.startswith("--filter does not compile: syntax error")


@pytest.mark.parametrize("comment", ["# note", "# note \\"])
def test_a_last_comment_is_only_a_comment(user, comment):
    subscribe(user, "--filter", f".payload == 2 {comment}", "--template", f".id {comment}")
    user.publish("q", 1, 2)
    assert item_lines(pull(user)) == ["2"]


def test_only_false_and_null_are_false(user):
    subscribe(user, "--filter", ".payload")
    user.publish("q", 0, "", [], {}, False, None)
    assert item_lines(pull(user)) == ["[q#1] 0", '[q#2] ""', "[q#3] []", "[q#4] {}"]


def test_large_integers_keep_their_digits(user):
    subscribe(user, "--template", ".payload.id")
    user("publish", "q", "--jq", "{id}", '{"id":9007199254740993}')
    assert item_lines(pull(user)) == ["9007199254740993"]


def test_half_a_surrogate_pair_does_not_abort_jq(user):
    subscribe(user, "--filter", ".payload | length > 0", "--template", ".payload")
    user("publish", "q", '"cut \\ud83d"')
    output = pull(user)
    assert (item_lines(output), total("errors", output)) == (["cut \ufffd"], 0)
