"""GitHub Copilot CLI."""

from __future__ import annotations

from tundish.hints import Any, Iterator
from tundish.hosts.adapter import Host
from tundish.hosts.protocol import PROMPT, START, STOP, TOOL, Event
from tundish.text import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from tundish.setup.commands import Commands
    from tundish.setup.files import HooksFile

# A prompt and a stop, in both of its spellings.
_ONE_ANSWER_EVENTS = ("UserPromptSubmit", "userPromptSubmitted", "Stop", "agentStop")
# A project's files in which `disableAllHooks` reaches the user's hooks too.
_SETTINGS = [
    f"{folder}/settings{kind}.json"
    for folder in (".github/copilot", ".claude")
    for kind in ("", ".local")
]


class Copilot(Host):
    name, title = "copilot", "Copilot CLI"
    moments = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PostToolUse": TOOL,
        "PostToolUseFailure": TOOL,
        "Stop": STOP,
        "PreCompact": START,
    }
    blocks_at_stop = True
    user_folder, folder_variable, user_file = ".copilot", "COPILOT_HOME", "hooks/tundish.json"
    project_file = ".github/hooks/tundish.json"
    last_step = "Start a new Copilot CLI session."

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        if event and event.name == "PreCompact":  # No start follows it.
            event.takes_items = event.takes_greeting = False
        return event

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
        from tundish.setup.files import OwnedFile

        return OwnedFile(path, self._hooks)

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        from tundish.setup.files import up_to_checkout

        top = up_to_checkout(folder)[-1]
        return [(top if (top / ".git").exists() else folder) / self.project_file]

    def mcp_files(self, user_file: Path, home: Path, folder: Path) -> list[Path]:
        return [user_file.parents[1] / "mcp-config.json", folder / ".github/mcp.json"]

    def faults(self, files: list[HooksFile]) -> Iterator[str]:
        from tundish.setup.files import text_if_readable
        from tundish.setup.settings import Settings, switched

        top = files[-1].path.parents[2]
        for path in [*(file.path for file in files), *(top / name for name in _SETTINGS)]:
            if "disableAllHooks" in text_if_readable(path):
                yield from switched([Settings(self, path)], "disableAllHooks", to=True)

    def advice(self, files: list[HooksFile]) -> Iterator[str]:
        from tundish.setup.files import text_if_readable

        for file in files:
            for path in sorted(set(file.path.parent.glob("*.json")) - {file.path}):
                if any(f'"{event}"' in text_if_readable(path) for event in _ONE_ANSWER_EVENTS):
                    yield (
                        f"{path} has a hook for a prompt or a stop, where only the last answer "
                        "counts: have it print nothing, or items may be lost"
                    )

    def _hooks(self, commands: Commands) -> str:
        import json

        from tundish.setup.commands import HOOK_TIMEOUT_SECONDS

        hook = {
            "type": "command",
            "command": commands.hook_line(),
            "timeoutSec": HOOK_TIMEOUT_SECONDS,
        }
        hooks = {event: [hook] for event in self.moments}
        return json.dumps({"version": 1, "hooks": hooks}, indent=2)


HOST = Copilot()
