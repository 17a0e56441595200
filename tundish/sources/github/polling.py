"""One poll: ask GitHub of each reader's branch, and publish what is news."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from typing import NamedTuple

from tundish.delivery import logs
from tundish.errors import TundishError
from tundish.inbox.feeds import Feed, Update
from tundish.inbox.subscribers import HERE, identify
from tundish.sources.github import items
from tundish.sources.github.answers import Answer
from tundish.sources.github.facts import Fact
from tundish.sources.github.fetching import fetch
from tundish.sources.github.gh import Gh, GitHubError, check_installed
from tundish.sources.github.news import Known, News, compare
from tundish.sources.github.remotes import github_of

SEEN_WITHIN_SECONDS = 2 * 86400
LOG_SECONDS = 20
ALL_LOGS_SECONDS = 60
_ATTEMPTS = 3

Branches = dict[str, tuple[str, str]]  # by subscriber, its repository and branch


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
    ) -> None:
        """`on_item` is given an id and a text, and `on_strangers` a place and logins."""
        self._feed = feed
        self._trusted = trusted
        self._expect_every = expect_every
        self._on_item = on_item
        self._on_strangers = on_strangers
        self._has_offered = False
        self._log_seconds_left: float = ALL_LOGS_SECONDS

    def poll(self) -> Outcome:
        if not self._has_offered:
            self._feed.offer_subscription(items.default_rules(self._feed.queue))
            self._has_offered = True
        self._see_this_folder()
        check_installed()
        self._log_seconds_left = ALL_LOGS_SECONDS
        answers: list[Answer] = []
        is_any_served = False
        for host, branches in self._branches_by_host().items():
            gh = Gh(host)
            answers += (got := self._poll_host(gh, branches))
            is_any_served |= not gh.futility and any(answer.fault is None for answer in got)
        faults = list(dict.fromkeys(answer.fault for answer in answers if answer.fault))
        outcome = Outcome(len(answers), faults, bool(faults) and not is_any_served)
        if not outcome.is_lost:
            self._feed.promise(self._expect_every)
        return outcome

    def _poll_host(self, gh: Gh, branches: Branches) -> list[Answer]:
        """Of two pollers that disagree, neither knows who asked later. So the loser asks again."""
        answers: dict[str, Answer] = {}
        subjects: Collection[str] = branches
        for _ in range(_ATTEMPTS):
            asked = {subject: Answer(*branches[subject]) for subject in sorted(subjects)}
            answers.update(asked)
            if not (subjects := self._serve(gh, asked)):
                break
        return list(answers.values())

    def _see_this_folder(self) -> None:
        here = None
        with suppress(TundishError):  # It may have been removed since the poller started.
            here = identify(HERE)
        if here and here.host and here.branch:
            self._feed.see(here)

    def _branches_by_host(self) -> dict[str, Branches]:
        readers = self._feed.readers(SEEN_WITHIN_SECONDS)
        githubs = {host: github_of(host) for host in {reader[1] for reader in readers}}
        by_host: dict[str, Branches] = {}
        for subscriber, host, repo, branch in readers:
            if (github := githubs[host]) and repo.count("/") == 1:
                by_host.setdefault(github, {})[subscriber] = repo, branch
        return by_host

    def _serve(self, gh: Gh, answers: dict[str, Answer]) -> set[str]:
        """Returns the subjects of which another poller has meanwhile stored something else."""
        states = self._feed.states(answers)  # before GitHub is asked, so that no answer is older
        fetch(gh, list(answers.values()))
        updates, strangers = [], []
        texts: dict[str, str] = {}
        for subject, answer in answers.items():
            revision, state = states[subject]
            if answer.fault is None and (compared := self._compare(answer, state)):
                before, news = compared
                payloads = self._payloads(gh, answer, before, news)
                updates.append(Update(subject, revision, news.known.to_json(), payloads))
                texts.update((key, payload["text"]) for key, payload in payloads.items())
                if news.strangers:
                    strangers.append(
                        (subject, f"{answer.repo} PR #{news.known.pr}", news.strangers)
                    )
        published, disputed = self._feed.commit(updates) if updates else ([], set())
        for item_id, key in published:
            self._on_item(item_id, texts[key])
        for subject, place, logins in strangers:
            if subject not in disputed:
                self._on_strangers(place, logins)
        return disputed

    def _compare(self, answer: Answer, state: str | None) -> tuple[Known, News] | None:
        prefix = items.key_prefix(answer)
        if state is None:
            left = self._feed.latest_payloads(prefix)
            before = Known.from_items({key[len(prefix) :]: text for key, text in left.items()})
        else:
            before = Known.from_json(state)
        keys = self._feed.retained(prefix + name for name in before.open) if before.open else ()
        with answer.reading():
            return before, compare(before, answer, self._trusted, {k[len(prefix) :] for k in keys})
        return None

    def _payloads(
        self, gh: Gh, answer: Answer, before: Known, news: News
    ) -> dict[str, items.Payload]:
        prefix, pr = items.key_prefix(answer), news.known.pr
        payloads = {
            prefix + name: items.closing(answer, before.pr or pr, told)
            for name, told in news.closed.items()
        }
        for fact in news.opened:
            payloads[prefix + fact.name] = items.opening(answer, pr, fact, self._log(gh, fact))
        return payloads

    def _log(self, gh: Gh, fact: Fact) -> logs.Log | None:
        if fact.job is None:
            return None
        reader = logs.Reader()
        started, seconds = time.monotonic(), min(LOG_SECONDS, self._log_seconds_left)
        try:
            with closing(gh.job_log(*fact.job, seconds)) as chunks:
                for chunk in chunks:
                    reader.feed(chunk)
            return reader.log()
        except GitHubError as error:
            if (log := reader.log()).has_failed_step:
                return log
            said = [*fact.words.splitlines()[:1], f"(No log: {error})", fact.url or ""]
            return logs.read(["\n".join(said).encode(errors="replace")])
        finally:
            self._log_seconds_left -= time.monotonic() - started
