"""Has a release fill an inbox on each engine, and saves both in its schema's folder.

    PYTHONPATH=.:tests .venv/bin/python -m support.schemas.make 2 path/to/0.2/tundish.pyz

The folder's `script.txt` has three parts. [fill] is for bash, where `@ 1000` sets the clock. What
the commands of [look] and [carry_on] print afterwards goes into `answers.json`.
"""

import contextlib
import json
import re
import shlex
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from support import postgres, program
from support.mock_github import MockGitHub
from support.repositories import TOOLS, new_checkout
from support.schemas import Filled
from support.user import User

PRAGMAS = ("auto_vacuum", "application_id", "user_version", "journal_mode")
CLOCK = "CREATE OR REPLACE FUNCTION tundish.unix_time() RETURNS bigint RETURN {}"


def mock_github():
    github = MockGitHub()
    main = github.create("acme/widgets").branch("main")
    main.check("tests", "FAILURE", log="##[error]1 failed")
    pull_request = main.open_pull_request()
    pull_request.review("CHANGES_REQUESTED", "Please split this.")
    pull_request.thread("Is this right?")
    return github


def give_gh(user, folder):
    """The real one, in a network of its own where it can reach only the mock's socket."""
    gh = shlex.quote(str(TOOLS / "newest/bin/gh"))
    (user.bin / "gh").write_text(f'#!/bin/sh\nexec unshare --net --map-root-user {gh} "$@"\n')
    (user.bin / "gh").chmod(0o755)
    (folder / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {folder}/socket\n')
    user.env.update(GH_CONFIG_DIR=str(folder), GH_TOKEN="dummy", GH_TELEMETRY="false")


def fill(user, script):
    user("list")  # On a server, this makes the schema.
    for seconds, commands in re.findall(r"^@ (\d+)\n([^@].*?)?(?=^@|\Z)", script, re.M | re.S):
        user.set_local_time(seconds)
        if user.server:
            user.server.sql(CLOCK.format(seconds))
        result = user.shell(commands)
        assert result.code == 0, result.err


def dump_sqlite(user):
    with contextlib.closing(sqlite3.connect(user.database)) as db:
        lines = [f"PRAGMA {p} = {db.execute(f'PRAGMA {p}').fetchone()[0]};" for p in PRAGMAS]
        return "\n".join([*lines, *db.iterdump(), ""])


def dump_postgresql(user):
    command = [user.server.server.programs / "pg_dump", "--inserts", "--no-owner", user.server.url]
    dump = subprocess.check_output(command, encoding="utf-8")
    return re.sub(r"^(--.*|SET .*|\\.*|)\n", "", dump, flags=re.M)


def main(filled, release, folder, server):
    _, *parts = re.split(r"^\[(\w+)\]\n", filled.read("script.txt"), flags=re.M)
    script = dict(zip(parts[::2], parts[1::2]))
    pretence, answers = program.compile_pretence(folder), []
    for engine, dump in (("sqlite", dump_sqlite), ("postgresql", dump_postgresql)):
        user = User(folder / engine, release, pretence)
        if engine == "postgresql":
            user.connect(server.new_database())
        new_checkout(user.work)
        give_gh(user, folder)
        fill(user, script["fill"])
        text = dump(user).replace(str(user.work), "/home/ann/widgets")
        (filled.folder / f"{engine}.sql").write_text(text, "utf-8")
        answers.append(
            {
                part: {line: user(*shlex.split(line)) for line in script[part].splitlines()}
                for part in ("look", "carry_on")
            }
        )
    assert answers[0] == answers[1], answers
    text = json.dumps(answers[0], indent=2, ensure_ascii=False)
    (filled.folder / "answers.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    with postgres.Server(fsync="off") as running, tempfile.TemporaryDirectory() as scratch:
        version, release = int(sys.argv[1]), Path(sys.argv[2]).resolve()
        with mock_github().serving(f"{scratch}/socket"):
            main(Filled(version), release, Path(scratch), running)
