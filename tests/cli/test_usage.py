"""The command line itself: flags, names, numbers, and what a mistake is told."""

import shlex

import pytest
from support.printed import listed
from support.user import Result

import tundish

NAME_RULE = "name is 1 to 64 of A-Z a-z 0-9 . _ : -, not"
DURATION_RULE = "must be a positive duration such as 90, 30s, 10m, 2h or 1d, not"
SUBSCRIBE = "subscribe inbox --as w1 --queue q"

MISTAKES = {
    "publsh q 1": 'unknown command "publsh"; did you mean publish?',
    "pub q 1": 'unknown command "pub"',
    "pull --du --as w1": 'unknown flag "--du"; did you mean --due?',
    "pull --due --as w1 --max-byte=500": "did you mean --max-bytes?",
    "status -x": 'unknown flag "-x"; see tundish help status',
    "pull --due --as w1 --as=w1": "--as is given twice",
    "pull --due --due --as w1": "--due is given twice",
    "--db a.db list --db b.db": "--db is given twice",
    "pull --due=yes --as w1": "--due takes no value",
    "pull --due --as": "--as needs a value",
    "publish q 1 --key --each": "--key=<value>",
    "list q --limit -1": "--limit=<value>",
    "publish": "publish needs <queue>",
    "pull inbox": "pull needs --as",
    "ack 1": "ack needs --as",
    "show 1 2": 'unexpected argument "2"',
    "pull --as w1": "either a subscription's name or --due",
    "pull inbox --due --as w1": "either a subscription's name or --due",
    "pull --due --as w1 --json --max-bytes 500": "cannot be used with --max-bytes",
    "pull --due --as w1 --max-bytes 1k": '--max-bytes must be a whole number, not "1k"',
    "pull --due --as w1 --wait 0": f'--wait {DURATION_RULE} "0"',
    "publish '' 1": "a queue name cannot be empty",
    "publish q 1 --key k --key-from .": "--key and --key-from cannot be used together",
    "publish q 1 --dedupe 1w": f'--dedupe {DURATION_RULE} "1w"',
    "purge q --older-than 1.5h": f'--older-than {DURATION_RULE} "1.5h"',
    "extend 1 --as w1 --for=-5": f'--for {DURATION_RULE} "-5"',
    "list q --subscription inbox": "--unacked",
    "show '٣'": 'the id must be a whole number, not "٣"',
    "show 9223372036854775808": "the id is too large",
    "subscribe inbox --as ''": f'a subscriber {NAME_RULE} ""',
    "subscribe inbox --as wö --queue q": f'a subscriber {NAME_RULE} "wö"',
    "ack 1 --as widgets:feat/a": "; for this folder's branch, write @here",
    f"subscribe {'n' * 65} --as w1 --queue q": f"a subscription {NAME_RULE}",
    "pull 'a\nb' --as w1": f'a subscription {NAME_RULE} "a\\nb"',
    "subscribe inbox --as w1 --limit 1": "--queue",
    f"{SUBSCRIBE} --limit 0": "--limit must be at least 1",
    f"{SUBSCRIBE} --limit 9223372036854775808": "--limit is too large",
    f"{SUBSCRIBE} --max-attempts 0": "--max-attempts must be at least 1",
    f"{SUBSCRIBE} --every 999999999999999999d": "--every is too large",
    f"{SUBSCRIBE} --lease m": f'--lease {DURATION_RULE} "m"',
    f"{SUBSCRIBE} --consume on_ack": '--consume must be one of on-read, on-ack, not "on_ack"',
    f"{SUBSCRIBE} --select latest": "--select latest needs --limit",
    f"{SUBSCRIBE} --select latest --limit 1 --share one": "cannot be used with --share one",
    f"{SUBSCRIBE} --share one --max-held 1": "needs --share one --consume on-ack",
    f"{SUBSCRIBE} --share one --consume on-ack --max-held 0": "--max-held must be at least 1",
    "gen-completions sh": 'must be one of bash, elvish, fish, powershell, zsh, not "sh"',
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_exits_2_with_one_line_and_makes_no_database(user, line):
    assert MISTAKES[line] in user.fails(2, *shlex.split(line))
    assert not user.database.exists()


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("pubish hook {}", 2),
        ("--db=a.db pubish hook {}", 2),
        ("-v pubish hook {}", 2),
        ("--nonesuch x hook claude", 0),
        ("publish hook {", 1),
        ("--db hook publish q {", 1),
        ("--db hook pubish q 1", 2),
        ("--db hook show abc", 2),
        ("--as hook pull --due", 2),
        ("--db hook claude", 0),
        ("--wake hook claude", 0),
        ("hook nonesuch", 0),
        ("--as w1 hook claude", 0),
        ("--db a.db hook claude --nonesuch", 0),
    ],
)
def test_only_the_hook_command_hides_its_failure_from_the_exit_code(user, line, code):
    assert user.fails(code, *line.split())


def test_the_messages_that_scripts_may_match_are_exact(user):
    assert user.fails(2, "subscribe", "in box", "--as", "reviewer", "--queue", "slack") == (
        f'a subscription {NAME_RULE} "in box"'
    )
    assert user.fails(2, "pull", "--due", "--as", "w1", "--max-bytes", 399) == (
        "--max-bytes must be at least 400"
    )


@pytest.mark.parametrize("words", [["--version"], ["-V"], ["pull", "-V"]])
def test_the_version(user, words):
    assert user(*words) == f"tundish {tundish.__version__}\n"


def test_no_command_prints_the_help_on_stderr(user):
    assert user.run() == Result(2, "", user("--help"))


def test_flags_come_in_either_form_before_or_after_positionals(user):
    user("publish", "--key", "before", "q", "1")
    user("publish", "q", "--key=a=b", "2")
    user("publish", "q", "3", "--key=-dash")
    user("publish", "q", "4", "--key=")
    assert listed(user, "q", "key") == ["before", "a=b", "-dash", ""]


def test_two_dashes_end_the_flags(user):
    user("publish", "--text", "--", "--queue", "--help")
    assert [item["payload"] for item in user.json_lines("list", "--", "--queue")] == ["--help"]


def test_db_works_before_or_after_the_command(user):
    assert user("--db", "new/folder/a.db", "publish", "q", "1") == "1\n"
    assert user("publish", "q", "2", "--db=new/folder/a.db") == "2\n"
    assert user("list", "--db", user.work / "new/folder/a.db") == "q\t2\n"
    assert not user.database.exists()


@pytest.mark.parametrize("name", [":memory:", "file:a?mode=memory", "a b#%41.db"])
def test_a_database_path_is_only_a_path(user, name):
    user("--db", name, "publish", "q", "1")
    assert user("--db", name, "list") == "q\t1\n"
    assert (user.work / name).is_file()


def test_names_may_use_every_allowed_character_up_to_64(anyone):
    name, subscriber = "aZ09._:-" * 8, "-w1"
    anyone("subscribe", name, f"--as={subscriber}", "--queue", "q")
    assert anyone.status(name, subscriber)["queue"] == "q"


def test_a_queue_must_be_utf8(user):
    assert "UTF-8" in user.fails(2, "publish", b"\xff", "1")
    assert user("list") == ""
