"""Qwen Code."""

from __future__ import annotations

from tundish.hints import Any, Iterator
from tundish.hosts.adapter import Host
from tundish.hosts.protocol import PROMPT, START, STOP, TOOL, Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.setup.files import HooksFile


class Qwen(Host):
    name, title = "qwen", "Qwen Code"
    moments = {"SessionStart": START, "UserPromptSubmit": PROMPT, "Stop": STOP}
    other_moments = {"PostToolUse": TOOL}
    blocks_at_stop = escapes_angles = allows_comments = True
    user_folder, folder_variable, user_file = ".qwen", "QWEN_HOME", "settings.json"
    project_file = ".qwen/settings.json"
    last_step = "Start a new Qwen Code session."

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        if event and event.moment == START:
            event.takes_items = False  # The text joins the system prompt, until the next start's.
        elif event and event.moment == PROMPT and fields.get("prompt") == "":
            event.moment, event.is_from_person = TOOL, False  # It follows each batch of tools.
        return event

    def shells(self) -> list[str]:
        return ["bash"]

    def faults(self, files: list[HooksFile]) -> Iterator[str]:
        from tundish.setup.settings import switched

        return switched(files, "disableAllHooks", to=True)


HOST = Qwen()
