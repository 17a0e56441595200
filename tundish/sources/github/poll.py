"""One poll: ask GitHub of each agent's branch, and publish what is news."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from functools import cache

from tundish.inbox.feeds import Feed, Problem, Update
from tundish.inbox.subscribers import Subscriber
from tundish.sources import news
from tundish.sources.github import branches, facts, items
from tundish.sources.github.answers import Answer
from tundish.sources.github.branches import Branch
from tundish.sources.github.fetching import fetch
from tundish.sources.github.gh import MISSING, Gh, RateLimitError, is_installed, login_at, no_login
from tundish.sources.github.logs import Logs
from tundish.sources.github.memory import Memory
from tundish.sources.github.remotes import NOWHERE, PUBLIC, Remote
from tundish.sources.life import Outcome
from tundish.sources.news import Fact
from tundish.store.sources import ADVICE, ASIDE, FAULT

POLL_SECONDS = 300
_WATCHED_SECONDS = 140  # With its logs and a last answer, it ends before it is given up.
_ATTEMPTS = 3

Agents = dict[str, tuple[Subscriber, Remote]]
Told = list[tuple[Fact, items.Payload]]


def unattended(feed: Feed) -> Outcome:
    found = branches.find(feed, is_watched=True)
    if feed.is_served_elsewhere():  # That poller can use the remotes that have just been noted.
        return Outcome()
    outcome = _Poll(feed, feed.config.sources["github"].trust, _WATCHED_SECONDS).run(found)
    feed.withdraw_promise()  # The hooks have taken over from whatever was run by hand.
    return outcome


def by_hand(
    feed: Feed, trusted: Collection[str], promise: int, on_item: Callable[[int, str], None]
) -> Outcome:
    """It promises another within so many seconds. `on_item` is given each one's id and text."""
    feed.offer_subscription(feed.queue, items.default_rules(feed.queue))
    here = branches.in_this_folder(feed)
    if not is_installed():
        return Outcome([Problem(MISSING)], is_lost=True)
    poll = _Poll(feed, trusted, POLL_SECONDS, here, on_item)
    outcome = poll.run(branches.find(feed, is_watched=False))
    if not outcome.is_lost:
        feed.promise(promise)
    return outcome


class _Poll:
    def __init__(
        self,
        feed: Feed,
        trusted: Collection[str],
        seconds: int,
        here: str | None = None,
        on_item: Callable[[int, str], None] = lambda *_: None,
    ) -> None:
        self._feed = feed
        self._trusted = trusted
        self._seconds = seconds
        self._here = here
        self._on_item = on_item
        self._has_gh, self._login_at = is_installed(), cache(login_at)
        self._problems: list[Problem] = []
        self._unsaid: list[Problem] = []

    def run(self, found: list[Branch]) -> Outcome:
        by_host: dict[str, Agents] = {}
        for branch in found:
            if (way := self._way_to(branch)) and branch.is_asked:
                by_host.setdefault(way[0], {})[branch.who.name] = branch.who, way[1]
        if any(by_host):
            self._feed.offer_subscription(self._feed.queue, items.default_rules(self._feed.queue))
        is_any_served, pause = False, 0
        for host, agents in by_host.items():
            gh = Gh(host, self._seconds)
            for name, answer in self._poll_host(gh, agents).items():
                faults = [answer.fault] if answer.fault else answer.refused.values()
                self._problems += [Problem(fault, name) for fault in faults]
                is_any_served |= bool(host) and not gh.futility and not answer.fault
            if isinstance(gh.futility, RateLimitError):
                pause = max(pause, gh.futility.seconds)
        for name, (_, state) in self._feed.states(branch.who.name for branch in found).items():
            logins = Memory.from_json(state).left_out.values() if state else ()
            self._unsaid += [_left_out(login, name) for login in logins if login]
        is_lost = not is_any_served and any(problem.is_fault for problem in self._problems)
        return Outcome(self._problems, is_lost, pause, self._unsaid)

    def _way_to(self, branch: Branch) -> tuple[str, Remote] | None:
        """The host to ask, as gh knows it. With none, there is no branch and its facts close."""
        name = branch.who.name
        for remote in branch.remotes:
            if self._has_gh and remote.repo.count("/") == 1:
                for host in filter(None, map(self._login_at, remote.hosts)):
                    return host, remote
        if (remote := branch.remotes[0]) == NOWHERE:
            return "", remote
        if any(PUBLIC in each.hosts and each.repo.count("/") == 1 for each in branch.remotes):
            self._problems.append(Problem(no_login(PUBLIC) if self._has_gh else MISSING, name))
        elif name == self._here:
            self._problems.append(Problem(_why_not(remote), name))
        elif self._has_gh:  # Whoever has neither gh nor a GitHub repository wants no news.
            # The host may be a GitLab, unless it has answered as a GitHub before.
            was_served = bool(remote.hosts) and self._feed.states([name])[name][1] is not None
            self._unsaid.append(Problem(_why_not(remote), name, FAULT if was_served else ADVICE))
        return None

    def _poll_host(self, gh: Gh, agents: Agents) -> dict[str, Answer]:
        """Of two pollers that disagree, neither knows who asked later. So the loser asks again."""
        answers: dict[str, Answer] = {}
        logs = Logs(gh, self._feed)
        for _ in range(_ATTEMPTS):
            disputed = self._serve(gh, logs, agents, answers)
            if not (agents := {name: agents[name] for name in sorted(disputed)}):
                break
        return answers

    def _serve(self, gh: Gh, logs: Logs, agents: Agents, answers: dict[str, Answer]) -> set[str]:
        """Returns the agents of which another poller has meanwhile stored something else."""
        states = self._feed.states(agents)  # before GitHub is asked, so that no answer is older
        memories = {}
        for name, (who, remote) in agents.items():
            if states[name][1] or remote != NOWHERE:
                memories[name] = before = self._memory(who, states[name][1])
                was_open = (before.pr_repo or remote.repo, before.pr) if before.pr else None
                answers[name] = Answer(remote, was_open, dict(before.has_timed_out))
        fetch(gh, [answers[name] for name in memories])
        now, updates = self._feed.now(), []
        texts: dict[tuple[str, str], str] = {}
        strangers: list[Problem] = []
        for name, before in memories.items():
            answer, who = answers[name], agents[name][0]
            if answer.fault is None:
                with answer.reading():
                    reading = facts.read(answer, before, self._trusted, now)
            if answer.fault is None:
                told = self._news(who, before, reading, answer, logs)
                updates.append(_update(who, states[name][0], reading.memory, told))
                texts.update({(name, items.key(who, f.key)): item["text"] for f, item in told})
                left_out = reading.memory.left_out
                named = {left_out[key] for key in left_out.keys() & before.left_out.keys()}
                strangers += [_left_out(x, name) for x in sorted({*left_out.values()} - named)]
        published, disputed = self._feed.commit(updates) if updates else ([], set())
        for item_id, name, key in published:
            self._on_item(item_id, texts[name, key])
        self._problems += [each for each in strangers if each.subscriber not in disputed]
        return disputed

    def _memory(self, who: Subscriber, state: str | None) -> Memory:
        prefix = items.key(who, "")
        if state is None:
            left = self._feed.latest_payloads(who.name, prefix)
            return Memory.from_items({key[len(prefix) :]: text for key, text in left.items()})
        memory = Memory.from_json(state)
        if memory.reviews_read is not None:
            read = self._feed.given_payloads(who.name, f"{prefix}review:")
            memory.reviews_read += (json.loads(text)["url"] for text in read)
        return memory

    def _news(
        self, who: Subscriber, before: Memory, reading: facts.Reading, answer: Answer, logs: Logs
    ) -> Told:
        """It brings the reading's memory up to date."""
        after = reading.memory
        keys = {items.key(who, key): key for key in after.known}
        given = {keys[key]: had for key, had in self._feed.given(who.name, keys).items()}
        known, lost = news.recall(after.known, given)
        new = news.compare(known, reading.facts, lost, reading.undecided)
        told = [(fact, items.closing(who, before.pr or after.pr, fact)) for fact in new.closed]
        for n, found in enumerate(new.opened):
            new.opened[n], log = logs.explain(answer, found)
            told.append((found, items.opening(who, after.pr, new.opened[n], log)))
        after.known = new.known
        return told


def _update(who: Subscriber, revision: int, memory: Memory, told: Told) -> Update:
    entries = [(items.key(who, fact.key), payload, fact.wakes) for fact, payload in told]
    standing = {items.key(who, key): f.standing for key, f in memory.known.items() if f.standing}
    return Update(who.name, who, revision, memory.to_json(), entries, standing)


def _why_not(remote: Remote) -> str:
    if not remote.hosts:
        return f"cannot poll a branch: {remote.fault}"
    where = f"cannot poll {remote.hosts[0]}/{remote.repo}"
    if remote.repo.count("/") != 1:
        return f"{where}, which is no GitHub repository"
    return f"{where}; if that is a GitHub, {no_login(remote.hosts[0])}"


def _left_out(login: str, subscriber: str) -> Problem:
    remedy = f"; --trust {login}, or `trust: {login}` under `github:` in the config, lets them in"
    message = f"left out the words of {login} on GitHub" + remedy * (login != facts.DELETED)
    return Problem(message, subscriber, ASIDE)
