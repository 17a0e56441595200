"""A poll writes nothing in a repository, runs nothing that it names, and keeps no copy.

`Project.judge` compares every file's content and dates, before and after, in all of these tests.
"""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.clones import commit, edit, write
from support.program import ROOT
from support.repositories import git, new_checkout

from tundish.sources.git.scratch import private_folder
from tundish.sources.git.verdicts import judge

HOOKS = ("post-index-change", "reference-transaction", "pre-auto-gc", "fsmonitor-watchman")
PROGRAMS = (
    *("filter.x.clean", "filter.x.smudge", "filter.x.process", "merge.x.driver", "diff.x.textconv"),
    *("diff.x.command", "diff.external", "core.fsmonitor", "core.alternateRefsCommand"),
    *("core.pager", "pager.config", "gpg.program", "remote.origin.uploadpack"),
)


@pytest.fixture
def trap(tmp_path):
    """Makes a repository name a program for everything. The test fails if that is run."""
    write(tmp_path, "trap", f"#!/bin/sh\ntouch {tmp_path}/RAN\n")
    (tmp_path / "trap").chmod(0o755)
    (tmp_path / "hooks").mkdir()
    for hook in HOOKS:
        (tmp_path / "hooks" / hook).symlink_to(tmp_path / "trap")

    def arm(folder, *where):
        git(folder, "config", *where, "core.hooksPath", tmp_path / "hooks")
        git(folder, "config", *where, "merge.default", "x")
        for key in PROGRAMS:
            git(folder, "config", *where, key, tmp_path / "trap")

    yield arm
    assert not (tmp_path / "RAN").exists()


@pytest.mark.parametrize("packed", [False, True])
def test_objects_that_are_already_there_keep_their_dates(project, packed):
    a, b = project.worktrees("a", "b")
    edit(project.main / "price.py", 3, "A")
    edit(project.main / "price.py", 30, "B")
    commit(project.main)  # It has the blob and the tree that the merge will make.
    git(project.main, "tag", "kept")
    git(project.main, "reset", "--hard", "HEAD~")
    edit(a / "price.py", 3, "A")
    edit(b / "price.py", 30, "B")
    commit(a)
    git(a, "reset", "HEAD~")  # And these are those of the work.
    if packed:
        git(project.main, "gc")
    assert project.conflicts() == {}


def test_no_program_is_run_that_a_config_names(project, trap, tmp_path):
    write(project.main, ".gitattributes", "price.py merge=x diff=x\ntax.py filter=x\n")
    commit(project.main)
    for folder in project.worktrees("a", "b"):
        for name in ("price.py", "tax.py", "lib/util.py"):
            edit(folder / name, 3, folder.name)
    trap(project.main)
    trap(project.main, "--file", tmp_path / ".gitconfig")
    assert project.conflicts() == {"a b": ["lib/util.py", "price.py"]}


def test_a_submodule_is_its_commit_and_is_never_entered(project, trap, tmp_path):
    library = new_checkout(tmp_path / "library")
    write(library, ".gitattributes", "* filter=x\n")
    write(library, "code", "one\n")
    commit(library)
    local = ("-c", "protocol.file.allow=always", "submodule")
    git(project.main, *local, "add", library, "sub")
    git(project.main, "config", "--file", ".gitmodules", "submodule.sub.ignore", "none")
    commit(project.main)
    folders = project.worktrees(*"abc")
    for folder in folders:
        git(folder, *local, "update", "--init")
        if folder.name != "c":
            write(folder, "sub/new", folder.name)
            commit(folder / "sub")
        write(folder, "sub/code", f"{folder.name * 3}\n")
    git(folders[0], "add", "sub")
    for folder in folders:
        write(new_checkout(folder / "nested"), "file", folder.name)
        trap(folder / "sub")
    assert project.conflicts() == {"a b": ["sub"]}


def test_a_partial_clone_fetches_nothing(project, trap):
    a = project.clone("a", "--filter=blob:none")
    edit(project.main / "price.py", 3, "never downloaded")
    commit(project.main)
    git(a, "fetch")
    edit(a / "price.py", 3, "A")
    trap(a)
    assert project.judge().problems
    write(a, ".git/refs/heads/main", "1" * 40)
    assert project.judge().problems


def test_the_callers_git_variables_are_dropped(project, monkeypatch):
    for folder in project.worktrees("a", "b"):
        edit(folder / "price.py", 3, folder.name)
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.main / ".git/index"))
    monkeypatch.setenv("GIT_COMMON_DIR", str(project.main / ".git"))
    assert project.conflicts() == {"a b": ["price.py"]}


def test_an_agents_own_git_never_fails_while_polls_run(project):
    a, b = project.worktrees("a", "b")
    edit(b / "price.py", 3, "B")

    def work():
        for number in range(8):
            edit(a / "price.py", 3, f"A{number}")
            git(a, "stash")
            git(a, "stash", "pop")
            commit(a)
            commit(project.main)
            git(a, "rebase", "main")
            git(a, "gc", "--quiet")

    with ThreadPoolExecutor() as pool:
        agent, polls = pool.submit(work), 0
        while not agent.done():
            judge(project.agents, {}, str(project.scratch))
            polls += 1
        agent.result()
    assert polls > 1
    assert project.conflicts() == {"a b": ["price.py"]}


def test_copies_are_private_and_the_next_poll_clears_a_killed_ones(tmp_path):
    dying = """import os, sys
from tundish.sources.git.scratch import private_folder
with private_folder(sys.argv[1]) as folder:
    (folder / "copy").touch()
    os.kill(os.getpid(), 9)"""
    with private_folder(str(tmp_path)) as running:
        assert stat.S_IMODE(running.stat().st_mode) == 0o700
        subprocess.run([sys.executable, "-c", dying, tmp_path], cwd=ROOT)
        assert len(list(tmp_path.glob("*/copy"))) == 1
        judge([], {}, str(tmp_path))
        assert list(tmp_path.iterdir()) == [running]
    assert not os.listdir(tmp_path)
