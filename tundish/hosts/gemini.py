"""Gemini CLI."""

from __future__ import annotations

from tundish.hosts.adapter import PROMPT, START, STOP, TOOL, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from tundish.hosts.adapter import Event
    from tundish.hosts.setup.files import HooksFile


class Gemini(Host):
    name, title = "gemini", "Gemini CLI"
    moments = {
        "SessionStart": START,
        "BeforeAgent": PROMPT,
        "AfterAgent": STOP,
        "PreCompress": START,
    }
    # As "auto" it fires before every call of the model, whether or not anything is compressed.
    matchers = {"PreCompress": "manual"}
    # It fires in subagents with nothing to say so, and its text is lost after a failed tool.
    other_moments = {"AfterTool": TOOL}
    blocks_at_stop = escapes_angles = had_hooks_before_receipts = allows_comments = True
    notes_deliveries = False  # It prints the hook's whole command after each notice.
    user_folder, folder_variable, user_file = "", "GEMINI_CLI_HOME", ".gemini/settings.json"
    project_file = ".gemini/settings.json"
    last_step = "Start a new Gemini CLI session, in a folder that it trusts."
    timeouts_per_second = 1000

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        # It drops the text of a start after /clear, and has no start after compaction.
        if event and (event.name == "PreCompress" or fields.get("source") == "clear"):
            event.takes_items = event.takes_greeting = False
        return event

    def shells(self) -> list[str]:
        return ["bash"]

    def faults(self, files: list[HooksFile]) -> Iterator[str]:
        from tundish.hosts.setup.settings import switched

        return switched(files, "hooksConfig.enabled", to=False)


HOST = Gemini()
