"""The mock `github`. With `real_gh`, `user` works in a clone of acme/widgets, and has a gh that
can reach the mock and nothing else.
"""

import json
import os
import shlex
import tempfile

import pytest
from support import enclosure
from support.mock_github import SCHEMA, MockGitHub
from support.repositories import TOOLS, new_checkout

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
