"""The commands that `install` writes, and reading them back."""

from __future__ import annotations

import os
import shlex
import sys
from dataclasses import dataclass

from tundish.hosts import HOOK_HOSTS
from tundish.hosts.adapter import Host
from tundish.hosts.options import VARIABLE_WINS, Options, choose_subscriber
from tundish.hosts.protocol import WAKE_EXIT
from tundish.inbox.subscribers import HERE
from tundish.system import program

HOOK_TIMEOUT_SECONDS = 10
MARK = "#tundish"
_BOOT_INSTALLED = f"import sys;sys.path.append(sys.argv.pop(1));import tundish.__main__{MARK}"


class Commands:
    """What a host is to run: as words for a script to spawn, or as a line for a shell."""

    def __init__(self, host: Host, options: Options) -> None:
        self.host = host
        self.options = options

    def hook_words(self) -> list[str]:
        switches = {"--receipts": self.options.receipts, "--notify": self.options.notify}
        words = [*self.launch("hook", self.host.name), *filter(switches.get, switches)]
        if self.options.wake and self.host.background_setting:
            # No notice of a background hook is shown, so this one must tell of the cap.
            words += ["--max-wakes", str(self.options.max_wakes)]
        return words

    def waker_words(self) -> list[str] | None:
        if not self.options.wake:
            return None
        launch = self.launch("hook", self.host.name, "--wake")
        return [*launch, "--max-wakes", str(self.options.max_wakes)]

    def hook_line(self) -> str:
        return f"{shlex.join(self.hook_words())} || true"

    def waker_line(self) -> str | None:
        words = self.waker_words()
        if words is None:
            return None
        on_a_wake = f"; [ $? -eq {WAKE_EXIT} ] && exit 2" if self.host.wakes_on_exit_2 else ""
        return f"{shlex.join(words)}{on_a_wake} || true"

    def launch(self, *arguments: str) -> list[str]:
        """Run this tundish, on the same inbox, with no search of $PATH and no shim."""
        options = self.options
        python, boot = sys.executable, _BOOT_INSTALLED
        if program.archive_path():
            python, boot = _base_interpreter(), program.BOOT
        words = [python, "-ISc", boot, os.path.abspath(program.package_root()), *arguments]
        if (name := options.subscriber) is not None:
            words += [f"--as={name}"] if name.startswith("-") else ["--as", name]
        if options.config is not None:
            words += ["--config", options.config]
        if options.database is not None:
            words += ["--db", options.database]
        if options.max_bytes is not None:
            words += ["--max-bytes", str(options.max_bytes)]
        return words

    def on_names(self) -> str:
        subscriber = self.options.subscriber
        if subscriber is None:
            return "The hooks do nothing for an agent unless $TUNDISH_AS names its subscriber."
        if subscriber == HERE:
            return f"Under {HERE} each branch has its own inbox; agents on one branch split it."
        return (
            f"Agents that all run as {subscriber} split its items between them. "
            f"To give each branch its own, install with --as {HERE}."
        )


def _base_interpreter() -> str:
    """A project's virtualenv gets deleted, and the single file needs nothing from it."""
    python = sys.executable
    while is_in_virtualenv(python):
        if not os.path.islink(python):  # It was made with --copies.
            version = "python{}.{}".format(*sys.version_info)
            base = os.path.join(sys.base_exec_prefix, "bin", version)
            return base if base != python and os.path.exists(base) else python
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
            return os.path.expandvars(os.path.expanduser(value) if flag in self.words else value)
        return value


def flag_value(words: list[str], flag: str) -> str | None:
    for word, following in zip(words, [*words[1:], None]):
        if word == flag:
            return following
        if word.startswith(f"{flag}="):
            return word.partition("=")[2]
    return None


def was_installed(line: object) -> bool:
    return isinstance(line, str) and f"{MARK}' " in line
