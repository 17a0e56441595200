"""opencode and pi have no command hooks, so a script of tundish's passes on events and replies.

An installed script outlasts the tundish that wrote it, so no field of either can change its
meaning. An event is in the common format, with a `source` if the context is new. A reply is
{"text": for the model, "notice": for the person}.
"""

from __future__ import annotations

from tundish.delivery.moments import END, FAILED, PROMPT, START, STOP, TOOL
from tundish.hints import Any
from tundish.hosts.adapter import WAKE_LINE, Event, Host
from tundish.system import stdio
from tundish.text import jsontext


class _Scripted(Host):
    can_wake = True

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        if event is None:
            return None
        if not fields.get("prompt"):  # The host or another script has begun the turn.
            event.is_from_person = False
        if event.moment == PROMPT and fields.get("source") == "startup":
            event.moment = START
        event.needs_greeting = (
            event.moment in (START, PROMPT, TOOL) and fields.get("source") is not None
        )
        return event

    def reply(self, event: Event, text: str, notice: str) -> str:
        return jsontext.compact({"text": text, "notice": notice})

    def wake(self, event: Event) -> int:
        stdio.write(self.reply(event, WAKE_LINE, "").encode() + b"\n")
        return 0


class Opencode(_Scripted):
    name = title = "opencode"
    moments = {
        "chat.message": PROMPT,
        "tool.execute.after": TOOL,
        # `opencode run` exits once the session is idle, so the end of a text stands for the stop.
        "experimental.text.complete": STOP,
        "session.idle": STOP,  # for the waker
        "session.error": FAILED,
        "session.deleted": END,
        "dispose": END,
    }


class Pi(_Scripted):
    name = title = "pi"
    moments = {
        "before_agent_start": PROMPT,
        "turn_end": TOOL,
        "agent_before_settle": STOP,
        "agent_settled": FAILED,  # sent only after an interruption, which skips the stop
        "session_shutdown": END,
    }

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        if event and fields.get("outcome") in ("error", "aborted"):
            if event.moment == TOOL:
                return None  # It may try again.
            return Event(event.name, FAILED, event.session, event.folder)
        if event and fields.get("is_last_turn"):  # The stop follows, and can keep the agent going.
            event.takes_items = event.needs_greeting = False
        return event
