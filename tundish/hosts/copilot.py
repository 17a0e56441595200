"""GitHub Copilot CLI."""

from __future__ import annotations

from tundish.delivery.moments import END, PROMPT, START, STOP, TOOL
from tundish.hints import Any
from tundish.hosts.adapter import Event, Host
from tundish.text import jsontext


class Copilot(Host):
    name, title = "copilot", "Copilot CLI"
    moments = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PostToolUse": TOOL,
        "PostToolUseFailure": TOOL,
        "Stop": STOP,
        "PreCompact": START,
        "SessionEnd": END,
    }
    blocks_at_stop = True

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        if event and event.moment == START:  # Even the first runs beside a prompt, or after it.
            event.is_an_aside = True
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
