"""Claude Code."""

from __future__ import annotations

from tundish import system
from tundish.delivery.moments import END, FAILED, PROMPT, START, STOP, TOOL
from tundish.hints import Any, Callable
from tundish.hosts.adapter import Event, Host

_MOVING_TOOLS = ("EnterWorktree", "ExitWorktree")


class Claude(Host):
    name, title = "claude", "Claude Code"
    moments = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PostToolBatch": TOOL,
        "Stop": STOP,
        "StopFailure": FAILED,
        "SessionEnd": END,
    }
    other_moments = {"PostToolUse": TOOL}
    can_wake = True

    def read(self, fields: dict[str, Any]) -> Event | None:
        # Copilot CLI and VS Code run these hooks too, and ignore the reply. They give the time.
        if "timestamp" in fields and not _is_claudes_session(fields.get("session_id")):
            return None
        event = super().read(fields)
        if event and event.moment == TOOL:
            calls = fields.get("tool_calls")
            event.moves_session = any(
                isinstance(call, dict) and call.get("tool_name") in _MOVING_TOOLS
                for call in (calls if isinstance(calls, list) else [fields])
            )
        return event

    def may_wait(self, event: Event, host_command: Callable[[], str]) -> bool:
        """`claude -p` waits for its background hooks, unless its prompts come as a stream."""
        return (
            system.getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0"
            or not _is_claudes_session(event.session)  # It was inherited from another agent.
            or "--input-format stream-json" in host_command().replace("=", " ")
        )


def _is_claudes_session(session: object) -> bool:
    return bool(session) and system.getenv("CLAUDE_CODE_SESSION_ID") == session
