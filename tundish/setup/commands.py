"""The commands that `install` writes, and reading them back."""

from __future__ import annotations

import os
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from tundish.errors import EvaluatorError
from tundish.evaluator.guard import Evaluator
from tundish.hosts import HOOK_HOSTS
from tundish.hosts.options import VARIABLE_WINS, choose_subscriber
from tundish.inbox.subscribers import HERE
from tundish.system import program

MARK = "#tundish"
_BOOT_INSTALLED = f"import sys;sys.path.append(sys.argv.pop(1));import tundish.__main__{MARK}"


def launch(*arguments: str) -> list[str]:
    """Run this tundish, with no search of $PATH and no shim."""
    python, boot = sys.executable, _BOOT_INSTALLED
    if program.archive_path():
        python, boot = _base_interpreter(_python_with_jq()), program.BOOT
    return [python, "-ISc", boot, os.path.abspath(program.package_root()), *arguments]


def on_names(subscriber: str | None) -> str:
    if subscriber is None:
        return "The hooks do nothing for an agent unless $TUNDISH_AS names its subscriber."
    if subscriber == HERE:
        return f"Under {HERE} each branch has its own inbox; agents on one branch split it."
    return (
        f"Agents that all run as {subscriber} split its items between them. "
        f"To give each branch its own, install with --as {HERE}."
    )


@cache
def _python_with_jq() -> str:
    """This one, unless it has no wheel and another has."""
    with Evaluator() as evaluator, suppress(EvaluatorError):
        evaluator.start()
    return evaluator.other_python or sys.executable


def _base_interpreter(python: str) -> str:
    """A project's virtualenv gets deleted, and the single file needs nothing from it."""
    is_ours = python == sys.executable
    while is_in_virtualenv(python):
        if not os.path.islink(python):  # It was made with --copies.
            version = "python{}.{}".format(*sys.version_info)
            base = os.path.join(sys.base_exec_prefix, "bin", version)
            return base if is_ours and base != python and os.path.exists(base) else python
        # One link at a time: the far end may be a versioned folder that the next upgrade removes.
        python = os.path.normpath(os.path.join(os.path.dirname(python), os.readlink(python)))
    return python


def is_in_virtualenv(python: str) -> bool:
    return os.path.exists(os.path.join(os.path.dirname(os.path.dirname(python)), "pyvenv.cfg"))


@dataclass
class Hook:
    """A command that runs tundish, as found in a host's file."""

    words: list[str]
    event: str = ""  # empty if one command serves them all
    obeys_variable: bool = True  # $TUNDISH_AS wins over its --as

    @classmethod
    def parse(cls, line: object, event: str = "") -> Hook | None:
        """The hook that a shell would run for this line, whoever wrote it."""
        if not isinstance(line, str) or "tundish" not in line:
            return None
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        try:
            words = list(lexer)
        except ValueError:
            return None
        return cls(words, event) if "hook" in words and set(HOOK_HOSTS) & set(words) else None

    @property
    def subscriber(self) -> str | None:
        flag = flag_value(self.words, "--as")
        return choose_subscriber(flag, VARIABLE_WINS) if self.obeys_variable else flag

    @property
    def inbox(self) -> tuple[str | None, str | None]:
        return self._path("--db"), self._path("--config")

    @property
    def is_waker(self) -> bool:
        return "--wake" in self.words

    @property
    def was_installed(self) -> bool:
        return len(self.words) > 3 and self.words[2].endswith(MARK)

    @property
    def programs(self) -> list[str]:
        """The files that must be there for it to start."""
        return self.words[:4:3] if self.words[1:2] == ["-ISc"] else self.words[:1]

    def _path(self, flag: str) -> str | None:
        value = flag_value(self.words, flag)
        if value and self.event:  # A shell runs it.
            value = os.path.expandvars(value)
        return value and os.path.expanduser(value)


def flag_value(words: list[str], flag: str) -> str | None:
    for word, following in zip(words, [*words[1:], None]):
        if word == flag:
            return following
        if word.startswith(f"{flag}="):
            return word.partition("=")[2]
    return None


def was_installed(line: object) -> bool:
    return isinstance(line, str) and f"{MARK}' " in line
