"""pi, through scripts/pi.js."""

from __future__ import annotations

from tundish.hints import Any
from tundish.hosts.protocol import PROMPT, STOP, TOOL, Event
from tundish.hosts.scripted import ScriptedHost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


class Pi(ScriptedHost):
    name = title = "pi"
    moments = {"before_agent_start": PROMPT, "turn_end": TOOL, "agent_before_settle": STOP}
    user_folder, folder_variable = ".pi/agent", "PI_CODING_AGENT_DIR"
    user_file = "extensions/tundish.js"
    project_file = ".pi/extensions/tundish.js"
    last_step = "Start pi again, or type /reload in it."

    def read(self, fields: dict[str, Any]) -> Event | None:
        if fields.get("outcome") in ("error", "aborted"):
            return None  # The model may not have read what it was given, and will not go on.
        event = super().read(fields)
        if event and fields.get("is_last_turn"):  # The stop follows, and can keep the agent going.
            event.takes_items = event.needs_greeting = False
        return event

    def mcp_files(self, user_file: Path, home: Path, folder: Path) -> list[Path]:
        return [user_file.parents[1] / "mcp.json", folder / ".pi/mcp.json"]


HOST = Pi()
