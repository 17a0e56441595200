"""Codex's files, and what keeps it from running hooks that are in place."""

from __future__ import annotations

import contextlib
import json
import os
import pwd
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from tundish.hosts import codex
from tundish.hosts.options import FLAGS, Options
from tundish.inbox.subscribers import HERE
from tundish.setup.commands import flag_value, launch
from tundish.setup.files import HooksFile, text_if_readable
from tundish.setup.host import Setup
from tundish.setup.mcp_entry import McpEntry
from tundish.setup.settings import Settings

_CONFIG = "config.toml"
_OF_THE_SERVER = {"subscriber", "config", "database"}
# Python 3.9 has no parser of TOML. A feature is set under its table, with a dot, or inline.
_IN_FEATURES = r"\[features\].*\n(?:(?! *\[).*\n)*? *|features\.|features *= *\{.*?\b"
_HOOKS_OFF = re.compile(rf"^ *(?:{_IN_FEATURES})hooks *= *false", re.MULTILINE)


def _shells() -> Iterator[str]:
    with contextlib.suppress(KeyError):
        yield pwd.getpwuid(os.geteuid()).pw_shell
    yield os.environ.get("SHELL", "")


class Codex(Setup, codex.Codex):
    user_folder, folder_variable, user_file = ".codex", "CODEX_HOME", "hooks.json"
    project_file = ".codex/hooks.json"
    last_step = "Start Codex and approve the hooks in /hooks; until then it skips them silently."
    shells = [*filter(None, _shells())]
    background_setting, timeouts = "async", {"SessionEnd": 3}

    def hooks_file(self, path: Path) -> HooksFile:
        return Settings(path, keeps_places=True)

    def starts_waker(self, event: str) -> bool:
        return event in ("UserPromptSubmit", "Stop")  # A turn that fails has no event of its own.

    def extras(self, path: Path, options: Options | None) -> list[tuple[HooksFile, str]]:
        """The agent's sandbox cannot write to the inbox, so it acks through the MCP server."""
        settings = {}
        if options is not None:
            command, *arguments = launch("mcp", *options.words(*FLAGS.keys() - _OF_THE_SERVER))
            # The server gets no variable that is not listed.
            variables = ["TUNDISH_AS", *sorted(n for n in os.environ if n.startswith("PG"))]
            settings = {"command": command, "args": arguments, "env_vars": variables}
        lines = [f"{k} = {json.dumps(value, ensure_ascii=False)}" for k, value in settings.items()]
        return [(McpEntry(path.with_name(_CONFIG)), "\n".join(lines))]

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        return [main_checkout / self.project_file]

    def mcp_files(self, folder: Path) -> list[Path]:
        return [self.user_path().with_name(_CONFIG), folder / ".codex" / _CONFIG]

    def faults(self, paths: list[Path]) -> Iterator[str]:
        for config in (path.with_name(_CONFIG) for path in paths):
            if _HOOKS_OFF.search(text_if_readable(config)):
                yield f"no hook runs while features.hooks is false: take it out of {config}"

    def advice(self, paths: list[Path]) -> Iterator[str]:
        approvals = text_if_readable(paths[0].with_name(_CONFIG))
        for file in map(self.hooks_file, paths):
            hooks = file.hooks()
            names = (file.path, os.path.realpath(file.path))
            if not all(any(_approval(n, h.event) in approvals for n in names) for h in hooks):
                yield f"Codex skips the hooks in {file.path} until you approve them in /hooks"
            if any(flag_value(hook.words, "--as") is None for hook in hooks):
                yield (
                    "Codex's shared daemon keeps the $TUNDISH_AS of whoever started it: "
                    f"run codex --no-daemon, or tundish install codex --as {HERE}"
                )
            if any(hook.is_waker for hook in hooks) and not shutil.which("codex"):
                yield "waking runs codex queue, and codex is not on $PATH: put it there"


def _approval(path: object, event: str) -> str:
    """How the key of an approved hook starts."""
    return f"{path}:{re.sub(r'(?<=.)(?=[A-Z])', '_', event).lower()}:"
