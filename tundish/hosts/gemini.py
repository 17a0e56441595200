"""Gemini CLI."""

from __future__ import annotations

from tundish.delivery.moments import END, PROMPT, START, STOP, TOOL
from tundish.hints import Any
from tundish.hosts.adapter import GREETING_MARK, Event, Host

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
        "SessionEnd": END,
    }
    # It fires in subagents with nothing to say so, and its text is lost after a failed tool.
    other_moments = {"AfterTool": TOOL}
    blocks_at_stop = escapes_angles = True
    notes_deliveries = False  # It prints the hook's whole command after each notice.

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        # It drops the text of a start after /clear, and has no start after compaction.
        if event and (event.name == "PreCompress" or fields.get("source") == "clear"):
            event.takes_items = event.takes_greeting = False
            event.is_an_aside = True  # PreCompress may come between a prompt and its model.
        elif event and event.moment == PROMPT:
            event.needs_greeting = _has_forgotten(fields.get("transcript_path"))
        return event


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
