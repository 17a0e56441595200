"""What agents are told, and when."""

import json
import shutil
import signal

import pytest
from support.clocked import DAY, ClockedInbox
from support.clones import Project, commit, edit, write
from support.hooks import context, event
from support.repositories import git
from support.user import finish, wait_until

from tundish.inbox.feeds import Feed
from tundish.inbox.subscribers import identify
from tundish.sources import life
from tundish.sources.git import poll, untracked
from tundish.system import cache, home


class PolledInbox(ClockedInbox):
    def arrive(self, *folders):
        for folder in folders:
            Feed(self, "@git").see(identify("@here", str(folder)))

    def poll(self):
        """The kind, branch and files of each new item. A closing one has no files."""
        ids = []
        self.problems = poll.poll(Feed(self, "@git"), lambda n, _: ids.append(n)).problems
        new = [item.payload for item in self.items("@git", limit=-1) if item.id in ids]
        return sorted(" ".join([p["kind"], p["branch"], *p["files"] * p["open"]]) for p in new)

    def read(self, folder):
        return self.pull(None, identify("@here", str(folder))).text.splitlines()[1:]

    def standing(self, folder):
        return self.agents(identify("@here", str(folder)))[0].standing


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def rivals(project):
    folders = project.worktrees("a", "b")
    for folder in folders:
        edit(folder / "price.py", 3, folder.name)
    return folders


@pytest.fixture
def inbox(tmp_path, rivals):
    with PolledInbox(tmp_path / "inbox.db", tmp_path) as inbox:
        inbox.arrive(*rivals)
        yield inbox


BOTH, CLOSED = ["overlap a price.py", "overlap b price.py"], ["overlap a", "overlap b"]


def test_both_are_told_once_and_not_after_it_is_over(database, tmp_path, rivals):
    a, b = rivals
    with PolledInbox(database, tmp_path) as inbox:
        inbox.arrive(a, b)
        assert inbox.poll() == BOTH
        assert inbox.read(a) == [
            "[@git#1] Your changes to price.py would conflict with b's, which are not committed "
            "yet. To agree on it: tundish send b <text>"
        ]
        assert inbox.standing(b) == ["conflicts with a in price.py"]
        commit(a)
        assert inbox.poll() == []
        git(b, "checkout", "price.py")
        assert inbox.poll() == CLOSED
        assert (inbox.read(a), inbox.read(b), inbox.standing(b)) == ([], [], [])


def test_it_is_news_again_when_a_file_joins_and_not_when_one_leaves(inbox, rivals):
    a, b = rivals
    inbox.poll()
    write(a, "new", "a")
    for _ in range(2):
        write(b, "new", "b")
        assert inbox.poll() == ["overlap a new price.py", "overlap b new price.py"]
        (b / "new").unlink()
        assert (inbox.poll(), inbox.standing(a)) == ([], ["conflicts with b in price.py"])


def test_it_needs_no_cache(inbox, monkeypatch):
    monkeypatch.setattr(cache, "folder", lambda: None)
    assert inbox.poll() == BOTH


def test_untracked_files_that_went_unread_are_a_problem_in_agents(inbox, rivals, monkeypatch):
    monkeypatch.setattr(untracked, "MOST_FILES", 0)
    for folder in rivals:
        write(folder, "new", folder.name)
    feed = Feed(inbox, "@git")
    assert life.by_hand(feed, feed.machine, lambda: poll.unattended(feed), None, 30, print) == 0
    (agent,) = inbox.agents(identify("@here", str(rivals[0])))
    assert "too many untracked files" in agent.problems[0]


def test_a_lost_item_is_published_again_unless_it_was_read(inbox, rivals):
    inbox.poll()
    inbox.read(rivals[0])
    inbox.poll()
    inbox.purge("@git")
    assert inbox.poll() == ["overlap b price.py"]


@pytest.mark.parametrize("how", ["removed", "unused"])
def test_a_folder_that_is_over_has_its_facts_closed(inbox, rivals, how):
    inbox.poll()
    inbox.now += 3 * DAY
    inbox.arrive(rivals[0])
    assert inbox.poll() == []
    if how == "removed":
        shutil.rmtree(rivals[1])
    inbox.now += how == "unused"
    assert (inbox.poll(), inbox.poll()) == (CLOSED, [])


def test_a_rebase_or_a_problem_closes_nothing(inbox, project, rivals):
    a, b = rivals
    inbox.poll()
    commit(a)
    commit(b)
    git(a, "rebase", "b", check=False)
    assert (inbox.poll(), inbox.problems) == ([], [])
    git(a, "rebase", "--abort")
    write(project.main, ".git/worktrees/a/index", "rubbish" * 9)
    assert inbox.poll() == []
    assert [problem.subscriber for problem in inbox.problems] == [identify("@here", str(a)).name]


def test_a_poll_closes_nothing_that_another_machine_found(inbox, rivals, monkeypatch):
    inbox.poll()
    monkeypatch.setattr(home, "machine", lambda: "another")
    inbox.arrive(rivals[0])
    assert (inbox.poll(), len(inbox.read(rivals[0]))) == ([], 1)


def test_a_folder_goes_by_its_present_branch_and_the_command_is_safe_to_paste(inbox, rivals):
    a, b = rivals
    inbox.poll()
    git(b, "switch", "--create", "$(b)")
    assert inbox.poll() == ["overlap $(b) price.py", "overlap a", "overlap a price.py", "overlap b"]
    assert inbox.read(a)[0].endswith("tundish send '$(b)' <text>")


def test_a_clone_of_a_folder_and_a_base_that_was_fetched(inbox, project, rivals):
    a, b = rivals
    git(b, "checkout", "price.py")
    inbox.arrive(c := project.clone("c"))
    edit(c / "price.py", 3, "c")
    assert inbox.poll() == ["overlap a price.py", "overlap c price.py"]
    assert inbox.read(a)[0].endswith(f"send {identify('@here', str(c)).name} <text>")
    write(project.main, "new", "main")
    commit(project.main)
    write(c, "new", "c")
    git(c, "fetch")
    assert inbox.poll() == ["base c new"]
    assert "to new would conflict with origin/main." in inbox.read(c)[-1]


def test_commits_on_the_base_are_work_to_other_clones_until_they_are_pushed(inbox, project):
    inbox.arrive(c := project.clone("c"), d := project.clone("d"))
    inbox.poll()
    git(c, "switch", "main")
    for folder in (c, d):
        edit(folder / "tax.py", 3, folder.name)
    assert inbox.poll() == ["overlap d tax.py", "overlap main tax.py"]
    commit(c)
    assert inbox.poll() == []
    git(project.main, "pull", c, "main")
    for folder in (c, d):
        git(folder, "fetch")
    assert inbox.poll() == ["base d tax.py", "overlap d", "overlap main"]


def test_a_poll_that_was_overtaken_looks_again(inbox, rivals, monkeypatch):
    def judge_slowly(*arguments):
        monkeypatch.setattr(poll, "judge", judge)
        verdicts = judge(*arguments)
        git(rivals[1], "checkout", "price.py")
        assert inbox.poll() == []
        return verdicts

    judge = poll.judge
    monkeypatch.setattr(poll, "judge", judge_slowly)
    assert inbox.poll() == []


def hook(user, name, folder, *flags):
    stdin = event(name, cwd=str(folder), session_id=folder.name)
    return user("hook", "claude", "--as=@here", *flags, stdin=stdin)


def test_commands_that_race_tell_each_agent_once_and_wake_nobody(user, rivals):
    for folder in rivals:
        hook(user, "SessionStart", folder)
    results = [finish(process) for process in [user.start("git") for _ in range(3)]]
    assert {(result.code, result.err) for result in results} == {(0, "")}
    tags = sorted(line.split("\t")[0] for result in results for line in result.out.splitlines())
    assert tags == ["@git#1", "@git#2"]
    assert hook(user, "Stop", rivals[0]) == ""
    assert "tundish send b" in context(hook(user, "UserPromptSubmit", rivals[0]))


def test_the_hooks_poll_by_themselves(user, rivals):
    hook(user, "SessionStart", rivals[0])
    hook(user, "SessionStart", rivals[1], "--watch=git")
    assert "tundish send b" in wait_until(lambda: hook(user, "UserPromptSubmit", rivals[0]))


def test_an_old_git_is_a_problem_in_agents(user, rivals):
    hook(user, "SessionStart", rivals[0])
    write(user.bin, "git", "#!/bin/sh\necho git version 2.37.9\n")
    (user.bin / "git").chmod(0o755)
    message = user.fails(1, "git")
    assert "git 2.38 or later" in message
    assert json.loads(user("agents", "--json"))["problems"] == [message]


def test_a_poll_that_is_stopped_leaves_no_copy(user, rivals):
    hook(user, "SessionStart", rivals[0])
    stall = f'case "$*" in *" status "*) touch {user.work}/stalled; exec sleep 60; esac'
    write(user.bin, "git", f'#!/bin/sh\n{stall}\nexec {shutil.which("git")} "$@"\n')
    (user.bin / "git").chmod(0o755)
    process = user.start("git", "--every=1s")
    wait_until((user.work / "stalled").exists)
    assert list(user.cache.glob("*git-*/*/index"))
    process.terminate()
    assert finish(process).code == -signal.SIGTERM
    assert not list(user.cache.glob("*git-*"))
