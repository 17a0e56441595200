"""Copies of the project, for tests that build from one or change it."""

import os
import shutil
import subprocess
import sys

from support.program import ROOT

OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "", "PIP_CONFIG_FILE": os.devnull}


def copy_project(folder):
    """What a fresh clone needs to build: no wheels, and new modification times."""
    leftovers = shutil.ignore_patterns("__pycache__", "*.whl")
    for name in ("tundish", "docs", "vendor"):
        shutil.copytree(ROOT / name, folder / name, ignore=leftovers, copy_function=shutil.copy)
    for name in ("build_zipapp.py", "pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def run_build(project, *options, cwd=None, **env):
    """Run a copy's build, with no package index."""
    return subprocess.run(
        [sys.executable, project / "build_zipapp.py", *options],
        cwd=cwd or project,
        env={**os.environ, **OFFLINE, **env},
        capture_output=True,
        text=True,
    )


def wheel_beside(program):
    (wheel,) = program.parent.glob("jq-*.whl")
    return wheel


def copy_into(folder, *files):
    """Copy files into a folder, and return the first copy."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copy(file, folder)
    return folder / files[0].name


def filtered_round_trip(user, *launch):
    """Take an item through a filter and a template, starting tundish with these words."""
    program, *words = map(str, launch or ["tundish"])

    def run(*args):
        return user(*words, *args, program=program)

    rules = ["--start=new", "--filter=.payload > 1", "--template=.payload * 21"]
    run("subscribe", "inbox", "--as=w1", "--queue=q", *rules)
    run("publish", "q", "--each", "1 2")
    assert run("pull", "--due", "--as=w1").splitlines()[1:] == ["42"]
