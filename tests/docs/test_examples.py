"""The manual's examples run as written, and the reference keeps up with the command table."""

import inspect
import re
import shutil

import pytest
from support.checkout import OFFLINE, copy_project
from support.hazards import sql
from support.pages import blocks, read, run_console, section
from support.program import ROOT
from support.repositories import new_checkout
from support.team import Team

from tundish import Inbox
from tundish.cli import help
from tundish.cli.commands import COMMANDS, GLOBAL_FLAGS
from tundish.config import settings as config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_AGENTS = ("README.md", "getting-started.md", "messages.md")  # The first needs GitHub's tests.


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```console" in page.read_text() and page.name not in WITH_AGENTS],
    ids=lambda page: page.name,
)
def test_console_examples_print_what_the_page_shows(user, page):
    user.set_time(1000)
    run_console(user, page.read_text())


@pytest.fixture
def team(user):
    new_checkout(user.work)
    return Team(user)


def test_getting_started_leads_to_two_agents_that_hear_each_other(user, team):
    page = read("getting-started.md")
    connecting = section(page, "Connect your agents")
    assert "queue" not in page.partition(connecting)[0] + connecting
    run_console(user, connecting)
    assert "tundish reply" in team.reads("feat/a")
    talk = re.findall(r"(?m)^\| `(.*?)` \| `(.*?)` \| `(.*?)` \|", connecting)
    for (agent, command, heard), other in zip(talk, ("feat/b", "feat/a")):
        user.shell(command, cwd=team.folders[agent])
        assert team.reads(other).endswith(f"\n{heard}\n")
    run_console(user, section(page, "Add your own events"))


def test_the_page_on_messages(user, team):
    run_console(user, read("messages.md"))


def test_python_examples(user):
    script = """import doctest, sys
sys.path.insert(0, sys.argv[1])
print(doctest.testfile(sys.argv[2], module_relative=False).failed)"""
    assert user("-ISc", script, user.program, ROOT / "docs/python.md", program="python3") == "0\n"


def test_the_install_steps_give_a_working_command(user):
    for file in user.program.parent.glob("*.[pw][yh][zl]"):
        shutil.copy(file, user.work)
    (user.bin / "tundish").unlink()
    steps = blocks(read("getting-started.md"), "sh")[0]
    result = user.shell(f"PATH=~/.local/bin:$PATH\n{steps}")
    assert result.code == 0 and "/.local/lib/tundish/jq-" in result.out, result


def test_the_example_config_means_what_it_says(tmp_path):
    (tmp_path / "config.yml").write_text(blocks(read("cli-reference.md"), "yaml")[0])
    loaded = config.load(str(tmp_path / "config.yml"))
    assert vars(loaded.retention("chat")) == {"max_items": 500, "max_age": 7 * 86400}
    assert vars(loaded.retention("audit")) == {"max_items": None, "max_age": None}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_the_reference_has_every_command_and_flag(command):
    text = section(read("cli-reference.md"), "help" if command.hidden else command.name)
    assert f"    {help.usage(command)}\n" in text
    if command.name == "change":  # It takes the same rules.
        text += section(read("cli-reference.md"), "subscribe")
    text = text.replace("\\|", "|")
    assert [flag.spelling for flag in command.flags if help.label(flag) not in text] == []


def test_the_reference_has_the_global_flags():
    text = section(read("cli-reference.md"), "Conventions")
    assert [flag.spelling for flag in GLOBAL_FLAGS if flag.spelling not in text] == []


def test_the_python_page_has_every_method():
    methods = [name for name, _ in inspect.getmembers(Inbox, inspect.isfunction) if name[0] != "_"]
    assert [name for name in methods if f"`{name}" not in read("python.md")] == []


def test_the_architecture_has_every_table(tmp_path):
    with Inbox(tmp_path / "inbox.db") as inbox:
        inbox.publish("q", 1)
    stored = sql(tmp_path / "inbox.db", "SELECT name FROM sqlite_master WHERE type = 'table'")
    listed = re.findall(r"(?m)^\| `(\w+)`", section(read("architecture.md"), "The schema"))
    assert {*listed, "sqlite_sequence"} == {name for (name,) in stored}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / file if file else page).read_text().lower()
        anchors = [heading.replace(" ", "-") for heading in re.findall(r"(?m)^#+ (.*)", target)]
        assert not anchor or anchor in anchors, (file, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_first_command_of_the_readme_needs_no_wheel(user):
    copy_project(user.work)
    env = {"TMPDIR": str(user.work), **OFFLINE}
    result = user.shell(blocks(PAGES[0].read_text(), "sh")[0], env=env)
    assert "Building without jq" in result.err and ": Rebase before you push.\n" in result.out
    assert result.out.endswith('\n[ci#1] {"job":"test","ok":false}\n'), result
    assert not user.database.exists()
