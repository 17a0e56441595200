"""What the guide shows is what happens."""

import configparser
import plistlib
import re
from pathlib import Path

import pytest
from support.program import ROOT
from support.user import wait_until

pytestmark = pytest.mark.usefixtures("real_gh")


def blocks(language):
    guide = (ROOT / "docs/how-to-github.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)


def test_the_sample_is_what_an_agent_reads_and_a_pass_can_be_let_through(user, main):
    def poll_and_read():
        user("github")
        return user("pull", "--due", "--as", "@here").partition("\n")[2]

    log = """FAILED tests/test_price.py::test_rounding - assert 10.0 == 10.01
##[error]Process completed with exit code 1."""
    check = main.check("unit", "FAILURE", log=log)
    main.open_pull_request().thread("Round once, at the end.", path="price.py", line=42)
    assert [poll_and_read()] == blocks("text")
    assert user.shell(blocks("sh")[1]).code == 0
    check.conclusion = "SUCCESS"
    assert poll_and_read() == "[github#4] All checks passed on a1b2c3d\n"


def of_cron(_home):
    return ["/bin/sh", "-c", blocks("crontab")[0].split(maxsplit=5)[5]]


def of_systemd(home):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(blocks("ini")[0].replace("%h", str(home)))
    return ["env", unit["Service"]["Environment"], *unit["Service"]["ExecStart"].split()]


def of_launchd(home):
    (home / "Library/Logs").mkdir(parents=True)
    return plistlib.loads(blocks("xml")[0].encode())["ProgramArguments"]


@pytest.mark.parametrize("command_of", [of_cron, of_systemd, of_launchd])
def test_each_services_command_polls_with_a_short_path(user, main, command_of):
    home = Path(user.env["HOME"])
    (home / ".local").mkdir()
    (home / ".local/bin").symlink_to(user.bin)
    main.status("ci", "FAILURE")
    program, *arguments = command_of(home)
    user.start(*arguments, program=program, env={"PATH": "/usr/bin:/bin"})
    wait_until(lambda: "Check ci failed" in user("list", "github"))
