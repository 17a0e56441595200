"""`doctor`'s look at one host: its hooks, their shell, and its MCP entries."""

from __future__ import annotations

import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tundish.errors import NotFoundError, TundishError
from tundish.inbox.api import Inbox
from tundish.inbox.subscribers import HERE, identify
from tundish.setup.commands import Hook, flag_value, is_in_virtualenv
from tundish.setup.files import HooksFile, text_if_readable
from tundish.setup.findings import ADVICE, FAULT, OK, Finding, path_fault
from tundish.setup.host import Setup
from tundish.setup.wiring import Wiring
from tundish.system.program import BOOT, package_root
from tundish.text import quoted

_SHELL_SECONDS = 5
_CHECK_SECONDS = 30
# An entry's command and arguments, which look alike in JSON and TOML.
_MCP_ARGUMENTS = re.compile(r"""\[[^\[\]]*["']mcp["'][^\[\]]*\]""")
_QUOTED_WORD = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'""")
_ENTRY_CHARACTERS = 200  # how far from its arguments an entry may name tundish


class HostChecks:
    def __init__(
        self, host: Setup, wiring: Wiring, database: str | None, config: str | None
    ) -> None:
        self._host = host
        self._wiring = wiring
        self._database = database
        self._config = config

    def hooks(self) -> Iterator[Finding]:
        files, has_hooks = self._wiring.files(), False
        paths = [file.path for file in files]
        try:
            for file in files:
                hooks = {(h.subscriber, h.inbox): h for h in file.hooks() if not h.is_waker}
                for hook in hooks.values():
                    has_hooks = True
                    yield self._finding(*self._hook(file, hook))
                    if BOOT in hook.words and is_in_virtualenv(python := hook.words[0]):
                        risk = f"{file.path} runs {python}, which goes when its virtualenv does"
                        yield self._finding(ADVICE, f"{risk}: {self._install_again(file)}")
                yield from (self._bare_pull(file.path, event) for event in file.bare_pulls())
            faults = self._wiring.clashes()
            if has_hooks:
                yield from (self._finding(ADVICE, advice) for advice in self._host.advice(paths))
                faults += [*self._host.faults(paths), *self._noisy_shells()]
        except TundishError as error:
            faults = [str(error)]
        yield from (self._finding(FAULT, fault) for fault in faults)

    def mcp_entries(self) -> Iterator[Finding]:
        paths = self._host.mcp_files(Path.cwd())
        for path in dict.fromkeys(paths):
            text = text_if_readable(path)
            for entry in _MCP_ARGUMENTS.finditer(text):
                start = max(0, entry.start() - _ENTRY_CHARACTERS)
                if "tundish" in text[start : entry.end() + _ENTRY_CHARACTERS]:
                    words = ["".join(forms) for forms in _QUOTED_WORD.findall(entry[0])]
                    for flag in ("--db", "--config"):
                        value = os.path.expanduser(flag_value(words, flag) or "")
                        fault = path_fault(value, f"the MCP entry in {path}")
                        if fault and "${" not in value:  # Hosts expand such a variable.
                            yield self._finding(FAULT, fault)

    def _finding(self, verdict: str, text: str) -> Finding:
        return Finding(verdict, self._host.name, text)

    def _bare_pull(self, path: Path, event: str) -> Finding:
        return self._finding(
            FAULT,
            f"{path} runs a bare tundish pull at {event}, which can consume items that the model "
            f"never sees: take it out, and run tundish install {self._host.name} --as {HERE}",
        )

    def _install_again(self, file: HooksFile) -> str:
        scope = "" if file.path == self._host.user_path() else " --project"
        return f"run tundish install {self._host.name}{scope}"

    def _launch_fault(self, file: HooksFile, hook: Hook) -> str | None:
        path, remedy = file.path, self._install_again(file)
        for program in hook.programs:
            if program.startswith("/") and not os.path.exists(program):
                return f"{path} runs {program}, which is gone: {remedy}"
        # A project's file may be a stranger's, so what it names is never run.
        if path == self._host.user_path() and (complaint := _complaint_of_another_copy(hook)):
            return (
                f"{path} runs {' on '.join(hook.programs[::-1])}, which says {complaint}: {remedy}"
            )
        return None

    def _hook(self, file: HooksFile, hook: Hook) -> tuple[str, str]:
        path, (database, config) = file.path, hook.inbox
        if fault := path_fault(database, f"a hook in {path}") or self._launch_fault(file, hook):
            return FAULT, fault
        name = hook.subscriber
        if not name:
            return OK, f"hooks in {path}, for whichever subscriber $TUNDISH_AS names"
        said = f"hooks in {path}, as {name}"
        try:
            subscriber = identify(name)
            said += f" ({subscriber.name} in this folder)" if subscriber.is_here else ""
            with Inbox(database or self._database, config or self._config) as inbox:
                if config and (fault := path_fault(inbox.config.database, config)):
                    return FAULT, fault
                inbox.is_idle(subscriber)
                if database or config:  # `doctor`'s own inbox has had its turn.
                    inbox.check_writable()
        except TundishError as error:
            if name == HERE and isinstance(error, NotFoundError):
                return OK, f"{said}, who gets messages, and has no subscription to join yet"
            return FAULT, f"{said}, but {error}"
        return OK, f"{said}, who is bound"

    def _noisy_shells(self) -> Iterator[str]:
        for shell in dict.fromkeys(self._host.shells):
            if noise := _noise(shell):
                yield (
                    f"{shell} prints {quoted(noise)} as it starts, which spoils each hook's reply: "
                    "silence that in its start-up files (.zshenv, .bashrc or $BASH_ENV)"
                )


def _complaint_of_another_copy(hook: Hook) -> str:
    """An older file refuses an upgraded inbox, and another Python needs its own wheel of jq."""
    ours = map(os.path.realpath, (sys.executable, package_root()))
    if not hook.was_installed or [*map(os.path.realpath, hook.programs)] == [*ours]:
        return ""
    flags = [f"{flag}={value}" for flag, value in zip(("--db", "--config"), hook.inbox) if value]
    try:
        ran = subprocess.run(
            [*hook.words[:4], "check", *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_CHECK_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return quoted(str(error))
    last_line = ran.stdout.decode(errors="replace").strip().rpartition("\n")[2]
    return f'"{last_line}"' if ran.returncode else ""


def _noise(shell: str) -> str:
    """bash reads .bashrc for a command if it is the outermost shell and stdin is a socket."""
    env = {name: value for name, value in os.environ.items() if name != "SHLVL"}
    ours, theirs = socket.socketpair()
    ours.close()
    with theirs:
        try:
            ran = subprocess.run(
                [shell, "-c", "true"],
                stdin=theirs.fileno(),
                capture_output=True,
                env=env,
                timeout=_SHELL_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
    return ran.stdout.decode(errors="replace").strip() if ran.returncode == 0 else ""
