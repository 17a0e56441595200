"""Eight agents under the hooks that `install --wake` wrote, which run as Claude Code runs them.

A test says what each agent is `owed`. Every event checks that the agent reads exactly that, and
`Office.settle` that exactly those are woken who are idle and owed something that wakes.
"""

import contextlib
import itertools
import json
import os
import re
import signal
from pathlib import Path
from typing import NamedTuple

from support import clones, postgres
from support.hooks import WAKE_LINE, event, installed
from support.repositories import git, new_checkout, new_worktree
from support.terminal import Terminal
from support.user import finish, processes, wait_until
from tundish.store.databases import engine_for

MIDNIGHT = 1_546_300_800  # of the day on which everything happens at the mock GitHub
FILES = ("price.py", "tax.py")
_STATUS = re.compile(r"^tundish: subscription=.* errors=0 dropped=0 lease=0\n", re.M)
_TAG = re.compile(r"^\[@?\w+#\d+\] ", re.M)


class Owed(NamedTuple):
    text: str  # all that follows the tag; "…" stands for anything
    wakes: bool

    def matches(self, text):
        return re.fullmatch(".*".join(map(re.escape, self.text.split("…"))), text, re.S)


class Office:
    def __init__(self, user, github, chance):
        self.user, self.github, self.chance = user, github, chance
        self.minute, self.second, self.agents, self.notices = 9 * 60, 0, [], []
        self.checkouts = {"widgets": user.work, "gadgets": user.root / "gadgets"}
        new_checkout(self.checkouts["gadgets"], "https://github.com/acme/gadgets")
        for repo, checkout in self.checkouts.items():
            for name in FILES:
                clones.write(checkout, name, clones.lines())
            clones.commit(checkout)
            github.create(f"acme/{repo}").branch("main")
            # Both have the same branches, files and numbers, so that a mix-up would show.
            self.agents += [Agent(self, repo, f"feat/{x}", n) for n, x in enumerate("abcd", 1)]
        Path(user.env["HOME"], ".claude").mkdir()
        user.set_time(self.now)
        self.person("install", "--wake")
        self.db = engine_for(user.server.url if user.server else str(user.database))
        self._set_clocks()

    def person(self, *arguments):
        """A command at a terminal, which makes the person its sender."""
        with contextlib.closing(Terminal()) as terminal:
            result = finish(self.user.start(*arguments, stdin=terminal.device))
        return self.log("person", f"$ tundish {' '.join(arguments)}\n", result.out + result.err)

    def log(self, who, what, text):
        """pytest shows the day's transcript on a failure, and with -s."""
        if text:
            print(f"--- {self.minute // 60}:{self.minute % 60:02} {who}: {what}{text.rstrip()}")
        return text

    def cast(self, count, repo=None):
        return self.chance.sample([a for a in self.agents if repo in (None, a.repo)], count)

    def later(self, minutes=2):
        """Time passes, and the hooks and wakers poll. Idle agents answer their wakes."""
        self.minute, self.second = self.minute + minutes, 0
        self._set_clocks()
        if any(agent.wakers for agent in self.agents):
            wait_until(lambda: self.polls() == [self.now] * 2)
        self.settle()

    def tick(self):
        self.second += 1
        self._set_clocks()

    def settle(self):
        for agent in self.agents:
            if agent.state == "idle" and any(owed.wakes for owed in agent.owed):
                agent.await_wake()
                agent.prompt(WAKE_LINE).stop()
            assert not agent.take_wakes(), f"{agent.name} was woken with no cause"

    def polls(self):
        """When each source's last poll began, or None while it runs."""
        rows = self.select("SELECT started_at, ended_at FROM polls")
        return [ended_at and started_at for started_at, ended_at in rows]

    def kill_everything(self):
        while pids := processes(self.user):
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        for agent in self.agents:
            for waker in agent.wakers:
                finish(waker)
            agent.state, agent.wakers = "gone", []

    @property
    def now(self):
        return MIDNIGHT + 60 * self.minute + self.second

    def select(self, sql):
        with self.db.read():
            return self.db.query(sql)

    def _set_clocks(self):
        if self.user.server:  # `set_time` would log in twice, a hundred times over.
            with self.db.write():
                self.db.send(postgres.stopped_clock(self.now))
        self.user.set_local_time(self.now)


class Agent:
    def __init__(self, office, repo, branch, number):
        self.office, self.repo, self.branch, self.name = office, repo, branch, f"{repo}:{branch}"
        self.folder = new_worktree(office.checkouts[repo], branch)
        self.remote = office.github.create(f"acme/{repo}").branch(branch)
        self.pr = self.remote.open_pull_request(number)
        self.state, self.wakers, self.owed, self.tags = "gone", [], [], []
        self._sessions = (f"{self.name}-{n}" for n in itertools.count())

    def is_owed(self, text, wakes=True):
        self.owed.append(owed := Owed(text, wakes))
        return owed

    def start(self, source="startup"):
        """Returns the facts that its greeting says still stand."""
        self.session = self.session if source == "resume" else next(self._sessions)
        self.state, self._is_greeted = "idle", False
        return re.findall(r"^  \[.*?\] (.*)", self._fire("SessionStart", source=source), re.M)

    def prompt(self, text="Go on."):
        if self.wakers:  # A person takes a moment to type.
            wait_until(self._is_waited_for)
            self.office.tick()
        self.state = "working"
        self._fire("UserPromptSubmit", prompt=text)
        return self

    def work(self):
        """A prompt if it is idle, and otherwise a tool call."""
        if self.state == "idle":
            return self.prompt()
        self._fire("PostToolBatch", tool_calls=[{"tool_name": "Bash"}])
        return self

    def stop(self):
        if self.state == "working":
            goes_on = any(owed.wakes for owed in self.owed)
            self._fire("Stop", takes=goes_on, stop_hook_active=False)
            if goes_on:
                self._fire("Stop", takes=False, stop_hook_active=True)
            self.state = "idle"
        return self

    def prompt_in_vain(self, text="Go on."):
        """The model's API is down, so what the prompt was given stays owed, and wakes no more."""
        given = [owed._replace(wakes=False) for owed in self.owed]
        self.prompt(text)._fire("StopFailure", takes=False, error="server_error")
        self.state, self.owed = "idle", given

    def end(self, reason):
        self._fire("SessionEnd", takes=False, reason=reason)
        self.state = "gone"

    def begin(self, *arguments):
        """A tundish command in its shell."""
        self.office.log(self.name, "$ tundish ", " ".join(arguments))
        return self.office.user.start(*arguments, cwd=self.folder, env={"CLAUDECODE": "1"})

    def run(self, *arguments):
        result = finish(self.begin(*arguments))
        assert result.code == 0, result
        return self.office.log(self.name, "is told\n", result.out + result.err)

    def push(self):
        clones.commit(self.folder)
        self.remote.push(f"{self.office.chance.getrandbits(28):07x}", self.office.minute)
        self.pr.headRefOid = self.remote.target.oid
        return self.remote.target.oid[:7]

    def undo(self):
        git(self.folder, "checkout", "--", ".")

    def await_wake(self):
        assert self.wakers, f"no waker waits for {self.name}"
        assert wait_until(self.take_wakes) == 1

    def take_wakes(self):
        ended = [waker for waker in self.wakers if waker.poll() is not None]
        self.wakers = [waker for waker in self.wakers if waker not in ended]
        results = [(r.code, r.out, r.err) for r in map(finish, ended)]
        assert {*results} <= {(0, "", ""), (2, "", f"{WAKE_LINE}\n")}, results
        wakes = sum(code == 2 for code, _, _ in results)
        self.office.log(self.name, "", "is woken" * wakes)
        return wakes

    def _is_waited_for(self):
        """Whether its newest waker has told the inbox that it is there, or has ended."""
        sql = "SELECT waker FROM sessions WHERE waker IS NOT NULL"
        for (waker,) in self.office.select(sql):
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(int(waker.split()[-1])) == self.wakers[-1].pid:
                    return True
        return self.wakers[-1].poll() is not None

    def _fire(self, name, takes=True, **fields):
        """Run the event's hooks, and check its items. Returns the greeting, if any."""
        office, user = self.office, self.office.user
        stdin = event(name, session_id=self.session, cwd=str(self.folder), **fields)
        for hook in installed(user, "claude", name):
            shell = ("-c", hook["command"])
            if hook.get("asyncRewake"):
                self.wakers.append(waker := user.start(*shell, program="sh", cwd=self.folder))
                with waker.stdin:
                    waker.stdin.write(stdin.encode())
            else:
                out = user(*shell, program="sh", cwd=self.folder, stdin=stdin, env=user.timeless)
        wait_until(lambda: all(office.polls()))
        reply = json.loads(out or "{}")
        text = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        office.log(self.name, f"reads at {name}\n", text)
        notices = office.log("person", f"sees at {self.name}\n", reply.get("systemMessage", ""))
        office.notices += [n for n in notices.splitlines() if "gave the agent" not in n]
        greeting, *items = _TAG.split(_STATUS.sub("", text))
        if greeting or (items and not self._is_greeted):
            assert greeting.startswith(f"You are the subscriber {self.name} "), greeting
            assert not self._is_greeted
            self._is_greeted = True
        self.tags += re.findall(r"^\[@mail#(\d+)\]", text, re.M)
        for item in items:
            found = [owed for owed in self.owed if takes and owed.matches(item.rstrip("\n"))]
            assert found, f"{self.name} read {item!r} at {name}, and is owed {self.owed}"
            self.owed.remove(found[0])
        assert not (takes and self.owed), f"{self.name} missed {self.owed} at {name}"
        return greeting
