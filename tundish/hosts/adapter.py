"""What tundish needs to know of a host. The defaults are the hook format that most hosts share.

Every hook loads its adapter, so one imports what only waking needs inside the method.
"""

from __future__ import annotations

from tundish.delivery.moments import END, FAILED, PROMPT, START, STOP, TOOL
from tundish.hints import Any, Callable, Mapping
from tundish.system import stdio
from tundish.text import jsontext

GREETING_MARK = "You are the subscriber"
WAKE_LINE = "tundish: an item is waiting in your inbox."
# Python itself exits 2 when its file is missing, so 2 cannot be what asks for a paid turn.
WAKE_EXIT = 75
WAKER_SECONDS = 7 * 86400  # how long a host is told to let the waker run
_STATUS_LINE = "tundish: subscription="
_LONGEST_SESSION_ID = 256
# How a prompt starts that a background task or another agent has sent.
_NOT_A_PERSONS = ("<task-notification", "<agent-message", "<cross-session-message")


class Event:
    def __init__(self, name: str, moment: str, session: str | None, folder: str | None) -> None:
        self.name = name  # the host's own word for it
        self.moment = moment
        self.session = session
        self.folder = folder
        self.moves_session = moment != TOOL  # A tool may work in another agent's folder.
        self.takes_items = moment not in (FAILED, END)
        self.needs_greeting = moment == START
        self.takes_greeting = True  # If a start does not, the session's next prompt is greeted.
        self.is_from_person = False
        self.is_an_aside = False  # It neither begins a turn nor shows that the model has run.
        # The person has left a session for this one, and a wake would run the old one unseen.
        self.follows_abandoned_session = False

    def home(self, last: str | None) -> str | None:
        """The session's folder from now on, given what it was. A submodule is no other project."""
        if not (self.moves_session and self.folder) or self.folder == last:
            return last
        from tundish.system import git

        return last if last and git.is_in_submodule(self.folder, last) else self.folder

    def place(self, last: str | None) -> str | None:
        """Where `@here` is, if that is known."""
        return self.home(last) or self.folder or (None if self.moment == TOOL else ".")


class Host:
    name: str
    title: str
    moments: Mapping[str, str] = {}  # by the names of the events that `install` hooks
    other_moments: Mapping[str, str] = {}  # those that work if a user hooks them
    blocks_at_stop = False  # At a stop it takes text only as a reason to go on.
    escapes_angles = False  # It turns < and > into entities.
    notes_deliveries = True  # If not, its notices are too noisy for anything but faults.
    tells_at = PROMPT  # the moment at which the person hears of a fault
    can_wake = False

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
        event.takes_items &= fields.get("stop_hook_active") is not True
        if moment == PROMPT:
            prompt = _text(fields.get("prompt")) or ""
            if self.blocks_at_stop and _STATUS_LINE in prompt:
                # It is the last stop's block, so the same turn goes on, and has yet to read it.
                event.moment, event.moves_session, event.is_an_aside = TOOL, False, True
            else:
                event.is_from_person = not (
                    WAKE_LINE in prompt or prompt.lstrip().startswith(_NOT_A_PERSONS)
                )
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

    def may_wait(self, event: Event, host_command: Callable[[], str]) -> bool:
        """Whether this waker is the one to wait for the session, if it can be woken at all."""
        return True

    def wake(self, event: Event) -> int:
        """Give the idle agent a turn, and return the waker's exit code."""
        stdio.write_error(WAKE_LINE + "\n")
        return WAKE_EXIT


def _text(value: object) -> str | None:
    return value if value and isinstance(value, str) and jsontext.number(value) is None else None
