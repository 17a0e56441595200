"""opencode, through scripts/opencode.js."""

from __future__ import annotations

from tundish.hosts.protocol import PROMPT, STOP, TOOL
from tundish.hosts.scripted import ScriptedHost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


class Opencode(ScriptedHost):
    name = title = "opencode"
    moments = {
        "chat.message": PROMPT,
        "tool.execute.after": TOOL,
        # `opencode run` exits once the session is idle, so the end of a text stands for the stop.
        "experimental.text.complete": STOP,
        "session.idle": STOP,  # for the waker
    }
    user_folder, folder_variable = ".config", "XDG_CONFIG_HOME"
    user_file = "opencode/plugins/tundish.js"
    project_file = ".opencode/plugins/tundish.js"
    last_step = "Start opencode again."

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        from tundish.setup.files import up_to_checkout

        return [each / self.project_file for each in up_to_checkout(folder)]

    def mcp_files(self, user_file: Path, home: Path, folder: Path) -> list[Path]:
        names = ("opencode.json", "opencode.jsonc")
        return [place / name for place in (user_file.parents[1], folder) for name in names]


HOST = Opencode()
