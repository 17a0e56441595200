"""The user's git, kept from the network."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from subprocess import CalledProcessError, TimeoutExpired

from tundish.errors import TundishError
from tundish.sources.programs import stream

_SECONDS = 60
_ALWAYS = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # for a git that is older than the line above
}


class GitError(TundishError, RuntimeError):
    """Something cannot be judged."""


class Git:
    def __init__(self, *options: str, env: Mapping[str, str] = {}) -> None:
        self._options = options
        inherited = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
        self._env = {**inherited, **_ALWAYS, **env}

    def but(self, *options: str, **env: str) -> Git:
        return Git(*self._options, *options, env={**self._env, **env})

    def __call__(self, *words: str, stdin: Iterable[str] = (), may_say_no: bool = False) -> str:
        """The output. With `may_say_no`, a silent exit code of 1 is an answer."""
        command, output = ["git", *self._options, *words], bytearray()
        try:
            for chunk in stream(command, _SECONDS, os.fsencode("".join(stdin)), self._env):
                output += chunk
        except CalledProcessError as error:
            said = error.stderr.decode(errors="replace")
            complaint = re.search(r"^(?:fatal|error): (.*)", said, re.MULTILINE)
            if not (may_say_no and error.returncode == 1 and (output or not complaint)):
                reason = complaint[1] if complaint else f"exit code {error.returncode}"
                raise GitError(f"git {words[0]} failed: {reason}") from None
        except TimeoutExpired:
            raise GitError(f"git {words[0]} did not finish in {_SECONDS} s") from None
        except (FileNotFoundError, NotADirectoryError):
            raise GitError("looking for conflicts takes git, which is not on PATH") from None
        return os.fsdecode(bytes(output))

    def fields(self, *words: str, stdin: Iterable[str] = ()) -> list[str]:
        """For a command with `-z`: each field in and out ends with a NUL."""
        return self(*words, stdin=(f"{field}\0" for field in stdin)).split("\0")[:-1]


def check_version() -> None:
    said = Git()("version").strip()
    if [int(number) for number in re.findall(r"\d+", said)] < [2, 38]:  # `merge-tree --write-tree`
        raise GitError(f"looking for conflicts takes git 2.38 or later, and this is {said}")


def c_quoted(path: str) -> str:
    """As git reads a path where there is no `-z`."""
    return '"' + re.sub(r'["\\\0-\x1f]', lambda found: f"\\{ord(found[0]):03o}", path) + '"'
