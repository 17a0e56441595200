"""Gemini CLI."""

from __future__ import annotations

from tundish.hints import Any, Iterator
from tundish.hosts.adapter import Host
from tundish.hosts.protocol import GREETING_MARK, PROMPT, START, STOP, TOOL, Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.setup.files import HooksFile

# What it makes the model say after the summary of a compacted context.
_AFTER_A_SUMMARY = b'"text":"Got it. Thanks for the additional context!"'
_TAIL_BYTES = 8 << 20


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
        elif event and event.moment == PROMPT:
            event.needs_greeting = _has_forgotten(fields.get("transcript_path"))
        return event

    def shells(self) -> list[str]:
        return ["bash"]

    def faults(self, files: list[HooksFile]) -> Iterator[str]:
        from tundish.setup.settings import switched

        yield from switched(files, "hooksConfig.enabled", to=False)
        for file in files:
            if "tundish" in str(file.setting("hooksConfig.disabled")):
                yield f"hooksConfig.disabled names a hook of tundish's: take it out of {file.path}"


def _has_forgotten(transcript: object) -> bool:
    """Whether it has compacted its context since the last greeting, which no event says."""
    if not isinstance(transcript, str):
        return False
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES))
            tail = file.read()
    except (OSError, ValueError):
        return False
    return tail.rfind(_AFTER_A_SUMMARY) > tail.rfind(GREETING_MARK.encode())


HOST = Gemini()
