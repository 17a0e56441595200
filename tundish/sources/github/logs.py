"""The logs of failed jobs, and whether the base branch fails in the same way."""

from __future__ import annotations

import json
import time
from contextlib import closing
from dataclasses import replace

from tundish.delivery import logs
from tundish.inbox.feeds import Feed, Update
from tundish.sources.github import checks, wording
from tundish.sources.github.answers import Answer
from tundish.sources.github.fetching import fetch_checks
from tundish.sources.github.gh import Gh, GitHubError
from tundish.sources.github.memory import Finding

LOG_SECONDS = 20
ALL_LOGS_SECONDS = 60

Job = tuple[str, int]


class Logs:
    """For one poll of one host."""

    def __init__(self, gh: Gh, feed: Feed) -> None:
        self._gh = gh
        self._feed = feed
        self._seconds_left: float = ALL_LOGS_SECONDS
        self._read: dict[Job, logs.Log | GitHubError] = {}
        self._base_failures: dict[str, list[checks.Run]] = {}

    def explain(self, answer: Answer, found: Finding) -> tuple[Finding, logs.Log | None]:
        """The fact as it is to be told, and its log."""
        if found.job is None:
            return found, None
        log = self._log(found.job)
        if isinstance(log, GitHubError):
            said = [*found.words.splitlines()[:1], f"(No log: {log})", found.about["url"] or ""]
            return found, logs.read(["\n".join(said).encode(errors="replace")])
        if answer.is_default:
            self._complaints(found.job)  # while it is at hand, for the branches that follow
        if answer.base:
            name, rollup = answer.base
            first = f"{found.headline}; also fails on {wording.headline(name)}"
            own = log.complaints(wording.room_under(first))
            for run in self._failures_of(answer, rollup) if own else ():
                if run.job and run.check == found.check and own <= self._complaints(run.job):
                    return replace(found, headline=first, standing=first), log
        return found, log

    def _failures_of(self, answer: Answer, rollup: str) -> list[checks.Run]:
        if rollup not in self._base_failures:
            base, self._base_failures[rollup] = Answer(answer.remote), []
            fetch_checks(self._gh, base, rollup)
            if base.fault is None:
                with base.reading():
                    self._base_failures[rollup] = checks.failures_among(base.checks, {})
        return self._base_failures[rollup]

    def _complaints(self, job: Job) -> set[int]:
        """They are stored, since branches meet a base's failure one by one."""
        subject = f"log {self._gh.host}/{job[0]}/{job[1]}"
        revision, state = self._feed.states([subject])[subject]
        if state is None:
            if isinstance(log := self._log(job), GitHubError):
                return set()
            state = json.dumps(sorted(log.all_complaints()))
            self._feed.commit([Update(subject, None, revision, state)])
        return set(json.loads(state))

    def _log(self, job: Job) -> logs.Log | GitHubError:
        if job not in self._read:
            reader, started = logs.Reader(), time.monotonic()
            try:
                seconds = min(LOG_SECONDS, self._seconds_left)
                with closing(self._gh.job_log(*job, seconds)) as chunks:
                    for chunk in chunks:
                        reader.feed(chunk)
                self._read[job] = reader.log()
            except GitHubError as error:
                self._read[job] = log if (log := reader.log()).has_failed_step else error
            self._seconds_left -= time.monotonic() - started
        return self._read[job]
