"""The manual's examples run as written, and the reference keeps up with the command table."""

import json
import re
import shutil

import pytest
from support.program import ROOT
from support.user import finish, wait_until

from tundish import Inbox
from tundish.cli import help
from tundish.cli.commands import COMMANDS, GLOBAL_FLAGS
from tundish.config import settings as config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="the recipe uses the jq program")


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def section(text, heading):
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)[1]


def recipe(heading):
    return blocks(section(read("how-to-publish.md"), heading), "sh")


def as_pattern(output):
    """`...` stands for anything within a line, and alone on a line for any number of lines."""
    return "".join(
        "(.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in output.splitlines()
    )


def stub(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def payloads(user, queue):
    return [item["payload"] for item in user.json_lines("list", queue)]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda page: page.name
)
def test_console_examples_print_what_the_page_shows(user, page):
    user.set_time(1000)
    for step in re.split(r"^\$ ", "".join(blocks(page.read_text(), "console")), flags=re.M)[1:]:
        command, output = re.fullmatch(r"(.*\n(?:> .*\n)*)((?:.*\n)*)", step).groups()
        result = user.shell(command.replace("\n> ", "\n"))
        assert re.fullmatch(as_pattern(output), result.out + result.err), (command, result)
        assert result.code == 0 or result.err, (command, result)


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


def test_the_poll_publishes_each_failure_once(user):
    pages = [{"workflow_runs": [{"id": n, "name": "test", "url": "left out"}]} for n in (7, 8)]
    stub(user.bin / "gh", "\n".join(f"echo '{json.dumps(page)}'" for page in pages))
    (poll,) = recipe("Poll a paged API from cron")
    assert user.shell(poll + poll).code == 0
    run = {"name": "test", "head_branch": None, "html_url": None}
    assert payloads(user, "ci") == [{"id": 7, **run}, {"id": 8, **run}]


def test_the_followed_log_publishes_errors_as_they_are_written(user):
    log = user.work / "app.log"
    log.write_text("ERROR from before\n")
    user.start("-c", *recipe("Follow a log"), program="bash")

    def write_and_look():
        with log.open("a") as file:
            file.write("INFO all is well\nERROR out of disk\n")
        return payloads(user, "logs")

    assert set(wait_until(write_and_look)) == {"ERROR out of disk"}


@pytest.mark.parametrize(("code", "published"), [(0, []), (2, ["compiling\nit broke"])])
def test_only_a_failed_build_is_published(user, code, published):
    stub(user.bin / "make", f"echo compiling; echo it broke >&2; exit {code}")
    assert user.shell(*recipe("Send a failed build's output")).code == 0
    assert payloads(user, "builds") == published


def test_one_agent_writes_to_another(user):
    assert user.shell(*recipe("Let one agent write to another")).code == 0
    delivered = user("pull", "--due", "--as", "reviewer")
    assert delivered.endswith("\nbuilder says: The parser is ready for review.\n")


@needs_jq
def test_the_pool_does_each_job_once_and_parks_the_one_that_fails(user):
    set_up, loop = recipe("Run a pool of workers")
    stub(user.work / "do-job", 'read job; echo "$job" >>done; [ "$job" != 3 ]')
    assert user.shell(set_up).code == 0
    user.publish("jobs", *range(1, 7))
    workers = [
        user.start("-c", loop, program="sh", env={"me": name, "idle": "1"})
        for name in ("w1", "w2", "w3")
    ]
    assert [finish(worker).err for worker in workers] == ["", "", ""]
    assert sorted((user.work / "done").read_text().split()) == list("12333456")
    assert [(lease["id"], lease["state"]) for lease in user.json_lines("leases", "--json")] == [
        (3, "parked")
    ]


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_the_reference_has_every_command_and_flag(command):
    text = section(read("cli-reference.md"), "help" if command.hidden else command.name)
    assert f"    {help.usage(command)}\n" in text
    assert [
        f.spelling for f in command.flags if help.label(f) not in text.replace("\\|", "|")
    ] == []


def test_the_reference_has_the_global_flags():
    text = section(read("cli-reference.md"), "Conventions")
    assert [flag.spelling for flag in GLOBAL_FLAGS if flag.spelling not in text] == []


def test_the_python_page_has_every_method():
    methods = [name for name in vars(Inbox) if not name.startswith("_")]
    assert [name for name in methods if f"`{name}" not in read("python.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / file if file else page).read_text().lower()
        anchors = [heading.replace(" ", "-") for heading in re.findall(r"(?m)^#+ (.*)", target)]
        assert not anchor or anchor in anchors, (file, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_first_command_of_the_readme(user):
    for name in ("tundish", "docs", "vendor"):
        (user.work / name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "build_zipapp.py", user.work)
    result = user.shell(blocks(PAGES[0].read_text(), "sh")[0], env={"TMPDIR": str(user.work)})
    assert result.out.endswith('\n[ci#1] {"job":"test","ok":false}\n'), result
    assert not user.database.exists()
