"""What tundish needs to know of a host. The defaults are the hook format that most hosts share.

Every hook loads its adapter, so one imports what only waking or installing needs inside the method.
"""

from __future__ import annotations

from tundish.hints import Any, Iterable, Mapping
from tundish.hosts.protocol import PROMPT, STOP, TOOL, WAKE_EXIT, WAKE_LINE, Event
from tundish.system import stdio
from tundish.text import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from tundish.hosts.lifeline import Lifeline
    from tundish.setup.files import HooksFile

_STATUS_LINE = "tundish: subscription="
_LONGEST_SESSION_ID = 256


class Host:
    name: str
    title: str

    # Events

    moments: Mapping[str, str] = {}  # by the names of the events that `install` hooks
    other_moments: Mapping[str, str] = {}  # those that work if a user hooks them
    blocks_at_stop = False  # At a stop it takes text only as a reason to go on.
    escapes_angles = False  # It turns < and > into entities.
    had_hooks_before_receipts = False  # Those hooks keep their greeting, angles and all.
    notes_deliveries = True  # If not, its notices are too noisy for anything but faults.

    def read(self, fields: dict[str, Any]) -> Event | None:
        """The event, or None if it is not this agent's, or not one that tundish knows."""
        name = _text(fields.get("hook_event_name")) or ""
        moment = self.moments.get(name) or self.other_moments.get(name)
        if moment is None or fields.get("agent_id") is not None:  # A subagent has an id.
            return None
        session = _text(fields.get("session_id"))
        if session and not (session.isprintable() and len(session) <= _LONGEST_SESSION_ID):
            session = None
        event = Event(name, moment, session, _text(fields.get("cwd")))
        event.takes_items = fields.get("stop_hook_active") is not True
        if moment == PROMPT:
            prompt = _text(fields.get("prompt")) or ""
            if self.blocks_at_stop and _STATUS_LINE in prompt:
                event.moment = TOOL  # It is the last stop's block, so the same turn goes on.
            else:
                event.is_from_person = WAKE_LINE not in prompt
        return event

    def reply(self, event: Event, text: str, notice: str) -> str:
        """What gives the model `text` and the person `notice`. One of them may be empty."""
        reply: dict[str, object] = {}
        if text and event.moment == STOP and self.blocks_at_stop:
            reply.update(decision="block", reason=text)
        elif text:
            reply["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": text}
        if notice:
            reply["systemMessage"] = notice
        return jsontext.compact(reply)

    # Waking

    can_wake = False

    def may_wait(self, event: Event, lifeline: Lifeline) -> bool:
        """Whether this session can be woken at all."""
        return True

    def wake(self, event: Event) -> int:
        """Give the idle agent a turn, and return the waker's exit code."""
        stdio.write_error(WAKE_LINE + "\n")
        return WAKE_EXIT

    # Installing

    user_folder: str  # under $HOME
    folder_variable = ""  # names another folder in its place
    user_file: str  # under that folder
    project_file = ""  # under the project's folder
    last_step = ""

    # These describe settings that tundish shares with the user.
    allows_comments = False
    timeouts_per_second = 1
    matchers: Mapping[str, str] = {}  # by event
    background_setting = ""  # what makes the host run the waker in the background
    wakes_on_exit_2 = False

    def hooks_file(self, path: Path) -> HooksFile:
        from tundish.setup.settings import Settings

        return Settings(self, path)

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        """Every file but the user's whose hooks run for an agent in this folder."""
        return [folder / self.project_file] if self.project_file else []

    def mcp_files(self, user_file: Path, home: Path, folder: Path) -> list[Path]:
        """Where its MCP servers are listed."""
        return [user_file, folder / self.project_file]

    def shells(self) -> list[str]:
        """Those that may run its hooks, if they read the user's start-up files."""
        return []

    def faults(self, files: list[HooksFile]) -> Iterable[str]:
        """Whatever else silences the hooks, each with its remedy. The user's file comes first."""
        return ()

    def advice(self, files: list[HooksFile]) -> Iterable[str]:
        """What may silence them, or will until the set-up is finished."""
        return ()


def _text(value: object) -> str | None:
    return value if value and isinstance(value, str) and jsontext.number(value) is None else None
