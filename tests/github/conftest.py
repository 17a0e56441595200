"""`user` works in a clone of acme/widgets, and has a real gh that can reach only `github`."""

import json
import os
import shlex
import tempfile

import pytest
from support import enclosure
from support.mock_github import SCHEMA, MockGitHub
from support.repositories import TOOLS, new_checkout

GH = {"debian": TOOLS / "debian/usr/bin/gh", "newest": TOOLS / "newest/bin/gh"}


@pytest.fixture(scope="session")
def _tools():
    if not all(path.exists() for path in (*GH.values(), SCHEMA)):
        pytest.skip("gh and GitHub's schema are not in .tools; .ci/run installs them")
    if not enclosure.is_available():
        pytest.skip("gh runs only in a network of its own, and unshare cannot make one")


@pytest.fixture
def gh_version():
    return "newest"


@pytest.fixture
def github(_tools, user, gh_version):
    unshare = "unshare --net" + " --map-root-user" * (os.geteuid() != 0)
    (user.bin / "gh").write_text(
        f'#!/bin/sh\nexec {unshare} {shlex.quote(str(GH[gh_version]))} "$@"\n'
    )
    (user.bin / "gh").chmod(0o755)
    new_checkout(user.work)
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        with open(f"{folder}/config.yml", "w") as config:
            config.write(f'version: "1"\nhttp_unix_socket: {folder}/socket\n')
        user.env.update(GH_CONFIG_DIR=folder, GH_TOKEN="dummy", GH_TELEMETRY="false")
        mock = MockGitHub(f"{folder}/socket")
        yield mock
        user.end_processes()
        mock.close()


@pytest.fixture
def widgets(github):
    return github.create("acme/widgets")


@pytest.fixture
def main(widgets):
    return widgets.branch("main")


@pytest.fixture
def poll(user, github):
    """The first lines of what a poll publishes."""
    return lambda *flags, **options: [
        line.split("\t")[1] for line in user("github", *flags, **options).splitlines()
    ]


@pytest.fixture
def read(user):
    """What the agent in a folder reads next, without the status line."""
    return lambda **options: user("pull", "--due", "--as", "@here", **options).partition("\n")[2]


@pytest.fixture
def arrive(user):
    """An agent starts in a folder."""

    def start(folder):
        event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(folder)}
        user("hook", "claude", "--as", "@here", stdin=json.dumps(event))
        return folder

    return start


@pytest.fixture
def payloads(user):
    return lambda: [item["payload"] for item in user.json_lines("list", "github")]
