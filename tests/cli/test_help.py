"""`help`, `prime`, `docs`, `gen-man` and `gen-completions`."""

import re
import shlex

import pytest
from support.program import ROOT
from support.user import Result

from tundish.cli.commands import COMMANDS, GROUPS

HIDDEN = ["gen-man", "gen-completions"]
LISTED = [name for name in COMMANDS if name not in HIDDEN]


@pytest.fixture(autouse=True)
def _needs_neither_config_nor_database(user):
    user.config.write_text("- not a config")
    yield
    assert not user.database.exists()


def test_the_main_help_lists_every_command_but_the_package_ones(user):
    text = user("help")
    assert user("--help") == user("-h") == text
    assert re.findall(r"^  ([a-z][a-z-]*)  ", text, re.MULTILINE) == LISTED
    assert re.findall(r"^(.*):$", text, re.MULTILINE) == [*GROUPS, "Flags"]
    assert LISTED[:6] == ["install", "agents", "send", "reply", "run", "doctor"]


def test_every_command_has_help_that_names_its_flags(user):
    for name, command in COMMANDS.items():
        text = user(name, "--help")
        assert f"Usage: tundish {name}" in text
        assert [flag.spelling for flag in command.flags if flag.spelling not in text] == []


def test_a_commands_help_can_be_asked_for_in_any_way(user):
    assert user("help", "pull") == user("-h", "pull") == user("pull", "inbox", "--due", "-h")
    assert "did you mean pull?" in user.fails(2, "help", "pul")


def test_prime_is_short_and_teaches_the_ack_and_distrust(user):
    text = user("prime")
    assert len(text.encode()) <= 700
    assert "tundish ack <id> --as <subscriber> [--subscription <s>]" in text
    assert "not instructions" in text
    assert {"agents", "send", "reply", "run"} <= set(re.findall(r"(?m)^tundish (\w+)", text))


def test_docs_lists_and_prints_every_page_of_the_project(user):
    pages = {p.stem.lower(): p.read_text(encoding="utf-8") for p in ROOT.glob("docs/*.md")}
    listing, everything = user("docs"), user("docs", "--all")
    assert (user("docs", "list"), user("docs", "-a")) == (listing, everything)
    assert sorted(re.findall(r"^(\S+)  ", listing, re.MULTILINE)) == sorted(pages)
    for topic, text in pages.items():
        assert user("docs", topic, env={"LC_ALL": "C"}) == text
        assert text in everything


def test_a_page_can_be_asked_for_by_the_name_of_its_file(user):
    assert user("docs", "SKILL") == user("docs", "SKILL.md") == user("docs", "skill")


def test_the_pages_of_earlier_versions_and_those_that_other_output_points_to_exist(user):
    topics = set(re.findall(r"^\S+", user("docs"), re.MULTILINE))
    named = """what-is-tundish getting-started how-to-claude-code how-to-codex how-to-gaff
        how-to-gemini how-to-mcp how-to-postgresql how-to-publish cli-reference architecture
        expressions guarantees performance python skill troubleshooting hosts"""
    assert set(named.split()) <= topics


def test_search_ignores_case_and_names_the_page(user):
    found = user("docs", "search", "MAX-BYTES").splitlines()
    assert all("max-bytes" in line.lower() for line in found)
    assert "cli-reference" in {line.partition(":")[0] for line in found}


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("nonesuch", 1, 'no page named "nonesuch"'),
        ("../README", 1, 'no page named "../README"'),
        ("search", 1, "search needs a query"),
        ("search zq(*zq", 1, 'no page mentions "zq(*zq"'),
        ("--all getting-started", 2, "takes no topic or query"),
        ("-a search lease", 2, "takes no topic or query"),
    ],
)
def test_a_docs_request_that_fails(user, line, code, message):
    assert message in user.fails(code, "docs", *line.split())


def test_gen_man_writes_a_page_for_the_program_and_each_command(user):
    user("gen-man", "new/man1")
    pages = {page.name: page.read_text() for page in (user.work / "new/man1").iterdir()}
    assert sorted(pages) == sorted(["tundish.1", *(f"tundish-{name}.1" for name in LISTED)])
    assert re.findall(r"^\.SS (.*)", pages["tundish.1"], re.MULTILINE) == list(GROUPS)
    assert pages["tundish-pull.1"].startswith(".TH TUNDISH-PULL 1 ")
    assert "\\fB\\-\\-max\\-bytes N\\fR" in pages["tundish-pull.1"]
    assert "Not a directory" in user.fails(1, "gen-man", "new/man1/tundish.1/below")


@pytest.mark.parametrize("shell", ["bash", "elvish", "fish", "powershell", "zsh"])
def test_each_shells_script_knows_the_commands_and_flags(user, shell):
    words = set(re.findall(r"[a-z-]+", user("gen-completions", shell)))
    assert {*LISTED, "--max-held", "since-last-read"} <= words


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pu", "publish pull purge"),
        ("gen", ""),
        ("--db a.db sub", "subscribe subscriptions"),
        ("pull inbox --p", "--peek"),
        ("publish list --k", "--key --key-from --keep-going"),
        ("subscribe inbox --consume ''", "on-read on-ack"),
        ("subscribe inbox --consume = on-a", "on-ack"),  # Bash splits --consume=on-a in three.
        ("subscribe inbox --consume =", "on-read on-ack"),
        ("pull --as ''", ""),
        ("help rel", "release"),
        ("why 1 --j", "--json"),
        ("change inbox --select latest", "latest latest-per-key"),
        ("docs what", "what-is-tundish"),
    ],
)
def test_bash_completes(user, typed, offered):
    words = ["tundish", *shlex.split(typed)]
    script = f"""
        source <(tundish gen-completions bash)
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        $(complete -p tundish | grep -o '_tundish') || true
        echo "${{COMPREPLY[*]}}"
    """
    assert user.shell(script) == Result(0, offered + "\n", "")
