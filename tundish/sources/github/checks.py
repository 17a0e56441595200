"""Which of a commit's checks have failed, and whether all have passed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tundish.sources.github.answers import Answer, Node
from tundish.sources.github.memory import Finding, about
from tundish.sources.github.wording import digest, first_line, headline, key_part, with_words
from tundish.sources.news import Known

PASSED = "passed"

_CANCELLED, _HUNG = "CANCELLED", "HUNG"  # GitHub calls both by the first name.
_FAILED = {
    "FAILURE": "failed",
    "ERROR": "errored",
    "TIMED_OUT": "timed out",
    "STARTUP_FAILURE": "failed to start",
    "ACTION_REQUIRED": "requires action",
    _HUNG: "timed out and was cancelled",
    _CANCELLED: "was cancelled",
}
_FINE = ("SUCCESS", "SKIPPED", "NEUTRAL")
_NEVER_BEGAN = {
    "STARTUP_FAILURE": "Its file may be invalid.",
    "ACTION_REQUIRED": "It awaits a maintainer's approval.",
}
_EVENTS = ("push", "pull_request", "pull_request_target")  # whose jobs are in the rollup
_NOT_YET = "9"  # sorts after every date


class Run(NamedTuple):
    """A job, another app's check, a status, or a workflow's run as a whole."""

    key: str
    label: str
    id: str
    outcome: str | None
    url: str | None
    words: str | None
    started: str
    ended: str = _NOT_YET
    number: int = 0
    suite: str | None = None
    check: tuple[str, str] = ("", "")  # its workflow and name
    job: tuple[str, int] | None = None

    @property
    def deed(self) -> str:
        return f"{headline(self.label)} {_FAILED[self.outcome or '']}"


def findings(answer: Answer, head: Node, known: Known) -> Iterator[Finding]:
    runs = _Runs(answer.checks, answer.suites, answer.has_timed_out, "checks" in answer.refused)
    failures = [_failure(run, head["oid"]) for run in runs.failures()]
    yield from _with_own_keys(failures, known)
    if runs.have_passed() and "suites" not in answer.refused:
        text, started = f"All checks passed on {head['oid'][:7]}", runs.last_start()
        yield Finding(PASSED, head["oid"], text, about(PASSED, head["url"]), started_at=started)


def undecided(answer: Answer, keys: set[str]) -> set[str]:
    """Those of the keys whose checks the token may not have been shown."""
    kinds = ["check:", "status:"] * ("checks" in answer.refused)
    if kinds or "suites" in answer.refused:
        kinds += ["workflow:", PASSED]
    seen = {_run(check, {}).key for check in answer.checks}
    return {key for key in keys - seen if key.startswith(tuple(kinds))}


def failures_among(checks: list[Node], has_timed_out: dict[str, bool]) -> list[Run]:
    return _Runs(checks, [], has_timed_out, is_partial=False).failures()


class _Runs:
    def __init__(
        self, checks: list[Node], suites: list[Node], timed_out: dict[str, bool], is_partial: bool
    ) -> None:
        self._is_partial = is_partial
        self._all = [_run(check, timed_out) for check in checks]
        # Suites with no workflow are other apps', and many of those stay queued for ever.
        self._workflows = [_workflow(suite) for suite in suites if _bears_on_the_commit(suite)]
        # A run's jobs speak for it, unless it has none or it fares worse than they do.
        spoken_for = {run.suite for run in self._all if run.outcome not in _FINE}
        unexplained = [
            run
            for run in _current(self._workflows)
            if run.outcome not in _FINE and run.suite not in spoken_for
            if run.outcome == "STARTUP_FAILURE" or not is_partial
        ]
        self._current = _current(self._all) + unexplained

    def failures(self) -> list[Run]:
        return [
            run
            for run in self._current
            if run.outcome in _FAILED and not self._gave_way(run) and not self._failed_fast(run)
        ]

    def have_passed(self) -> bool:
        runs = [run for run in self._current if run.outcome == _HUNG or not self._gave_way(run)]
        return bool(runs) and all(run.outcome in _FINE for run in runs) and not self._is_partial

    def last_start(self) -> str:
        return max(run.started for run in self._current)

    def _gave_way(self, run: Run) -> bool:
        """It was cancelled, and another run of its name has a verdict or will have."""
        if run.outcome not in (_CANCELLED, _HUNG):
            return False
        verdicts = (None, "SUCCESS", "FAILURE") if run.outcome == _CANCELLED else (None, "SUCCESS")
        return any(
            other.outcome in verdicts and (other.suite != run.suite or run.outcome == _CANCELLED)
            for other in self._current
            if other.check == run.check
        ) or any(
            other.outcome in verdicts and other.suite != run.suite
            for other in self._workflows
            if other.check[0] == run.check[0]
        )

    def _failed_fast(self, run: Run) -> bool:
        """It was cancelled for another job's failure, which may have been run again since."""
        return run.outcome == _CANCELLED and any(
            other.ended >= run.started or other in self._current
            for other in self._all
            if other.suite == run.suite and other.outcome in ("FAILURE", "TIMED_OUT", _HUNG)
        )


def _current(runs: list[Run]) -> list[Run]:
    """GitHub keeps a run beside the one that replaced it, and two jobs may share a name."""
    by_key = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.started, run.number)):
        by_key[run.key].append(run)
    return [
        run
        for *earlier, last in by_key.values()
        for run in (*(run for run in earlier if run.job and run.ended >= last.started), last)
    ]


def _run(node: Node, has_timed_out: dict[str, bool]) -> Run:
    if node["__typename"] != "CheckRun":
        name = node["context"]
        return Run(
            key_part("status", name),
            f"Check {name}",
            node["id"],
            node["state"],
            node["targetUrl"],
            node["description"],
            node["createdAt"],
        )
    suite, number, outcome = node["checkSuite"], node["databaseId"], node["conclusion"]
    run = suite["workflowRun"]
    workflow, event = (run["workflow"]["name"], run["event"]) if run else ("", "")
    is_job = number is not None and (suite["app"] or {}).get("slug") == "github-actions"
    started = node["startedAt"] or node["completedAt"] or _NOT_YET
    return Run(
        key_part("check", workflow, node["name"], event),
        f"Check {node['name']}" + (f" ({workflow}, {event})" if run else ""),
        node["id"],
        _HUNG if outcome == _CANCELLED and has_timed_out.get(node["id"]) else outcome,
        node["detailsUrl"] or node["url"],
        node["title"],
        started,
        max(started, node["completedAt"] or "") if outcome else _NOT_YET,
        number or 0,
        suite["id"],
        (workflow, node["name"]),
        (node["repository"]["nameWithOwner"], number) if is_job else None,
    )


def _bears_on_the_commit(suite: Node) -> bool:
    """A nightly run, or one that a comment starts, is also filed under the head commit."""
    if (run := suite["workflowRun"]) is None:
        return suite["conclusion"] in _NEVER_BEGAN
    return run["event"] in _EVENTS or suite["conclusion"] in _NEVER_BEGAN


def _workflow(suite: Node) -> Run:
    run, outcome = suite["workflowRun"], suite["conclusion"]
    name = run["workflow"]["name"] if run else (suite["app"] or {}).get("slug", "")
    event, url = (run["event"], run["url"]) if run else ("", suite["url"])
    return Run(
        key_part("workflow", name, event),
        f"Workflow {name}" + (f" ({event})" if run else ""),
        "",
        outcome,
        url,
        f"{_NEVER_BEGAN.get(outcome, 'No job of it says why.')}\n{url}",
        suite["createdAt"],
        suite=suite["id"],
        check=(name, ""),
    )


def _failure(run: Run, commit: str) -> Finding:
    text, words = f"{run.deed} on {commit[:7]}", (run.words or "").strip()
    shown = "" if run.job else words  # A job's text is from its log.
    return Finding(
        run.key,
        digest(commit, run.id, run.started, run.outcome, shown),
        text,
        about("failure", run.url),
        standing=first_line(with_words(text, shown)),
        words=words,
        detail=words,
        job=run.job,
        check=run.check,
        started_at=run.started,
    )


def _with_own_keys(failures: list[Finding], known: Known) -> Iterator[Finding]:
    """Of failures that share a name, each keeps the key under which it was first told."""
    keys = {(told.key.partition("::#")[0], told.marker): told.key for told in known.values()}
    taken = {keys.get((failure.key, failure.marker)) for failure in failures}
    for failure in failures:
        key = keys.get((failure.key, failure.marker))
        if key is None:
            key = f"{failure.key}::#{failure.marker}" if failure.key in taken else failure.key
            taken.add(key)
        yield replace(failure, key=key)
