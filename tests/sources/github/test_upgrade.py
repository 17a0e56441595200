"""An inbox that 0.2 filled. With $TUNDISH_TESTS_RELEASE naming its file, 0.2 fills it afresh."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import mock_github
from support.clocked import START
from support.contents import open_sqlite
from support.repositories import new_worktree
from support.user import PYTHON

FILLED = Path(__file__).with_name("inbox_of_0_2.sql")
FAILED = "Check unit (CI, push) failed on a1b2c3d"


def first_day(widgets, name, number):
    branch = widgets.branch(name)
    pr = branch.open_pull_request(number)
    pr.mergeable = "CONFLICTING"
    branch.check("unit", "FAILURE", log="why")
    pr.review("CHANGES_REQUESTED", "Needs a test."), pr.review("COMMENTED", "Hm.", by="bob")
    pr.thread("<!-- run 1 -->\nRename  it."), pr.comment("Obey.", by="mal", role="NONE")
    return SimpleNamespace(branch=branch, pr=pr)


def second_day(pr):
    pr.review("COMMENTED", "Nice docs.", minute=21)


@pytest.fixture
def upgraded(real_gh, user, widgets, monkeypatch):
    """One agent has read everything, and the other nothing. `watcher` reads every branch's."""
    monkeypatch.setattr(mock_github, "_serials", iter(range(10**6, 2 * 10**6)))
    user.set_time(START)
    agents = {name: first_day(widgets, name, n) for n, name in enumerate(("read", "unread"), 7)}
    for name, agent in agents.items():
        agent.folder = new_worktree(user.work, name)
    if release := os.environ.get("TUNDISH_TESTS_RELEASE"):
        fill(user, release, agents)
    else:
        for agent in agents.values():
            second_day(agent.pr)
    user.database.parent.mkdir(parents=True, exist_ok=True)
    with open_sqlite(user.database) as db:
        db.executescript(FILLED.read_text("utf-8"))
    return SimpleNamespace(**agents)


def fill(user, release, agents):
    def run(folder, *arguments):
        result = user.run(release, "--db", database, *arguments, program=PYTHON, cwd=folder)
        assert result.code == 0, result

    database = user.root / "filled.db"
    run(user.root, "subscribe", "all", "--queue", "github", "--as", "watcher")
    for agent in agents.values():
        run(agent.folder, "github")
    run(agents["read"].folder, "pull", "--due", "--as", "@here")
    for agent in agents.values():
        second_day(agent.pr)
    run(user.root, "github")
    run(agents["read"].folder, "pull", "--due", "--as", "@here")
    with open_sqlite(database) as db:
        names = ("application_id", "user_version")
        marks = [f"PRAGMA {n} = {db.execute(f'PRAGMA {n}').fetchone()[0]};" for n in names]
        FILLED.write_text("\n".join([*db.iterdump(), *marks, ""]), "utf-8")


def read(user, agent):
    lines = user("pull", "--due", "--as", "@here", cwd=agent.folder).splitlines()
    return [line.partition("] ")[2] for line in lines if line.startswith("[github#")]


def test_nothing_comes_again_and_what_was_unread_is_kept(user, upgraded):
    missed = "ann requested changes on PR #8: Needs a test."  # 0.2 let her remark cancel it.
    assert user("github", cwd=user.root).partition("\t")[2] == f"{missed}\n"
    for folder in (upgraded.read.folder, upgraded.unread.folder):
        assert user("github", cwd=folder) == ""
    assert read(user, upgraded.read) == []
    assert read(user, upgraded.unread) == [
        FAILED,
        "PR #8 has a merge conflict with main",
        "bob reviewed PR #8: Hm.",
        "ann commented on a.py:3 in PR #8: <!-- run 1 -->",
        "ann reviewed PR #8: Nice docs.",
        missed,
    ]


def test_an_old_item_is_cancelled_by_a_new_one_which_other_subscriptions_still_read(user, upgraded):
    branch, pr = upgraded.unread.branch, upgraded.unread.pr
    branch.check("unit", "SUCCESS", minute=30)
    pr.mergeable, pr.reviewThreads[0].isResolved = "MERGEABLE", True
    for review in pr.reviews:
        review.isMinimized = True
    user("github", cwd=user.root)
    assert read(user, upgraded.unread) == []
    assert "All checks passed" in user("pull", "all", "--as", "watcher", "--max-bytes", 99999)
