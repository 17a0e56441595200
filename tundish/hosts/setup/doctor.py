"""`doctor`: what this installation is made of, and what to do about any part that is wrong."""

from __future__ import annotations

import os
import platform
import sys
from pathlib import Path

from tundish import __version__
from tundish.errors import TundishError
from tundish.evaluator.guard import Evaluator
from tundish.hosts import INSTALL_HOSTS, load
from tundish.hosts.adapter import Host
from tundish.hosts.setup.commands import flag_value
from tundish.hosts.setup.files import user_path
from tundish.inbox import Inbox
from tundish.store.engines import is_server
from tundish.system import program
from tundish.text import escape_controls


class Doctor:
    def __init__(self, database: str | None, config: str | None) -> None:
        self._flags = database, config
        self.lines: list[str] = []
        self.faults: list[str] = []

    def examine(self) -> None:
        self._note("tundish", f"{__version__} in {os.path.abspath(program.package_root())}")
        self._note("python", f"{platform.python_version()} at {sys.executable}")
        checks = {"jq": self._jq, "config": self._config, "database": self._database}
        for subject, check in checks.items():
            try:
                self._note(subject, check())
            except TundishError as error:
                self._fault(subject, error)
        before_hooks = len(self.lines)
        for name in INSTALL_HOSTS:
            try:
                self._host(load(name))
            except TundishError as error:
                self._fault(name, error)
        if len(self.lines) == before_hooks:
            self._note("hooks", "none; add them with tundish install <host> --as <subscriber>")

    def _note(self, subject: str, text: str) -> None:
        self.lines.append(f"ok     {subject}: {escape_controls(text)}")

    def _fault(self, subject: str, remedy: object) -> None:
        self.lines.append(f"FAULT  {subject}: {escape_controls(str(remedy))}")
        self.faults.append(subject)

    def _jq(self) -> str:
        with Evaluator() as evaluator:
            return evaluator.start()

    def _config(self) -> str:
        return Inbox(*self._flags).config.path or "no file, so the defaults apply"

    def _database(self) -> str:
        if "config" in self.faults:
            raise TundishError("not examined; mend the config first")
        inbox = Inbox(*self._flags)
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

    def _host(self, host: Host) -> None:
        paths = dict.fromkeys([user_path(host), *host.project_files(Path.cwd(), Path.cwd())])
        files = [host.hooks_file(path) for path in paths]
        found = {(f.path, hook.subscriber): hook.words for f in files for hook in f.hooks()}
        for (path, subscriber), words in found.items():
            self._hook(host.name, path, words, subscriber)
        for fault in host.faults(files) if found else ():
            self._fault(host.name, fault)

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
            flag_value(words, "--db") or self._flags[0],
            flag_value(words, "--config") or self._flags[1],
        )
