"""`doctor`: what this installation is made of, and what to do about any part that is wrong."""

from __future__ import annotations

import os
import platform
import re
import sys
from pathlib import Path

from tundish import __version__
from tundish.cli.call import Call
from tundish.errors import TundishError
from tundish.evaluator.guard import Evaluator
from tundish.hosts import commands
from tundish.hosts.identity import find_subscriber
from tundish.hosts.install import GAFF_HANDLERS
from tundish.hosts.settings import Settings, host_home, locate
from tundish.hosts.table import HOSTS
from tundish.inbox import Inbox
from tundish.store.engines import is_server
from tundish.system import program
from tundish.text import escape_controls

# Enough YAML to find a handler's command: a list in brackets, or one word a line.
_YAML_COMMAND = re.compile(r"^[^#\n]*command:([ \t]*\[.*|(?:\s*\n *- (?!\w+: ).*)+)", re.MULTILINE)
_YAML_WORD = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|(?!- )([^\s,\[\]]+)""")


def doctor(call: Call) -> None:
    _Doctor(call).examine()


class _Doctor:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._lines: list[str] = []
        self._faults: list[str] = []

    def examine(self) -> None:
        self._note("tundish", f"{__version__} in {os.path.abspath(program.package_root())}")
        self._note("python", f"{platform.python_version()} at {sys.executable}")
        checks = {"jq": self._jq, "config": self._config, "database": self._database}
        for subject, check in checks.items():
            try:
                self._note(subject, check())
            except TundishError as error:
                self._fault(subject, error)
        before_hooks = len(self._lines)
        for name in HOSTS:
            self._host(name)
        self._gaff()
        if len(self._lines) == before_hooks:
            self._note("hooks", "none; add them with tundish install <host> --as <subscriber>")
        self._call.print("\n".join(self._lines))
        if self._faults:
            raise TundishError(f"found faults in: {', '.join(dict.fromkeys(self._faults))}")

    def _note(self, subject: str, text: str) -> None:
        self._lines.append(f"ok     {subject}: {escape_controls(text)}")

    def _fault(self, subject: str, remedy: object) -> None:
        self._lines.append(f"FAULT  {subject}: {escape_controls(str(remedy))}")
        self._faults.append(subject)

    def _jq(self) -> str:
        with Evaluator() as evaluator:
            return evaluator.start()

    def _config(self) -> str:
        return self._call.inbox.config.path or "no file, so the defaults apply"

    def _database(self) -> str:
        if "config" in self._faults:
            raise TundishError("not examined; mend the config first")
        inbox = self._call.inbox
        description = inbox.inspect()
        if not is_server(inbox.config.database):
            path = Path(os.path.abspath(inbox.config.database))
            nearest = next(place for place in (path, *path.parents) if place.exists())
            if not os.access(nearest, os.W_OK):
                raise TundishError(
                    f"{nearest} is not writable; mend that, or set database: in the config"
                )
        for fault in inbox.check():
            self._fault("rules", fault)
        return description

    def _host(self, name: str) -> None:
        for path in dict.fromkeys(locate(HOSTS[name], project) for project in (False, True)):
            try:
                if not path.is_file() or b"tundish" not in path.read_bytes():
                    continue
                found = [
                    words
                    for c in Settings(path, only_to_read=True).commands()
                    if (words := commands.words_of(c))
                ]
            except (TundishError, OSError) as error:
                self._fault(name, error)
                continue
            named = {find_subscriber(commands.flag_value(words, "--as")): words for words in found}
            for subscriber, words in named.items():
                self._hook(name, path, words, subscriber)

    def _gaff(self) -> None:
        path = host_home() / GAFF_HANDLERS
        text = path.read_text(errors="replace") if os.access(path, os.R_OK) else ""
        for listed in _YAML_COMMAND.findall(text):
            words = ["".join(forms) for forms in _YAML_WORD.findall(listed)]
            if "tundish" not in listed or "pull" not in words:
                continue
            self._hook("gaff", path, words, commands.flag_value(words, "--as"))
            if path.stat().st_mode & 0o022:
                self._fault("gaff", f"gaff ignores a file that others can write: chmod go-w {path}")

    def _hook(self, host: str, path: Path, words: list[str], subscriber: str | None) -> None:
        programs = [words[0], words[3]] if words[1:2] == ["-ISc"] and words[3:] else words[:1]
        missing = [word for word in programs if word.startswith("/") and not os.path.exists(word)]
        if missing:
            remedy = f"tundish install {host} again, with the same flags"
            self._fault(host, f"{path} runs {missing[0]}, which is gone: {remedy}")
        elif not subscriber:
            self._note(host, f"hooks in {path}, for whichever subscriber $TUNDISH_AS names")
        else:
            try:
                with self._inbox_of(words) as inbox:
                    inbox.is_idle(subscriber)
                self._note(host, f"hooks in {path}, as {subscriber}, who is bound")
            except TundishError as error:
                self._fault(host, f"hooks in {path}, as {subscriber}, but {error}")

    def _inbox_of(self, words: list[str]) -> Inbox:
        return Inbox(
            commands.flag_value(words, "--db") or self._call["db"],
            commands.flag_value(words, "--config") or self._call["config"],
        )
