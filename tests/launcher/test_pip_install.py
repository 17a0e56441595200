"""`pip install`. The build backend comes from the package index."""

import json
import shutil
import subprocess
import sys

import pytest
from support.checkout import copy_project, filtered_round_trip
from support.printed import batch
from support.user import PYTHON


def pip(*args):
    done = subprocess.run([sys.executable, "-m", "pip", *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def built_wheel(project):
    pip("wheel", "--no-deps", "--wheel-dir", project / "dist", project)
    (wheel,) = project.glob("dist/tundish-*-py3-none-any.whl")
    return wheel


def git_url(project):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = ["git", "-C", project, "-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Start"]):
        subprocess.run([*git, *words], check=True, capture_output=True, env={})
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_install_gives_the_command_the_manual_the_api_and_hooks(make_user, tmp_path, source):
    pytest.importorskip("pip")
    project, venv = copy_project(tmp_path / "project"), tmp_path / "my venv"
    page = (project / "docs/what-is-tundish.md").read_text(encoding="utf-8")
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True)
    pip("--python", venv / "bin/python", "install", source(project))
    shutil.rmtree(project)
    user = make_user(venv / "bin/tundish")

    filtered_round_trip(user)
    assert user("--help") == make_user()("--help")
    assert user("docs", "what-is-tundish") == page
    assert len(list(venv.glob("lib/*/site-packages/tundish/py.typed"))) == 1
    publish = "import tundish; print(tundish.publish('q', 3))"
    assert user("-c", publish, program=venv / "bin/python") == "3\n"

    user("install", "claude", "--as", "w1", "--project")
    (settings,) = user.work.glob(".claude/settings*.json")
    (hook,) = json.loads(settings.read_text())["hooks"]["UserPromptSubmit"][0]["hooks"]
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s"})
    # A host's PATH need not hold the environment that tundish is installed in.
    answer = user("-c", hook["command"], program="sh", stdin=event, env={"PATH": "/usr/bin:/bin"})
    context = json.loads(answer)["hookSpecificOutput"]["additionalContext"]
    assert batch("inbox", "w1", "63").rstrip("\n") in context
