"""`poll` runs in this process, on `inbox`, and asks the mock `github` with no gh."""

import subprocess
from types import SimpleNamespace

import pytest
from support.clocked import ClockedInbox
from support.mock_github import pieces

from tundish.inbox.feeds import Feed
from tundish.inbox.subscribers import Subscriber
from tundish.sources import life
from tundish.sources.github import gh
from tundish.sources.github import poll as polls
from tundish.store.sources import ANY_MACHINE


class PolledInbox(ClockedInbox):
    """The agents of acme/widgets, and their poller."""

    def arrive(self, branch, repo="acme/widgets"):
        Feed(self, "github").see(who := _agent(repo, branch))
        return who

    def read(self, branch="main"):
        """What the branch's agent reads next, without the status line."""
        return self.pull(None, _agent("acme/widgets", branch)).text.partition("\n")[2]

    def payloads(self):
        return [item.payload for item in self.items("github", limit=-1)]

    def try_poll(self, *trusted):
        """As `tundish github`: the first `lines` of its items, its `faults`, and all it `said`."""
        feed, result = Feed(self, "github"), SimpleNamespace(lines=[], said=[])

        def poll():
            outcome = polls.by_hand(
                feed, trusted, 900, lambda _, text: result.lines.append(text.partition("\n")[0])
            )
            result.is_lost = outcome.is_lost
            return outcome

        life.by_hand(feed, ANY_MACHINE, poll, None, 60, result.said.append)
        result.faults = [line for line in result.said if not line.startswith("left out")]
        return result

    def poll(self, *trusted):
        outcome = self.try_poll(*trusted)
        assert outcome.faults == []
        return outcome.lines


def _agent(repo, branch):
    return Subscriber(f"{repo.partition('/')[2]}:{branch}", True, "github.com", repo, branch)


@pytest.fixture
def inbox(database, github, tmp_path, monkeypatch):
    def ask_the_mock(command, _seconds, stdin, env):
        status, reply = github.answer(env["GH_HOST"], f"/{command[3]}", stdin)
        headers = "".join(f"{name}: {value}\r\n" for name, value in github.headers.items())
        yield f"HTTP/1.1 {status}\n{headers}\r\n".encode()
        if status != 200:
            complaint = f"gh: {reply['message']} (HTTP {status})"
            raise subprocess.CalledProcessError(1, command, stderr=complaint.encode())
        yield from pieces(reply)

    monkeypatch.setattr(gh, "stream", ask_the_mock)
    monkeypatch.setattr(polls, "is_installed", lambda: True)
    monkeypatch.setattr(polls, "login_at", {"github.com": "github.com"}.get)
    monkeypatch.chdir(tmp_path)
    with PolledInbox(database, tmp_path) as inbox:
        inbox.arrive("main")
        yield inbox


@pytest.fixture
def poll(inbox):
    return inbox.poll
