"""Which branch on GitHub a checkout hears of."""

import pytest
from support.repositories import NO_SETTINGS, git, new_checkout

FORK = "git@github.com:ann/widgets.git"


@pytest.fixture
def engine():
    return "sqlite"


@pytest.fixture
def heard(github, widgets, inbox, tmp_path, monkeypatch):
    """Run git commands in a clone that is on `topic`, and say whose check it then hears of."""
    for name, value in NO_SETTINGS.items():
        monkeypatch.setenv(name, value)
    fork = github.create("ann/widgets", parent=widgets)
    for repo, names in ((widgets, ["main", "fix", "shared"]), (fork, ["main", "topic", "fix"])):
        for name in names:
            repo.branch(name).status(f"{repo.nameWithOwner}:{name}", "FAILURE")
    pr = fork.ref("refs/heads/fix").open_pull_request(7, into=widgets)
    pr.head.status("#7", "FAILURE")
    fork.ref("refs/heads/fix").target.rollup.contexts.clear()
    inbox.poll()
    folder = new_checkout(tmp_path / "clone")
    git(folder, "checkout", "-b", "topic")
    git(folder, "commit", "--allow-empty", "--message", "Work")
    monkeypatch.chdir(folder)

    def run(*commands):
        for command in commands:
            git(folder, *command.split())
        outcome = inbox.try_poll()
        return " ".join([line.split()[1] for line in outcome.lines] + outcome.faults)

    return run


def tracking(remote, ref):
    return [f"config branch.topic.remote {remote}", f"config branch.topic.merge refs/{ref}"]


MINE = f"remote add mine {FORK}"


@pytest.mark.parametrize(
    ("commands", "branch"),
    [
        ([], ""),
        (tracking("origin", "heads/fix"), "acme/widgets:fix"),
        ([*tracking("origin", "heads/fix"), "branch -m shared"], "acme/widgets:shared"),
        ([*tracking("origin", "heads/main"), "branch -D main"], ""),
        ([*tracking("origin", "heads/fix"), "branch fix"], ""),
        ([*tracking(".", "heads/fix")], ""),
        ([MINE], ""),
        ([MINE, *tracking("mine", "heads/topic")], "ann/widgets:topic"),
        ([MINE, "config remote.pushDefault mine"], "ann/widgets:topic"),
        (
            [*tracking("origin", "heads/main"), f"config branch.topic.pushRemote {FORK}"],
            "ann/widgets:topic",
        ),
        ([f"remote set-url --push origin {FORK}"], "ann/widgets:topic"),
        (["remote set-url --push origin no_push", "branch -m fix"], "acme/widgets:fix"),
        ([MINE, "remote remove origin"], "ann/widgets:topic"),
        (
            ["config url.git@github.com:.insteadOf gh:", *tracking("gh:ann/widgets", "heads/fix")],
            "ann/widgets:topic",
        ),
        ([*tracking(FORK, "heads/fix"), "branch -m ann/fix"], "#7"),
        ([*tracking("origin", "pull/7/head"), "branch -m fix"], "#7"),
        (["branch -m fix", "checkout --detach"], "acme/widgets:fix"),
        ([*tracking("origin", "heads/fix"), "checkout --detach"], "acme/widgets:fix"),
        (["branch -m fix", "branch shared", "checkout --detach"], ""),
        (["checkout --detach main"], ""),
        (
            ["update-ref refs/remotes/origin/fix @", "checkout --detach", "branch -D topic"],
            "acme/widgets:fix",
        ),
        (["remote remove origin"], ""),
        (["remote remove origin", "checkout --detach"], ""),
    ],
)
def test_it_hears_of_the_branch_that_git_would_push_to(heard, commands, branch):
    assert heard(*commands) == branch


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        (["remote set-url origin /srv/widgets"], "its remote is a folder"),
        (
            ["remote set-url origin https://git.example.org:8443/a/b"],
            "GH_HOST=git.example.org:8443",
        ),
        ([MINE, "remote rename origin theirs"], "git push --set-upstream"),
    ],
)
def test_one_that_cannot_be_polled_says_why(heard, commands, cause):
    assert cause in heard(*commands)


def test_a_detached_checkout_that_moves_on_has_its_facts_closed(heard, inbox):
    assert heard("branch -m fix", "checkout --detach") == "acme/widgets:fix"
    heard("commit --allow-empty --message More")
    assert [(item["branch"], item["open"]) for item in inbox.payloads()[-2:]] == [
        (None, True),
        (None, False),
    ]


def test_nothing_that_the_repository_names_is_run(heard, tmp_path):
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    heard("branch -m fix", "checkout --detach")
    (tmp_path / "clone/.git/refs/heads/missing").write_text("1" * 40 + "\n")
    names = ("core.fsmonitor", "core.sshCommand", "core.pager", "pager.config", "credential.helper")
    partial = ("core.repositoryFormatVersion 1", "extensions.partialClone origin")
    heard(*(f"config {each}" for each in (*partial, *(f"{name} {program}" for name in names))))
    assert not (tmp_path / "ran").exists()
