"""What the guide and the README show is what happens."""

import re
from pathlib import Path

import pytest
from support.program import ROOT
from support.repositories import new_worktree

pytestmark = pytest.mark.usefixtures("real_gh")


def blocks(language, page="docs/how-to-github.md"):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_the_sample_is_what_an_agent_reads_and_a_pass_can_be_let_through(
    user, widgets, start_agent
):
    folder, branch = new_worktree(user.work, "feat/a"), widgets.branch("feat/a")
    log = """FAILED tests/test_price.py::test_rounding - assert 10.0 == 10.01
##[error]Process completed with exit code 1."""
    check = branch.check("unit", "FAILURE", log=log)
    branch.open_pull_request().thread("Round once, at the end.", path="price.py", line=42)
    user("github")  # It makes the subscription, which the agent then joins.
    start_agent(folder)
    user("github")
    (sample,) = blocks("text", "README.md")
    assert start_agent(folder).endswith(sample)
    assert blocks("text") == [sample.partition("\n")[2]]

    assert user.shell(blocks("sh")[1]).code == 0
    check.conclusion = "SUCCESS"
    user("github")
    assert start_agent(folder).endswith("\n[github#4] All checks passed on a1b2c3d\n")


def test_the_servers_recipe_polls_with_a_short_path(user, main):
    home = Path(user.env["HOME"])
    (home / ".local").mkdir()
    (home / ".local/bin").symlink_to(user.bin)
    main.status("ci", "FAILURE")
    command = blocks("crontab")[0].split(maxsplit=5)[5]
    assert user("-c", command, program="/bin/sh", env={"PATH": "/usr/bin:/bin"}) == ""
    assert "Check ci failed" in user("list", "github")
