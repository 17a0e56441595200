"""The subscriber that `@here` stands for, in repositories that the real git made."""

import os
import shutil
import subprocess
import sys

import pytest
from support.repositories import NO_SETTINGS, TOOLS, git, new_checkout, new_worktree

from tundish.config.values import check_name
from tundish.errors import TundishError
from tundish.inbox.subscribers import identify

MAIN = "widgets:main:610fcf78c9ee"


def here(folder):
    return identify("@here", str(folder))


def pretend_checkout(folder, origin, branch=b"main"):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/HEAD").write_bytes(b"ref: refs/heads/" + branch + b"\n")
    (folder / ".git/config").write_text(f'[remote "origin"]\n\turl = "{origin}"\n')
    return folder


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name, value in NO_SETTINGS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def checkout(tmp_path):
    return new_checkout(tmp_path / "w")


@pytest.mark.parametrize(
    ("repo", "branch", "name"),
    [
        ("acme/widgets", "main", "widgets:main:610fcf78c9ee"),
        ("Acme/Widgets", "main", "widgets:main:610fcf78c9ee"),
        ("acme/widgets", "Main", "widgets:Main:ab996bdf215a"),
        ("other/widgets", "main", "widgets:main:8c21ca08b727"),
        ("acme/widgets", "feat/a", "widgets:feat-a:0010a2cdec6d"),
        ("acme/widgets", "feat-a", "widgets:feat-a:704e02b4686b"),
        ("acme/widgets", "修正", "widgets:_:7e4f2a32e7de"),
        ("acme/widgets", "größe/$(x)", "widgets:gr-e-x:26f22ac8569f"),
        ("group/team/-tools", "v1.2_rc", "tools:v1.2_rc:cd1e219476f0"),
        (
            "a/" + "r" * 99,
            "b" * 200,
            "rrrrrrrrrrrrrrrrrrrr:bbbbbbbbbbbbbbbbbbbbbbbbbbbbbb:83a7b98a3393",
        ),
    ],
)
def test_released_names_never_change(tmp_path, repo, branch, name):
    folder = pretend_checkout(tmp_path, f"git@github.com:{repo}.git", branch.encode())
    assert vars(here(folder)) == {
        "name": check_name("subscriber", name),
        "is_here": True,
        "host": "github.com",
        "repo": repo,
        "branch": branch,
        "folder": str(folder),
    }


def test_released_names_of_folders_never_change():
    assert here("/no such/My Folder").name == "My-Folder:220976624c2f"
    assert here("/").name == "_:2944a91f9844"


def test_hashlib_gives_the_same_name(checkout, monkeypatch):
    import hashlib  # noqa: F401

    monkeypatch.setitem(sys.modules, "_blake2", None)
    assert here(checkout).name == MAIN


@pytest.mark.parametrize(
    ("origin", "host", "repo"),
    [
        ("git@github.com:acme/widgets.git", "github.com", "acme/widgets"),
        ("git@work:/acme/widgets", "work", "acme/widgets"),
        ("[git@example.org:22]:acme/widgets", "example.org", "acme/widgets"),
        ("ssh://git@ssh.github.com:443/acme/widgets.git/", "ssh.github.com", "acme/widgets"),
        ("https://GitHub.com/Acme/Widgets.GIT", "github.com", "Acme/Widgets"),
        ("https://ann:secret@example.org:8443/acme/widgets", "example.org", "acme/widgets"),
        ("https://ann:se/cr@t#;@example.org/acme/widgets", "example.org", "acme/widgets"),
        ("https://secret@example.org/acme/widgets?token=secret", "example.org", "acme/widgets"),
        ("ann:secret@example.org:acme/widgets", "example.org", "acme/widgets"),
        ("file:///acme/widgets.git", None, "acme/widgets"),
        ("/acme/widgets/.git", None, "acme/widgets"),
    ],
)
def test_a_repository_is_the_path_of_its_origin(tmp_path, origin, host, repo):
    found = here(pretend_checkout(tmp_path, origin))
    assert (found.name, found.host, found.repo) == (MAIN, host, repo)


def test_a_relative_origin_starts_at_the_main_folder(tmp_path):
    one, other = (new_checkout(tmp_path / name / "w", "../origin.git") for name in "ab")
    assert here(one).name != here(other).name
    assert here(new_worktree(one, "b")).repo == str(tmp_path / "a/origin").lstrip("/")


@pytest.mark.parametrize(
    "config",
    [
        '[core]\r\n[remote "origin"]\r\n\turl = "git@github.com:acme/widgets.git"\r\n',
        '[REMOTE "origin"] URL=git@github.com:acme/"widgets" ; "old"\n url = git@x.org:second\n',
        '[remote "Origin"]\nurl = git@x.org:no\n[remote.origin]\nurl = git@x.org:acme/widgets#1\n',
        '[remote "origin"]\n# url = git@x.org:no\npushurl = git@x.org:no\nurl = git@x.org:acme/\\\n'
        "widgets\n",
        "[include]\npath = more\n",
        '[url "git@x.org:acme/"]\ninsteadOf = a.b:\n[remote "origin"]\nurl = a.b:widgets\n',
    ],
)
def test_every_way_to_write_the_config(checkout, config):
    (checkout / ".git/more").write_text('[remote "origin"]\nurl = git@x.org:acme/widgets\n')
    (checkout / ".git/config").write_bytes(config.encode())
    assert here(checkout).name == MAIN


def test_a_shorthand_from_the_users_own_config(tmp_path, monkeypatch):
    (tmp_path / "global").write_text('[url "git@github.com:acme/"]\ninsteadOf = work:\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "global"))
    found = here(new_checkout(tmp_path / "w", "work:widgets"))
    assert (found.name, found.host) == (MAIN, "github.com")


def test_worktrees_subfolders_and_links_start_no_program(checkout, tmp_path, monkeypatch):
    worktree = new_worktree(checkout, "feat/a")
    (worktree / "src/.git").mkdir(parents=True)
    (tmp_path / "link").symlink_to("w-feat_a/src")
    monkeypatch.delattr(subprocess, "run")
    monkeypatch.setenv("GIT_DIR", str(checkout / ".git"))
    monkeypatch.chdir(worktree / "src")
    assert here(checkout).name == MAIN
    assert here(worktree).branch == "feat/a"
    assert here(worktree) == here(tmp_path / "link") == identify("@here")


def test_a_submodule_is_its_own_repository(checkout, tmp_path):
    part = new_checkout(tmp_path / "part", None, "trunk")
    git(checkout, "-c", "protocol.file.allow=always", "submodule", "add", part, "vendor/part")
    assert here(checkout / "vendor/part").name.startswith("part:trunk:")


@pytest.mark.parametrize("how", ["--merge", "--apply"])
def test_a_rebase_keeps_its_branch(checkout, how):
    worktree = new_worktree(checkout, "a")
    for folder in (checkout, worktree):
        (folder / "file").write_text(folder.name)
        git(folder, "add", "file")
        git(folder, "commit", "--message", "Clash")
    before = here(worktree)
    git(worktree, "rebase", how, "main", check=False)
    assert git(worktree, "branch", "--show-current").stdout == b""
    assert here(worktree) == before


@pytest.mark.parametrize("start", ["main", "--detach"])
def test_a_bisect_keeps_its_branch_or_the_lack_of_one(checkout, start):
    for _ in range(3):
        git(checkout, "commit", "--allow-empty", "--message", "More")
    git(checkout, "checkout", start)
    before = here(checkout)
    git(checkout, "bisect", "start", "HEAD", "HEAD~3")
    assert git(checkout, "branch", "--show-current").stdout == b""
    assert here(checkout) == before


def test_a_detached_checkout_is_named_after_its_folder(checkout, tmp_path):
    other = new_checkout(tmp_path / "other/w")
    for folder in (checkout, other):
        git(folder, "checkout", "--detach")
    (checkout / "src").mkdir()
    found = here(checkout / "src")
    assert (found.name[:2], found.repo, found.branch) == ("w:", "acme/widgets", None)
    assert found == here(checkout) != here(other)


def test_without_an_origin_the_main_folder_is_the_repository(tmp_path):
    one, other = (new_checkout(tmp_path / name / "w", None) for name in "ab")
    found = here(worktree := new_worktree(one, "b"))
    assert (found.name[:4], found.host, found.repo, found.branch) == ("w:b:", None, None, "b")
    git(one, "worktree", "remove", worktree)
    git(one, "checkout", "b")
    git(other, "checkout", "-b", "b")
    assert found.name == here(one).name != here(other).name


def test_a_branch_with_no_commit(checkout):
    git(checkout, "checkout", "--orphan", "new")
    assert here(checkout).branch == "new"


def test_branches_that_are_not_utf_8_stay_apart(tmp_path):
    one, other = (pretend_checkout(tmp_path / str(n), "a@b:c", bytes([n])) for n in (254, 255))
    assert here(one).branch == "\ufffd" and here(one).name != here(other).name


def test_a_removed_worktree_does_not_become_the_checkout_around_it(checkout, monkeypatch):
    git(checkout, "worktree", "add", "inner")
    monkeypatch.chdir(checkout / "inner")
    shutil.rmtree(checkout / "inner")
    assert here(checkout / "inner").branch is None
    with pytest.raises(TundishError, match="@here cannot tell what folder this is"):
        identify("@here")


def test_reftable_asks_git(tmp_path, monkeypatch):
    if not (TOOLS / "newest/bin/git").exists():
        pytest.skip("a git that knows reftable is not installed")
    monkeypatch.setenv("PATH", f"{TOOLS}/newest/bin:{os.environ['PATH']}")
    checkout = new_checkout(tmp_path / "w", flags=["--ref-format=reftable"])
    assert here(checkout).name == MAIN
    assert here(new_worktree(checkout, "feat/a")).branch == "feat/a"
    git(checkout, "checkout", "--detach")
    assert here(checkout).branch is None
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(TundishError, match=r"needs git 2\.45"):
        here(checkout)
