"""Codex."""

from __future__ import annotations

from tundish.delivery.moments import END, PROMPT, START, STOP, TOOL
from tundish.errors import InputError, TundishError
from tundish.hints import Any, Callable
from tundish.hosts.adapter import WAKE_LINE, Event, Host
from tundish.text import jsontext

_QUEUE_SECONDS = 30
_LONGEST_FIRST_LINE = _TAIL_BYTES = 1 << 20
_LOOK_SECONDS = 1


class Codex(Host):
    name, title = "codex", "Codex"
    moments = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PostToolUse": TOOL,
        "Stop": STOP,
        "SessionEnd": END,
    }
    blocks_at_stop = can_wake = True

    def read(self, fields: dict[str, Any]) -> Event | None:
        event = super().read(fields)
        if event is None or _is_subagents(fields.get("transcript_path"), event.session):
            return None
        if self.moments[event.name] == TOOL:
            event.folder = None  # It is the call's working folder, which may be another agent's.
        event.follows_abandoned_session = event.moment == START and fields.get("source") == "clear"
        self._turn = fields.get("turn_id"), fields.get("transcript_path")
        return event

    def may_wait(self, event: Event, host_command: Callable[[], str]) -> bool:
        if event.session is None or event.session.startswith("-"):  # It would be read as a flag.
            raise InputError(
                "the hook event has no usable session_id, so there is no agent to wake"
            )
        return event.name != "UserPromptSubmit" or _ends_with_no_stop(*self._turn)

    def wake(self, event: Event) -> int:
        import subprocess

        command = ["codex", "queue", "--thread", str(event.session), "--message", WAKE_LINE]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_QUEUE_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise TundishError(f"cannot wake the agent with codex: {error}") from None
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()
            raise TundishError(f"codex could not wake the agent: {cause}")
        return 0


def _ends_with_no_stop(turn: object, transcript: object) -> bool:
    """Wait until the turn is over. No event tells that it failed, but the transcript does."""
    import time

    from tundish.hosts.lifeline import Lifeline

    if not (isinstance(turn, str) and isinstance(transcript, str)):
        return False
    lifeline, line = Lifeline(), b""
    with open(transcript, "rb") as file:
        file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES))
        while True:
            line += file.readline()
            if not line.endswith(b"\n"):
                if not lifeline.holds():
                    return False
                time.sleep(_LOOK_SECONDS)
            elif f'"turn_id":"{turn}"'.encode() not in line:
                line = b""
            elif b'"type":"task_complete"' in line:
                return b'"error":{' in line
            elif b'"type":"turn_aborted"' in line:
                return True
            else:
                line = b""


def _is_subagents(transcript: object, session: str | None) -> bool:
    """The subagent of `codex exec review` has no id, but it has a transcript of its own."""
    if not isinstance(transcript, str) or (session and session in transcript.rpartition("/")[2]):
        return False
    try:
        with open(transcript, "rb") as file:
            first = jsontext.parse(file.readline(_LONGEST_FIRST_LINE).decode())
        source = first.get("payload", first)["source"]
    except (OSError, ValueError, AttributeError, LookupError, TypeError):
        return False
    return isinstance(source, dict) and "subagent" in source
