"""An expression sees its input and nothing else, and means what it means in jq."""

import pytest
from support import hazards
from support.hazards import item_lines, pull, subscribe, total
from support.printed import batch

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
        (folder / ".jq").write_text('def length: 99; def ascii_upcase: "replaced";')
    subscribe(user, "--template", ".payload | length, ascii_upcase")
    user.publish("q", "hello")
    assert pull(user) == batch("s", "reviewer", "5\nHELLO")


def test_an_expression_cannot_write_to_the_commands_streams(user):
    subscribe(user, "--filter", "debug | stderr", "--template", ".payload | debug | stderr")
    user.publish("q", "hello")
    assert pull(user) == batch("s", "reviewer", "hello")


@pytest.mark.parametrize("expression", ["1) , (2", "true) | (env", "1)) catch ((2"])
def test_an_expression_cannot_close_the_parentheses_around_it(user, expression):
    message = user.fails(1, "subscribe", "s", "--as", "w1", "--queue", "q", "--filter", expression)
    assert message.startswith("--filter does not compile: syntax error")


@pytest.mark.parametrize("comment", ["# note", "# note \\"])
def test_a_last_comment_is_only_a_comment(user, comment):
    subscribe(user, "--filter", f".payload == 2 {comment}", "--template", f".id {comment}")
    user.publish("q", 1, 2)
    assert item_lines(pull(user)) == ["2"]


def test_half_a_surrogate_pair_does_not_abort_jq(user):
    subscribe(user, "--filter", ".payload | length > 0", "--template", ".payload")
    user("publish", "q", '"cut \\ud83d"')
    output = pull(user)
    assert (item_lines(output), total("errors", output)) == (["cut \ufffd"], 0)
