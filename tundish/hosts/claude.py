"""Claude Code."""

from __future__ import annotations

from tundish import system
from tundish.hints import Any, Iterator
from tundish.hosts.adapter import Host
from tundish.hosts.protocol import PROMPT, START, STOP, TOOL, Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from tundish.hosts.lifeline import Lifeline
    from tundish.setup.files import HooksFile


class Claude(Host):
    name, title = "claude", "Claude Code"
    moments = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PostToolBatch": TOOL,
        "Stop": STOP,
    }
    other_moments = {"PostToolUse": TOOL}
    user_folder, folder_variable, user_file = ".claude", "CLAUDE_CONFIG_DIR", "settings.json"
    project_file = ".claude/settings.local.json"
    last_step = "Start a new Claude Code session."
    can_wake, background_setting, wakes_on_exit_2 = True, "asyncRewake", True

    def read(self, fields: dict[str, Any]) -> Event | None:
        # Copilot CLI and VS Code run these hooks too, and ignore the reply. They give the time.
        if "timestamp" in fields and not _is_claudes_session(fields.get("session_id")):
            return None
        event = super().read(fields)
        if event and event.is_from_person:  # A background task's end comes as a prompt too.
            event.is_from_person = not str(fields.get("prompt")).startswith("<task-notification>")
        return event

    def may_wait(self, event: Event, lifeline: Lifeline) -> bool:
        """`claude -p` waits for its background hooks, unless its prompts come as a stream."""
        return (
            system.getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0"
            or not _is_claudes_session(event.session)  # It was inherited from another agent.
            or "--input-format stream-json" in lifeline.host_command().replace("=", " ")
        )

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        local = [main_checkout / self.project_file, folder / self.project_file]
        return [folder / ".claude/settings.json", *local]

    def mcp_files(self, user_file: Path, home: Path, folder: Path) -> list[Path]:
        users = user_file.parent if system.getenv(self.folder_variable) else home
        return [users / ".claude.json", folder / ".mcp.json"]

    def faults(self, files: list[HooksFile]) -> Iterator[str]:
        from tundish.setup.settings import switched

        return switched(files, "disableAllHooks", to=True)


def _is_claudes_session(session: object) -> bool:
    return bool(session) and system.getenv("CLAUDE_CODE_SESSION_ID") == session


HOST = Claude()
