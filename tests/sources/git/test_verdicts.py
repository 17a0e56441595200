"""Which conflicts count."""

import os
import shutil
from dataclasses import replace

import pytest
from support.clones import commit, edit, lines, summary, write
from support.repositories import git

from tundish.sources.git import scratch, untracked, work


def test_work_conflicts_whether_it_is_unstaged_staged_or_committed(project):
    a, b, c, d = project.worktrees(*"abcd")
    edit(a / "price.py", 3, "A")
    edit(b / "price.py", 3, "B")
    edit(c / "price.py", 30, "far away")
    edit(d / "price.py", 30, "far away")
    for step in (("status",), ("add", "price.py"), ("commit", "-m", "B")):
        git(b, *step)
        verdicts = project.judge()
        assert summary(verdicts) == {"a b": ["price.py"]}
        committed = {each.other.who.name: each.is_committed for each in verdicts.conflicts}
        assert committed == {"a": False, "b": step[0] == "commit"}
    git(a, "checkout", "price.py")
    assert project.conflicts() == {}


def test_new_files_deletions_renames_and_a_file_in_a_folders_way(project):
    a, b = project.worktrees("a", "b")
    for folder in (a, b):
        write(folder, "new.py", folder.name)
        write(folder, "same.py", "same")
    (a / "tax.py").unlink()
    edit(b / "tax.py", 3, "B")
    edit((a / "price.py").rename(a / "cost.py"), 3, "A")
    edit(b / "price.py", 3, "B")
    write(a, "docs", "a file")
    write(b, "docs/index", "a folder")
    (a / "lib/util.py").rename(a / "lib/tools.py")
    edit(b / "lib/util.py", 3, "follows the rename")
    assert project.conflicts() == {"a b": ["docs", "new.py", "price.py", "tax.py"]}


def test_a_stacked_branch_conflicts_only_with_what_came_after_it(project):
    (a,) = project.worktrees("a")
    edit(a / "price.py", 3, "A")
    commit(a)
    (b,) = project.worktrees("b", start="a")
    edit(b / "price.py", 3, "B")
    assert project.conflicts() == {}
    edit(a / "price.py", 3, "A again")
    assert project.conflicts() == {"a b": ["price.py"]}


def test_being_behind_the_base_is_not_the_other_agents_doing(project):
    (behind,) = project.worktrees("behind")
    edit(behind / "price.py", 3, "mine")
    edit(project.main / "price.py", 3, "theirs")
    commit(project.main)
    (fresh,) = project.worktrees("fresh")
    assert project.conflicts() == {"behind": ["price.py"]}
    edit(fresh / "price.py", 30, "elsewhere in the file")
    assert project.conflicts() == {"behind": ["price.py"]}
    edit(behind / "price.py", 30, "there too")
    assert project.conflicts() == {"behind": ["price.py"], "behind fresh": ["price.py"]}


def test_work_that_the_base_has_squashed_in_collides_with_nobody(project):
    done, old = project.worktrees("done", "old")
    edit(done / "price.py", 3, "done")
    edit(old / "price.py", 3, "old")
    commit(done)
    assert project.conflicts() == {"done old": ["price.py"]}
    git(project.main, "merge", "--squash", "done")
    commit(project.main)
    (fresh,) = project.worktrees("fresh")
    edit(fresh / "price.py", 3, "builds on it")
    assert project.conflicts() == {"old": ["price.py"], "fresh old": ["price.py"]}
    edit(done / "price.py", 30, "goes on")
    assert "done fresh" not in project.conflicts()


def test_squashed_work_stays_done_when_the_base_changes_its_lines_again(project):
    done, old = project.worktrees("done", "old")
    edit(done / "price.py", 3, "done")
    edit(done / "tax.py", 3, "done")
    commit(done)
    edit(project.main / "price.py", 30, "before")
    commit(project.main)
    git(project.main, "merge", "--squash", "done")
    commit(project.main)
    edit(project.main / "price.py", 3, "after")
    commit(project.main)
    (fresh,) = project.worktrees("fresh")
    for folder in (old, fresh):
        edit(folder / "price.py", 3, folder.name)
    write(done, "notes", "left lying")
    others = {"old": ["price.py"], "fresh old": ["price.py"]}
    assert project.conflicts() == others
    commit(done)  # Now it has something to merge, and git would stop at the old work.
    assert project.conflicts() == {**others, "done": ["price.py"]}


def test_a_folder_that_the_base_moved_or_split(project):
    write(project.main, "lib/other.py", lines("other"))
    commit(project.main)
    (a,) = project.worktrees("a")
    write(a, "lib/new.py", "new")
    git(project.main, "mv", "lib", "src")
    commit(project.main)
    assert project.conflicts() == {"a": ["src/new.py"]}
    write(project.main, "more/keep", "")
    git(project.main, "mv", "src/other.py", "more")
    commit(project.main)
    assert project.conflicts() == {"a": ["lib"]}


def test_branches_that_have_merged_each_other(project):
    a, b = project.worktrees("a", "b")
    for folder, line in ((a, 3), (b, 30)):
        edit(folder / "price.py", line, folder.name)
        commit(folder)
    git(a, "merge", "b")
    git(b, "merge", "a~")
    edit(a / "price.py", 3, "a again")
    edit(b / "price.py", 30, "b again")
    assert project.conflicts() == {}
    edit(b / "price.py", 3, "b")
    assert project.conflicts() == {"a b": ["price.py"]}


def test_the_base_is_what_origin_names_and_the_one_that_is_ahead(project):
    git(project.main, "switch", "--create", "trunk")
    a = project.clone("a")
    edit(a / "price.py", 3, "A")
    edit(project.main / "price.py", 3, "trunk")
    commit(project.main)
    assert project.conflicts() == {}  # It never fetches.
    git(a, "fetch")
    assert [(c.base, c.files) for c in project.judge().conflicts] == [
        ("origin/trunk", ["price.py"])
    ]
    git(a, "branch", "--force", "trunk", "origin/trunk")
    git(a, "update-ref", "refs/remotes/origin/trunk", "trunk~")
    assert project.conflicts() == {"a": ["price.py"]}


@pytest.mark.parametrize(("name", "more"), [("master", {"a": ["tax.py"]}), ("trunk", {})])
def test_master_is_a_base_and_overlaps_need_none(project, name, more):
    a, b = project.worktrees("a", "b")
    git(project.main, "branch", "--move", name)
    for folder, file in ((a, "price.py"), (b, "price.py"), (a, "tax.py"), (project.main, "tax.py")):
        edit(folder / file, 3, folder.name)
    commit(project.main)
    assert project.conflicts() == {"a b": ["price.py"], **more}


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
def test_a_folder_in_the_middle_of_something_is_left_undecided(project, command):
    a, b, c = project.worktrees(*"abc")
    for folder in (a, b, c):
        edit(folder / "price.py", 3, folder.name)
        commit(folder)
    assert git(a, command, "b", check=False).returncode
    git(a, "add", "price.py")
    verdicts = project.judge()
    assert (summary(verdicts), verdicts.problems) == ({"b c": ["price.py"]}, {})
    busy, *others = project.agents
    pairs = {pair for other in others for pair in ((busy, other), (other, busy))}
    assert verdicts.undecided == {(busy, None), *pairs}


def test_removed_folders_one_subscribers_and_other_repositories_are_not_compared(project):
    for folder in project.worktrees(*"abcd"):
        edit(folder / "price.py", 3, folder.name)
    a, b, c, d = project.agents
    shutil.rmtree(d.path)
    project.agents = [a, replace(b, who=a.who), replace(c, repository="other"), d]
    project.agents.append(replace(d, path=str(project.root)))
    assert project.conflicts() == {}


def test_nothing_is_merged_without_a_file_in_common_or_without_a_change(project, monkeypatch):
    merges, merge = [], scratch.Scratch._merge
    monkeypatch.setattr(scratch.Scratch, "_merge", lambda *a: merges.append(a) or merge(*a))
    a, b, c = project.worktrees(*"abc")
    for folder, name in ((a, "lib/new.py"), (b, "lib/new.py"), (c, "lib/other.py")):
        write(folder, name, folder.name)
    for _ in range(2):
        assert (project.conflicts(), len(merges)) == ({"a b": ["lib/new.py"]}, 1)
    write(a, "lib/new.py", "b")
    assert (project.conflicts(), len(merges)) == ({}, 2)


def test_ignored_large_and_filtered_files_are_not_judged(project, tmp_path):
    write(project.main, ".gitattributes", "*.bin filter=lfs\nNEWS* merge=union\ntax.py -merge\n")
    write(project.main, ".gitignore", "*.log\n")
    write(project.main, ".git/info/exclude", ".env\n")
    write(tmp_path, ".gitconfig", "[core]\nexcludesFile = ~/ignored\n")
    write(tmp_path, "ignored", "*.swp\n")
    commit(project.main)
    a, b = project.worktrees("a", "b")
    for folder, line in ((a, 3), (b, 30)):
        for name in ("x.log", ".env", "x.swp", "x.bin", "NEWS [1]"):
            write(folder, name, folder.name)
        write(folder, "limit", folder.name * scratch.LARGEST_BYTES)
        edit(folder / "tax.py", line, folder.name)
        os.mkfifo(folder / "pipe")
    write(a, "large", "a" * (scratch.LARGEST_BYTES + 1))
    write(b, "large", "b")
    for _ in range(2):
        assert project.conflicts() == {"a b": ["limit", "tax.py"]}
        for folder in (a, b):
            git(folder, "config", "core.excludesFile", tmp_path / "ignored")
            commit(folder)


@pytest.mark.parametrize(("limit", "room"), [("MOST_FILES", 3), ("MOST_BYTES", 3000)])
def test_of_many_untracked_files_only_those_that_matter_are_read(project, monkeypatch, limit, room):
    read, add = [], work.Work._add
    monkeypatch.setattr(work.Work, "_add", lambda *a: read.append(len(a[1])) or add(*a))
    monkeypatch.setattr(untracked, limit, room)
    a, b = project.worktrees("a", "b")
    for number in range(10, 30):
        write(a, f"lib/build/{number}", "a" * 1000)
    (a / "price.py").rename(a / "lib/moved.py")
    edit(b / "price.py", 3, "follows the rename")
    write(b, "lib/build/28", "b")
    write(project.main, "lib/build/29", "main")
    commit(project.main)
    assert project.conflicts() == {"a": ["lib/build/29"], "a b": ["lib/build/28"]}
    assert (max(read), project.judge().crowded) == (5, [])
    shutil.copytree(a / "lib/build", b / "lib/build", dirs_exist_ok=True)
    assert project.judge().crowded == project.agents
    assert max(read) <= 7


def test_an_edit_of_the_same_size_in_the_second_of_the_checkout(project):
    a, b = project.worktrees("a", "b")
    git(a, "config", "core.trustCtime", "false")
    for folder in (a, b):
        os.utime(folder / "price.py", (1e9, 1e9))
        git(folder, "status")
        os.utime(project.main / ".git/worktrees" / folder.name / "index", (1e9, 1e9))
        edit(folder / "price.py", 3, f"price.py {folder.name}")
        os.utime(folder / "price.py", (1e9, 1e9))
    assert project.conflicts() == {"a b": ["price.py"]}
