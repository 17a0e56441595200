"""What the guide and the README show is what happens."""

import os
from contextlib import closing
from pathlib import Path

import pytest
from support.pages import blocks, read, run_console
from support.team import Team
from support.terminal import Terminal

pytestmark = pytest.mark.usefixtures("real_gh")
GUIDE, README = read("how-to-github.md"), read("../README.md")


def test_the_sample_is_what_an_agent_reads_and_a_pass_can_be_let_through(user, widgets):
    user("github")  # It makes the subscription, which the agents then join.
    team, branch = Team(user), widgets.branch("feat/a")
    for name, folder in team.folders.items():
        (folder / "price.py").write_text(name)
    log = """FAILED tests/test_price.py::test_rounding - assert 10.0 == 10.01
##[error]Process completed with exit code 1."""
    check = branch.check("unit", "FAILURE", log=log)
    branch.open_pull_request().thread("Round once, at the end.", path="price.py", line=42)
    user("github")
    user("git")
    with closing(Terminal()) as terminal:
        run_console(user, README, stdin=os.ttyname(terminal.device))
    (sample,) = blocks(README, "text")
    assert team.reads("feat/a") == sample.replace("user:you", "user:tester")
    assert blocks(GUIDE, "text")[0] in sample

    assert user.shell(blocks(GUIDE, "sh")[1]).code == 0
    check.conclusion = "SUCCESS"
    user("github")
    assert team.reads("feat/a").endswith("\n[github#7] All checks passed on a1b2c3d\n")


def test_the_servers_recipe_polls_with_a_short_path(user, main):
    home = Path(user.env["HOME"])
    (home / ".local").mkdir()
    (home / ".local/bin").symlink_to(user.bin)
    main.status("ci", "FAILURE")
    command = blocks(GUIDE, "crontab")[0].split(maxsplit=5)[5]
    assert user("-c", command, program="/bin/sh", env={"PATH": "/usr/bin:/bin"}) == ""
    assert "Check ci failed" in user("list", "github")
