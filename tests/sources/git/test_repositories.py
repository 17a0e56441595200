"""The kinds of repository that there are. `project` also checks that each is left untouched."""

import os

import pytest
from support.clones import Project, commit, edit, lines, summary, write
from support.repositories import git

from tundish.sources.git.program import GitError


def collide(project, a, b):
    """Edits far apart merge, and those of one line do not."""
    edit(a / "price.py", 3, "A")
    edit(b / "price.py", 30, "B")
    assert project.conflicts() == {}
    edit(b / "price.py", 3, "B")
    assert project.conflicts() == {"a b": ["price.py"]}


def test_separate_clones_with_commits_of_their_own(project):
    a, b = project.clone("a"), project.clone("b")
    for folder in (a, b):
        write(folder, folder.name, "own")
        commit(folder)
    collide(project, a, b)


def test_sha256(each_git, tmp_path):
    project = Project(tmp_path, "--object-format=sha256")
    collide(project, *project.worktrees("a", "b"))


@pytest.mark.parametrize("each_git", ["newest"], indirect=True)
def test_reftable(each_git, tmp_path):
    project = Project(tmp_path, "--ref-format=reftable")
    a, b = project.worktrees("a", "b")
    collide(project, a, b)
    commit(a)
    commit(b)
    git(a, "cherry-pick", "b", check=False)
    git(a, "add", "price.py")
    assert (project.agents[0], None) in project.judge().undecided


@pytest.mark.parametrize("setting", ["core.splitIndex", "feature.manyFiles"])
def test_other_kinds_of_index(project, setting):
    git(project.main, "config", setting, "true")
    a, b = project.worktrees("a", "b")
    git(a, "status")
    assert any(project.main.glob(".git/worktrees/a/sharedindex.*")) == ("split" in setting)
    collide(project, a, b)


@pytest.mark.parametrize(
    "how", ["--sparse-index docs", "--no-sparse-index docs", "--no-cone /*.py"]
)
def test_what_a_sparse_checkout_leaves_out_is_not_deleted(project, how):
    a, b = project.worktrees("a", "b")
    git(a, "sparse-checkout", "set", *how.split())
    assert not (a / "lib").exists()
    edit(b / "lib/util.py", 3, "B")
    collide(project, a, b)
    write(a, "lib/util.py", lines("lib/util.py", l3="A"))
    assert project.conflicts() == {"a b": ["lib/util.py", "price.py"]}


def test_what_is_staged_outside_a_sparse_index_is_work(project):
    a, b = project.worktrees("a", "b")
    for folder in (a, b):
        edit(folder / "lib/util.py", 3, folder.name)
    commit(a)
    git(a, "sparse-checkout", "set", "--sparse-index", "docs")
    git(a, "reset", "--soft", "main")
    assert project.conflicts() == {"a b": ["lib/util.py"]}


def test_a_shallow_clone_is_judged_if_there_is_a_common_commit(project):
    a = project.clone("a", "--depth=1")
    collide(project, a, project.clone("b", "--depth=1"))
    for _ in range(2):
        commit(project.main)
    git(a, "fetch", "--depth=1")
    verdicts = project.judge()
    lost, other = project.agents
    assert "shallow" in verdicts.problems.pop(lost) and not verdicts.problems
    assert verdicts.undecided == {(lost, None), (lost, other), (other, lost)}


def test_a_shallow_clone_does_not_cut_a_whole_ones_history(project):
    (a,) = project.worktrees("a")
    commit(project.main)
    collide(project, a, project.clone("b", "--depth=1"))


def test_a_partial_clone_is_judged_as_far_as_it_has_the_files(project):
    a = project.clone("a", "--filter=blob:none")
    collide(project, a, project.clone("b", "--filter=blob:none"))
    edit(project.main / "tax.py", 3, "never downloaded")
    commit(project.main)
    git(a, "fetch")
    assert project.conflicts() == {"a b": ["price.py"]}
    edit(a / "tax.py", 30, "A")
    verdicts = project.judge()
    assert project.agents[0] in verdicts.problems
    assert (project.agents[0], None) in verdicts.undecided
    assert "a" not in summary(verdicts)


@pytest.mark.parametrize("how", ["config", "attributes", "attributes left out", "committed"])
def test_line_ends_are_converted_as_git_would(project, how):
    if how == "committed":  # Git leaves alone a file that it already has with CRLF.
        write(project.main, "price.py", lines().replace("\n", "\r\n"))
    if "attributes" in how:
        write(project.main, ".gitattributes", "*.py text eol=crlf\n")
    commit(project.main)
    git(project.main, "config", "core.autocrlf", str("attributes" not in how))
    a, b = project.worktrees("a", "b")
    if how == "attributes left out":
        git(a, "sparse-checkout", "set", "--no-cone", "/*.py")
    assert b"\r\n" in (a / "price.py").read_bytes()
    edit(b / "price.py", 20, "committed")
    commit(b)
    collide(project, a, b)


def test_odd_names(each_git, tmp_path):
    (root := tmp_path / 'a: "b"\n\\é').mkdir()
    project = Project(root)
    names = ["-rf", " a b ", 'q"\\', "new\nline", "tab\t", ":(glob)*", "é/日本", "$(x)", "\udcff"]
    for folder in project.worktrees("a", "b"):
        for name in names:
            write(folder, name, folder.name)
        (folder / "link").symlink_to(f"/nowhere/{folder.name}")
    expected = [*sorted([*names[:-1], "link"]), "\\xff"]
    assert project.conflicts() == {"a b": expected}


def test_branches_with_no_commits(project):
    a, b = project.enrol("a", "b")
    for folder in (a, b):
        git(project.root, "init", "--initial-branch", folder.name, folder)
    assert project.conflicts() == {}
    write(a, "README", "A")
    write(b, "README", "B")
    assert project.conflicts() == {"a b": ["README"]}
    commit(a)
    assert project.conflicts() == {"a b": ["README"]}
    commit(b)
    assert project.conflicts() == {}  # Git does not merge unrelated histories.


def test_a_broken_repository_is_a_problem_for_itself_alone(project):
    a, b, _ = project.worktrees(*"abc")
    collide(project, a, b)
    write(project.main, ".git/worktrees/c/index", "rubbish" * 9)
    verdicts = project.judge()
    assert summary(verdicts) == {"a b": ["price.py"]}
    assert [folder.who.name for folder in verdicts.problems] == ["c"]


def test_with_no_git_nothing_is_decided(project, monkeypatch):
    project.worktrees("a")
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(GitError, match="not on PATH"):
        project.judge()
