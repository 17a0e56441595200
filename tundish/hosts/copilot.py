"""GitHub Copilot CLI."""

from __future__ import annotations

from tundish.hosts.adapter import Host
from tundish.hosts.protocol import PROMPT, START, STOP, TOOL
from tundish.text import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from tundish.hosts.protocol import Event
    from tundish.hosts.setup.commands import Commands
    from tundish.hosts.setup.files import HooksFile


class Copilot(Host):
    name, title = "copilot", "Copilot CLI"
    moments = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PostToolUse": TOOL,
        "PostToolUseFailure": TOOL,
        "Stop": STOP,
    }
    blocks_at_stop = True
    user_folder, folder_variable, user_file = ".copilot", "COPILOT_HOME", "hooks/tundish.json"
    project_file = ".github/hooks/tundish.json"
    last_step = "Start a new Copilot CLI session."

    def reply(self, event: Event, text: str, notice: str) -> str:
        lines: list[object] = [{"type": "progress", "message": notice}] if notice else []
        if text:
            answer = {"additionalContext": text}
            if event.moment == STOP:
                answer = {"decision": "block", "reason": text}
            # VS Code reads the same hooks, and looks only at the inner copy.
            lines.append({**answer, "hookSpecificOutput": {"hookEventName": event.name, **answer}})
        return "\n".join(map(jsontext.compact, lines))

    def hooks_file(self, path: Path) -> HooksFile:
        from tundish.hosts.setup.files import OwnedFile

        return OwnedFile(path, self._hooks)

    def mcp_files(self, user_file: Path, home: Path, folder: Path) -> list[Path]:
        return [user_file.parents[1] / "mcp-config.json", folder / ".github/mcp.json"]

    def _hooks(self, commands: Commands) -> str:
        import json

        from tundish.hosts.setup.commands import HOOK_TIMEOUT_SECONDS

        hook = {
            "type": "command",
            "command": commands.hook_line(),
            "timeoutSec": HOOK_TIMEOUT_SECONDS,
        }
        hooks = {event: [hook] for event in self.moments}
        return json.dumps({"version": 1, "hooks": hooks}, indent=2)


HOST = Copilot()
