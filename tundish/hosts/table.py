"""What each agent host does, as data. A new host is a row here, and a name in `cli/table.py`."""

from __future__ import annotations

START = "SessionStart"
WAKE_LINE = "tundish: an item is waiting in your inbox."
# Python itself exits 2 when its file is missing, so 2 cannot be what asks for a paid turn.
WAKE_EXIT = 75
WAKER_SECONDS = 7 * 86400  # how long a host is told to let the waker run


class Host:
    def __init__(
        self,
        *,
        title: str,
        events: tuple[str, ...],
        stop: str,
        blocks_at_stop: bool,
        folder: str,
        folder_variable: str,
        user_file: str,
        project_file: str,
        last_step: str,
        also_answers: tuple[str, ...] = (),
        variable_is_home: bool = False,
        timeouts_per_second: int = 1,
        wake_setting: str | None = None,
        wake_command: tuple[str, ...] = (),
    ) -> None:
        self.title = title
        self.events = (*events, stop)  # those that `install` hooks
        self.also_answers = also_answers  # those that work if a user hooks them
        self.stop = stop
        self.blocks_at_stop = blocks_at_stop  # it takes text at a stop only as a reason to go on
        self.folder = folder
        self.folder_variable = folder_variable
        self.variable_is_home = variable_is_home  # it names the folder's parent, not the folder
        self.user_file = user_file
        self.project_file = project_file
        self.last_step = last_step
        self.timeouts_per_second = timeouts_per_second
        self.wake_setting = wake_setting  # what makes a hook run in the background
        self.wake_command = wake_command  # with none, stderr and exit 2 wake the agent


HOSTS = {
    "claude": Host(
        title="Claude Code",
        events=(START, "UserPromptSubmit", "PostToolBatch"),
        also_answers=("PostToolUse",),
        stop="Stop",
        blocks_at_stop=False,
        folder=".claude",
        folder_variable="CLAUDE_CONFIG_DIR",
        user_file="settings.json",
        project_file="settings.local.json",
        last_step="Start a new Claude Code session.",
        wake_setting="asyncRewake",
    ),
    "codex": Host(
        title="Codex",
        events=(START, "UserPromptSubmit", "PostToolUse"),
        stop="Stop",
        blocks_at_stop=True,
        folder=".codex",
        folder_variable="CODEX_HOME",
        user_file="hooks.json",
        project_file="hooks.json",
        last_step="Start Codex and approve the hooks in /hooks; until then it skips them silently. "
        "To ack from its sandbox, the agent needs --add-dir or MCP: tundish docs how-to-codex",
        wake_setting="async",
        wake_command=("codex", "queue", "--thread", "{session}", "--message", WAKE_LINE),
    ),
    "gemini": Host(
        title="Gemini CLI",
        events=(START, "BeforeAgent"),
        # It fires in subagents with nothing to say so, and its text is lost after a failed tool.
        also_answers=("AfterTool",),
        stop="AfterAgent",
        blocks_at_stop=True,
        folder=".gemini",
        folder_variable="GEMINI_CLI_HOME",
        variable_is_home=True,
        user_file="settings.json",
        project_file="settings.json",
        last_step="Start a new Gemini CLI session, in a folder that it trusts.",
        timeouts_per_second=1000,
    ),
}
