"""Two ways to the mock `github`.

`poll` runs in this process, on `inbox`, with no gh. With `real_gh`, `user` works in a clone of
acme/widgets, and has a gh that can reach the mock and nothing else.
"""

import json
import os
import shlex
import subprocess
import tempfile
from types import SimpleNamespace

import pytest
from support import enclosure
from support.clocked import ClockedInbox
from support.mock_github import SCHEMA, MockGitHub, pieces
from support.repositories import TOOLS, new_checkout

from tundish.inbox.feeds import Feed
from tundish.inbox.subscribers import Subscriber
from tundish.sources.github import gh, polling

GH = {"debian": TOOLS / "debian/usr/bin/gh", "newest": TOOLS / "newest/bin/gh"}


@pytest.fixture
def github():
    if not SCHEMA.exists():
        pytest.skip("GitHub's schema is not in .tools; .ci/run installs it")
    return MockGitHub()


@pytest.fixture
def widgets(github):
    return github.create("acme/widgets")


@pytest.fixture
def main(widgets):
    return widgets.branch("main")


class PolledInbox(ClockedInbox):
    """The agents of acme/widgets, and their poller."""

    def arrive(self, branch, repo="acme/widgets"):
        Feed(self, "github").see(who := _agent(repo, branch))
        return who

    def read(self, branch="main"):
        """What the branch's agent reads next, without the status line."""
        return self.pull(None, _agent("acme/widgets", branch)).text.partition("\n")[2]

    def payloads(self):
        return [item.payload for item in self.items("github", limit=-1)]

    def try_poll(self, *trusted):
        """The outcome, with the first `lines` of what was published, and the `strangers`."""
        lines, strangers = [], set()
        outcome = polling.Poller(
            Feed(self, "github"), trusted, 900,
            lambda _, text: lines.append(text.partition("\n")[0]),
            lambda _, logins: strangers.update(logins), lambda: self.now,
        ).poll()  # fmt: skip
        return SimpleNamespace(**outcome._asdict(), lines=lines, strangers=strangers)

    def poll(self, *trusted):
        outcome = self.try_poll(*trusted)
        assert outcome.faults == []
        return outcome.lines


def _agent(repo, branch):
    return Subscriber(f"{repo.partition('/')[2]}:{branch}", True, "github.com", repo, branch)


@pytest.fixture
def inbox(database, github, tmp_path, monkeypatch):
    def ask_the_mock(command, _seconds, stdin, env):
        status, reply = github.answer(env["GH_HOST"], f"/{command[3]}", stdin)
        headers = "".join(f"{name}: {value}\r\n" for name, value in github.headers.items())
        yield f"HTTP/1.1 {status}\n{headers}\r\n".encode()
        if status != 200:
            complaint = f"gh: {reply['message']} (HTTP {status})"
            raise subprocess.CalledProcessError(1, command, stderr=complaint.encode())
        yield from pieces(reply)

    monkeypatch.setattr(gh, "stream", ask_the_mock)
    monkeypatch.setattr(polling, "check_installed", lambda: None)
    monkeypatch.setattr(polling, "login_at", {"github.com": "github.com"}.get)
    monkeypatch.chdir(tmp_path)
    with PolledInbox(database, tmp_path) as inbox:
        inbox.arrive("main")
        yield inbox


@pytest.fixture
def poll(inbox):
    return inbox.poll


@pytest.fixture(scope="session")
def _enclosed():
    if not all(path.exists() for path in GH.values()):
        pytest.skip("gh is not in .tools; .ci/run installs it")
    if not enclosure.is_available():
        pytest.skip("gh runs only in a network of its own, and unshare cannot make one")


@pytest.fixture
def gh_version():
    return "newest"


@pytest.fixture
def real_gh(_enclosed, user, github, gh_version):
    unshare = "unshare --net" + " --map-root-user" * (os.geteuid() != 0)
    program = shlex.quote(str(GH[gh_version]))
    (user.bin / "gh").write_text(f'#!/bin/sh\nexec {unshare} {program} "$@"\n')
    (user.bin / "gh").chmod(0o755)
    new_checkout(user.work)
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        with open(f"{folder}/config.yml", "w") as config:
            config.write(f'version: "1"\nhttp_unix_socket: {folder}/socket\n')
        user.env.update(GH_CONFIG_DIR=folder, GH_TOKEN="dummy", GH_TELEMETRY="false")
        with github.serving(f"{folder}/socket"):
            yield
            user.end_processes()


@pytest.fixture
def start_agent(user):
    """What an agent is told as it starts in a folder."""

    def start(folder):
        event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(folder)}
        reply = user("hook", "claude", "--as", "@here", stdin=json.dumps(event))
        return reply and json.loads(reply)["hookSpecificOutput"]["additionalContext"]

    return start
