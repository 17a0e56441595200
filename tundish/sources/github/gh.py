"""Asking GitHub through the user's own `gh api`, so that tundish never sees a token."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Generator, Mapping
from contextlib import closing
from subprocess import DEVNULL, CalledProcessError, TimeoutExpired
from typing import Any, NamedTuple
from urllib.parse import quote

from tundish.config.values import MIB
from tundish.errors import TundishError
from tundish.sources.github.remotes import PUBLIC
from tundish.sources.programs import stream
from tundish.text import shorten

ANSWER_SECONDS = 30
ANSWER_BYTES = 32 * MIB
POLL_BYTES = 128 * MIB

MISSING = "gh is not on PATH: install GitHub's CLI (https://cli.github.com), then run gh auth login"

_RAW_OUTPUT = "--allow-escape-sequences"
# These would colour the JSON, or bury the cause of a failure.
_UNWANTED_VARIABLES = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_TOO_MUCH = re.compile("RESOURCE_LIMITS|NODE_LIMIT|Resource limits|nodes which exceeds")
_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_RETRY_SECONDS, _LONGEST_RETRY = 60, 86400


class FieldError(NamedTuple):
    path: list[str | int]  # within its top-level field
    kind: str | None
    message: str

    @property
    def is_refusal(self) -> bool:
        return "not accessible by" in self.message


# The data of each top-level field, and the errors of each that is not whole.
Reply = tuple[dict[str, Any], dict[str, list[FieldError]]]


class GitHubError(TundishError):
    """GitHub gave no usable answer."""


class TooMuchError(GitHubError):
    """It would to a smaller question."""


class FutileError(GitHubError):
    """It would to none: gh has no login, is rate-limited, or gets no reply."""


class RateLimitError(FutileError):
    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


def is_installed() -> bool:
    return shutil.which("gh") is not None


def login_at(host: str) -> str | None:
    """The name under which gh is logged in to the host. It asks nothing of the network."""
    own = os.environ.get("GH_HOST", "").lower()
    host = own if host == own.partition(":")[0] else host
    env = _environment(host)
    if host not in (PUBLIC, own):  # gh would offer these to any host that a repository names.
        env = {name: value for name, value in env.items() if name not in _TOKENS}
    command = ["gh", "auth", "token", f"--hostname={host}"]
    try:
        code = subprocess.call(
            command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, env=env, timeout=ANSWER_SECONDS
        )
    except OSError as error:
        raise FutileError(f"cannot run gh: {error.strerror}") from None
    except TimeoutExpired:
        raise FutileError(f"gh did not find its login within {ANSWER_SECONDS} s") from None
    return host if code == 0 else None


def no_login(host: str, refusal: str = "") -> str:
    """`--hostname` refuses a port."""
    login = f"gh auth login --hostname {host}"
    if ":" in host:
        login = f"GH_HOST={host} gh auth login --web"
    return f"gh is not logged in to {host}{refusal}: run {login}"


def _environment(host: str) -> dict[str, str]:
    """Unlike `--hostname`, $GH_HOST may have a port."""
    env = {name: value for name, value in os.environ.items() if name not in _UNWANTED_VARIABLES}
    return {**env, "GH_HOST": host, "GH_NO_UPDATE_NOTIFIER": "1", "GH_PROMPT_DISABLED": "1"}


class Gh:
    """One poll's requests to one host."""

    def __init__(self, host: str, seconds: int) -> None:
        self.host, self._seconds = host, seconds
        self._until = time.monotonic() + seconds
        self._bytes_left = POLL_BYTES
        self._log_flags = [_RAW_OUTPUT]
        self._headers = b""  # of the last reply
        self.futility: FutileError | None = None  # After one, no query is sent.

    def graphql(self, query: str, variables: Mapping[str, object]) -> Reply:
        if self.futility is None and time.monotonic() > self._until:
            self.futility = FutileError(
                f"{self.host} took more than the limit of {self._seconds} s for one poll"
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
            raise FutileError(f"{self.host} did not answer within {ANSWER_SECONDS} s") from None
        finally:
            self._bytes_left -= len(output)
        if isinstance(failure, FutileError):
            raise failure
        errors: dict[str, list[FieldError]] = {}
        try:
            answer = json.loads(output)
            for each in answer.get("errors", []):
                kind, message = each.get("type"), _in_short(each["message"])
                if _TOO_MUCH.search(f"{kind} {message}"):
                    raise TooMuchError(f"cannot poll {self.host}: {message}")
                field, *path = each["path"]
                errors.setdefault(field, []).append(FieldError(path, kind, message))
            data = {**answer["data"]}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise failure or GitHubError(f"{self.host} sent a malformed answer") from None
        # gh exits 1 for a fault of one field, and the others' data is good.
        if failure and (not errors or not errors.keys() <= data.keys()):
            raise failure
        return data, errors

    def job_log(self, repo: str, job: int, seconds: float) -> Generator[bytes, None, None]:
        if isinstance(self.futility, RateLimitError):
            raise GitHubError("GitHub's rate limit was reached")
        if seconds <= 0:
            raise GitHubError("other logs took all the time")
        path = quote(f"repos/{repo}/actions/jobs/{job}/logs")
        try:
            yield from self._api([path, *self._log_flags], seconds)
        except TimeoutExpired:
            raise GitHubError("it took too long to fetch") from None
        except CalledProcessError as error:
            if isinstance(cause := self._explain(error), RateLimitError):
                self.futility = cause
            if f"unknown flag: {_RAW_OUTPUT}".encode() not in error.stderr or not self._log_flags:
                raise GitHubError(_complaint(error)) from None
            self._log_flags = []  # An older gh prints colour codes without being asked.
            yield from self.job_log(repo, job, seconds)

    def _api(
        self, arguments: list[str], seconds: float, stdin: bytes = b""
    ) -> Generator[bytes, None, None]:
        """The body of the reply."""
        command, self._headers = ["gh", "api", "--include", *arguments], b""
        try:
            with closing(stream(command, seconds, stdin, _environment(self.host))) as chunks:
                for chunk in chunks:
                    self._headers, *body = _END_OF_HEADERS.split(self._headers + chunk, 1)
                    if body:
                        yield body[0]
                        yield from chunks
        except OSError as error:
            raise FutileError(f"cannot run gh: {error.strerror}") from None

    def _check_size(self, size: int) -> None:
        if size > self._bytes_left:
            raise FutileError(f"{self.host} sent more than the limit of 128 MiB in one poll")
        if size > ANSWER_BYTES:
            raise GitHubError(f"{self.host} sent more than the limit of 32 MiB in one answer")

    def _explain(self, error: CalledProcessError) -> GitHubError:
        said = _complaint(error)
        if "HTTP 401" in said:
            return FutileError(no_login(self.host, f" ({said})"))
        message = f"cannot poll {self.host}: {said}"
        if retry := re.search(rb"^retry-after: *(\d{1,9})", self._headers, re.I | re.M):
            return RateLimitError(message, min(int(retry[1]), _LONGEST_RETRY))
        if re.search("rate limit|HTTP 429", said, re.IGNORECASE):
            return RateLimitError(message, _RETRY_SECONDS)
        return GitHubError(message)


def _complaint(error: CalledProcessError) -> str:
    said = _in_short(error.stderr.decode(errors="replace")).removeprefix("gh: ")
    return said or f"gh ended with status {error.returncode}"


def _in_short(message: str) -> str:
    return shorten(" ".join(message.split()), 300)
