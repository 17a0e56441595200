"""One poll: ask GitHub of each reader's branch, and publish what is news."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from tundish.errors import TundishError
from tundish.inbox.feeds import Feed, Update
from tundish.inbox.subscribers import HERE, identify
from tundish.sources import news
from tundish.sources.github import facts, items, remotes
from tundish.sources.github.answers import Answer
from tundish.sources.github.fetching import fetch
from tundish.sources.github.gh import Gh, check_installed, login_at, no_login
from tundish.sources.github.logs import Logs
from tundish.sources.github.memory import Memory
from tundish.sources.github.remotes import Remote

SEEN_WITHIN_SECONDS = 2 * 86400
_ATTEMPTS = 3


class Branch(NamedTuple):
    repo: str | None
    name: str | None
    remote: Remote


class Outcome(NamedTuple):
    branches: int
    faults: list[str]
    is_lost: bool  # Nothing was served, or GitHub has had enough.


class Poller:
    def __init__(
        self,
        feed: Feed,
        trusted: Collection[str],
        expect_every: int,
        on_item: Callable[[int, str], None],
        on_strangers: Callable[[str, set[str | None]], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`on_item` is given an id and a text, and `on_strangers` a place and logins."""
        self._feed = feed
        self._trusted = trusted
        self._expect_every = expect_every
        self._on_item = on_item
        self._on_strangers = on_strangers
        self._clock = clock
        self._has_offered = False

    def poll(self) -> Outcome:
        if not self._has_offered:
            self._feed.offer_subscription(self._feed.queue, items.default_rules(self._feed.queue))
            self._has_offered = True
        branches = self._this_folder()
        here = next(iter(branches), None)
        check_installed()
        self._readers = {
            p.who.name: p.who for p in self._feed.places() if p.age <= SEEN_WITHIN_SECONDS
        }
        for who in self._readers.values():
            if who.host and who.repo and who.branch:
                origin = remotes.of_origin(who.host, who.repo, who.branch)
                branches.setdefault(who.name, Branch(who.repo, who.branch, origin))
        faults: list[str | None] = []
        login = cache(login_at)
        by_host: dict[str, dict[str, Branch]] = {}
        for subscriber, branch in branches.items():
            remote = branch.remote
            if github := next(filter(None, map(login, remote.hosts)), None):
                by_host.setdefault(github, {})[subscriber] = branch
            elif subscriber == here or remotes.PUBLIC in remote.hosts:
                faults.append(no_login(remote.hosts[0]) if remote.hosts else remote.fault)
        is_any_served = False
        for host, its_branches in by_host.items():
            gh = Gh(host)
            got = self._poll_host(gh, its_branches)
            faults += [f for answer in got for f in (answer.fault, *answer.refused.values())]
            is_any_served |= not gh.futility and any(answer.fault is None for answer in got)
        causes = list(dict.fromkeys(filter(None, faults)))
        outcome = Outcome(len(branches), causes, bool(causes) and not is_any_served)
        if not outcome.is_lost:
            self._feed.promise(self._expect_every)
        return outcome

    def _poll_host(self, gh: Gh, branches: dict[str, Branch]) -> list[Answer]:
        """Of two pollers that disagree, neither knows who asked later. So the loser asks again."""
        answers: dict[str, Answer] = {}
        logs = Logs(gh, self._feed)
        for _ in range(_ATTEMPTS):
            disputed = self._serve(gh, logs, branches, answers)
            if not (branches := {subject: branches[subject] for subject in disputed}):
                break
        return list(answers.values())

    def _this_folder(self) -> dict[str, Branch]:
        with suppress(TundishError):  # It may have been removed since the poller started.
            here = identify(HERE)
            remote = remotes.of_checkout(".", here.branch) if here.repo or here.branch else None
            if remote and remote != remotes.NOWHERE:
                self._feed.see(here)
                return {here.name: Branch(here.repo, here.branch, remote)}
        return {}

    def _serve(
        self, gh: Gh, logs: Logs, branches: dict[str, Branch], answers: dict[str, Answer]
    ) -> set[str]:
        """Returns the subjects of which another poller has meanwhile stored something else."""
        states = self._feed.states(branches)  # before GitHub is asked, so that no answer is older
        memories = {}
        for subject, branch in sorted(branches.items()):
            memories[subject] = before = self._memory(branch, states[subject][1])
            was_open = (before.pr_repo or branch.remote.repo, before.pr) if before.pr else None
            answers[subject] = Answer(branch.remote, was_open, dict(before.has_timed_out))
        fetch(gh, [answers[subject] for subject in memories])
        updates, strangers = [], []
        texts: dict[str, str] = {}
        for subject, before in memories.items():
            answer, branch = answers[subject], branches[subject]
            if answer.fault is None:
                with answer.reading():
                    reading = facts.read(answer, before, self._trusted, int(self._clock()))
            if answer.fault is not None:
                continue
            after, prefix = reading.memory, items.key_prefix(branch.repo, branch.name)
            retained = self._feed.given(subject, (prefix + key for key in after.known))
            lost = {key for key in after.known if prefix + key not in retained}
            new = news.compare(after.known, reading.facts, lost, reading.undecided)
            where = {"repo": branch.repo, "branch": branch.name}
            payloads = {
                prefix + told.key: {**where, "pr": before.pr or after.pr, **items.closing(told)}
                for told in new.closed
            }
            for n, found in enumerate(new.opened):
                new.opened[n], log = logs.explain(answer, found)
                payload = {**where, "pr": after.pr, **items.opening(new.opened[n], log)}
                payloads[prefix + found.key] = payload
            after.known = new.known
            entries = [(key, payload, True) for key, payload in payloads.items()]
            reader, revision = self._readers[subject], states[subject][0]
            updates.append(Update(subject, reader, revision, after.to_json(), entries, {}))
            texts.update((key, payload["text"]) for key, payload in payloads.items())
            logins = {
                found.about["author"]
                for found in reading.left_out
                if found.key not in before.left_out and found.key not in before.known
            }
            if logins:
                strangers.append((subject, f"{answer.remote.repo} PR #{after.pr}", logins))
        published, disputed = self._feed.commit(updates) if updates else ([], set())
        for item_id, _, key in published:
            self._on_item(item_id, texts[key])
        for subject, place, logins in strangers:
            if subject not in disputed:
                self._on_strangers(place, logins)
        return disputed

    def _memory(self, branch: Branch, state: str | None) -> Memory:
        if state is not None:
            return Memory.from_json(state)
        prefix = items.key_prefix(branch.repo, branch.name)
        left = self._feed.latest_payloads(prefix)
        return Memory.from_items({key[len(prefix) :]: text for key, text in left.items()})
