"""Scratch git repositories, made by the real git with none of the machine's settings."""

import os
import subprocess
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools/github"
NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments, check=True):
    author = ("-c", "user.name=Tests", "-c", "user.email=tests@example.org")
    no_background = ("-c", "maintenance.auto=false")
    return subprocess.run(
        ["git", "-C", folder, *author, *no_background, *arguments],
        env={"PATH": os.environ["PATH"], **NO_SETTINGS},
        capture_output=True,
        check=check,
    )


def new_checkout(folder, origin="git@github.com:acme/widgets.git", branch="main", flags=()):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--initial-branch", branch, *flags)
    git(folder, "commit", "--allow-empty", "--message", "Start")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def new_worktree(checkout, branch):
    folder = checkout.with_name(f"{checkout.name}-{branch.replace('/', '_')}")
    git(checkout, "worktree", "add", "-b", branch, folder)
    return folder
