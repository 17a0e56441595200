"""Qwen Code."""

from __future__ import annotations

from tundish.delivery.moments import END, FAILED, PROMPT, START, STOP, TOOL
from tundish.hints import Any
from tundish.hosts.adapter import Event, Host


class Qwen(Host):
    name, title = "qwen", "Qwen Code"
    moments = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "Stop": STOP,
        "StopFailure": FAILED,
        "SessionEnd": END,
    }
    tells_at = STOP  # It shows no other notice.
    other_moments = {"PostToolUse": TOOL}
    blocks_at_stop = escapes_angles = True

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        if event and event.moment == START:
            event.takes_items = False  # The text joins the system prompt, until the next start's.
        elif event and event.moment == PROMPT and fields.get("prompt") == "":
            event.moment = TOOL  # It follows each batch of tools.
            event.is_from_person = event.moves_session = False
        return event
