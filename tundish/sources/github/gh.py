"""Asking GitHub through the user's own `gh api`, so that tundish never sees a token."""

from __future__ import annotations

import json
import os
import re
import shutil
import time
from collections.abc import Generator, Mapping
from contextlib import closing
from subprocess import CalledProcessError, TimeoutExpired
from typing import Any
from urllib.parse import quote

from tundish.config.values import MIB
from tundish.errors import TundishError
from tundish.sources.programs import stream
from tundish.text import shorten

ANSWER_SECONDS = 30
ANSWER_BYTES = 32 * MIB
POLL_SECONDS = 300
POLL_BYTES = 128 * MIB

_RAW_OUTPUT = "--allow-escape-sequences"
_NEEDS_LOGIN = 4  # gh's exit code
# These would colour the JSON, or bury the cause of a failure.
_UNWANTED_VARIABLES = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")

# The data of each top-level field, and the fault of each that is not whole.
Reply = tuple[dict[str, Any], dict[str, str]]


class GitHubError(TundishError):
    """GitHub gave no usable answer."""


class FutileError(GitHubError):
    """Nor would it to a smaller question: gh has no login, is rate-limited, or gets no reply."""


def check_installed() -> None:
    if shutil.which("gh") is None:
        raise FutileError(
            "gh is not on PATH: install GitHub's CLI (https://cli.github.com), "
            "then run gh auth login"
        )


class Gh:
    """One poll's requests to one host."""

    def __init__(self, host: str) -> None:
        self._host = host
        self._until = time.monotonic() + POLL_SECONDS
        self._bytes_left = POLL_BYTES
        self._log_flags = [_RAW_OUTPUT]
        self.futility: FutileError | None = None  # After one, no query is sent.

    def graphql(self, query: str, variables: Mapping[str, object]) -> Reply:
        if self.futility is None and time.monotonic() > self._until:
            self.futility = FutileError(
                f"{self._host} took more than the limit of {POLL_SECONDS} s for one poll"
            )
        if self.futility:
            raise self.futility
        try:
            return self._graphql(query, variables)
        except FutileError as error:
            self.futility = error
            raise

    def _graphql(self, query: str, variables: Mapping[str, object]) -> Reply:
        # gh would read a branch named `@file` as a file, were it given as a field. Given `-`
        # for a path, it would send no Content-Length, which not every proxy takes.
        request = json.dumps({"query": query, "variables": variables}).encode()
        output, failure = bytearray(), None
        try:
            with closing(
                self._api(["graphql", "--input", "/dev/stdin"], ANSWER_SECONDS, request)
            ) as chunks:
                for chunk in chunks:
                    output += chunk
                    self._check_size(len(output))
        except CalledProcessError as error:
            failure = self._explain(error)
        except TimeoutExpired:
            raise FutileError(f"{self._host} did not answer within {ANSWER_SECONDS} s") from None
        finally:
            self._bytes_left -= len(output)
        try:
            answer = json.loads(output)
            faults = {
                error["path"][0]: _in_short(error["message"]) for error in answer.get("errors", [])
            }
            data = {**answer["data"]}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise failure or GitHubError(f"{self._host} sent a malformed answer") from None
        # gh exits 1 for a fault of one field, and the others' data is good.
        if failure and (not faults or not faults.keys() <= data.keys()):
            raise failure
        return data, faults

    def job_log(self, repo: str, job: int, seconds: float) -> Generator[bytes, None, None]:
        if seconds <= 0:
            raise GitHubError("other logs took all the time")
        path = quote(f"repos/{repo}/actions/jobs/{job}/logs")
        try:
            yield from self._api([path, *self._log_flags], seconds)
        except TimeoutExpired:
            raise GitHubError("it took too long to fetch") from None
        except CalledProcessError as error:
            if f"unknown flag: {_RAW_OUTPUT}".encode() not in error.stderr or not self._log_flags:
                raise GitHubError(_complaint(error)) from None
            self._log_flags = []  # An older gh prints colour codes without being asked.
            yield from self.job_log(repo, job, seconds)

    def _api(
        self, arguments: list[str], seconds: float, stdin: bytes = b""
    ) -> Generator[bytes, None, None]:
        env = {name: value for name, value in os.environ.items() if name not in _UNWANTED_VARIABLES}
        env.update(GH_NO_UPDATE_NOTIFIER="1", GH_PROMPT_DISABLED="1")
        try:
            yield from stream(
                ["gh", "api", "--hostname", self._host, *arguments], seconds, stdin, env
            )
        except OSError as error:
            raise FutileError(f"cannot run gh: {error.strerror}") from None

    def _check_size(self, size: int) -> None:
        if size > self._bytes_left:
            raise FutileError(f"{self._host} sent more than the limit of 128 MiB in one poll")
        if size > ANSWER_BYTES:
            raise GitHubError(f"{self._host} sent more than the limit of 32 MiB in one answer")

    def _explain(self, error: CalledProcessError) -> GitHubError:
        said = _complaint(error)
        if error.returncode == _NEEDS_LOGIN or "HTTP 401" in said:
            refusal = f" ({said})" if "HTTP 401" in said else ""
            return FutileError(
                f"gh is not logged in to {self._host}{refusal}: "
                f"run gh auth login --hostname {self._host}"
            )
        is_limited = re.search("rate limit|HTTP 429", said, re.IGNORECASE)
        return (FutileError if is_limited else GitHubError)(f"cannot poll {self._host}: {said}")


def _complaint(error: CalledProcessError) -> str:
    said = _in_short(error.stderr.decode(errors="replace")).removeprefix("gh: ")
    return said or f"gh ended with status {error.returncode}"


def _in_short(message: str) -> str:
    return shorten(" ".join(message.split()), 300)
