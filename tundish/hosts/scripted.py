"""Hosts with no command hooks, where a script of tundish's passes on events and replies.

An installed script outlasts the tundish that wrote it, so no field of either can change its
meaning. An event is in the common format, with a `source` if the context is new. A reply is
{"text": for the model, "notice": for the person}.
"""

from __future__ import annotations

from tundish.hints import Any
from tundish.hosts.adapter import Host
from tundish.hosts.protocol import PROMPT, START, STOP, WAKE_LINE, Event
from tundish.system import stdio
from tundish.text import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from tundish.setup.commands import Commands
    from tundish.setup.files import HooksFile


class ScriptedHost(Host):
    can_wake = True

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        if event is None:
            return None
        if not fields.get("prompt"):  # The host or another script has begun the turn.
            event.is_from_person = False
        if event.moment == PROMPT and fields.get("source") == "startup":
            event.moment = START
        event.needs_greeting = event.moment != STOP and fields.get("source") is not None
        return event

    def reply(self, event: Event, text: str, notice: str) -> str:
        return jsontext.compact({"text": text, "notice": notice})

    def wake(self, event: Event) -> int:
        stdio.write(self.reply(event, WAKE_LINE, "").encode() + b"\n")
        return 0

    def hooks_file(self, path: Path) -> HooksFile:
        from tundish.setup.files import OwnedFile

        return OwnedFile(path, self._script)

    def _script(self, commands: Commands) -> str:
        import json
        from importlib import resources

        from tundish.setup.commands import HOOK_TIMEOUT_SECONDS

        heading = f"""\
// Written by `tundish install {self.name}`, which replaces this file when it is run again.
const HOOK = {json.dumps(commands.hook_words())};
const WAKER = {json.dumps(commands.waker_words())};
const HOOK_TIMEOUT_MS = {HOOK_TIMEOUT_SECONDS * 1000};
"""
        scripts = resources.files("tundish.hosts") / "scripts"
        parts = [(scripts / f"{name}.js").read_text("utf-8") for name in ("bridge", self.name)]
        return "\n".join([heading, *parts])
