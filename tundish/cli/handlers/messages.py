from __future__ import annotations

from tundish import system
from tundish.cli.call import Call
from tundish.errors import UsageError
from tundish.hints import Iterable
from tundish.inbox.messages import Messages
from tundish.inbox.subscribers import HERE, USER
from tundish.records import Sent
from tundish.system import stdio
from tundish.text import escape_controls

# How the names start of variables that agent hosts give to the commands that they run.
_MARKS_OF_HOSTS = (
    *(b"AI_AGENT", b"CLAUDECODE", b"CLAUDE_CODE_SESSION_ID", b"CODEX_SANDBOX", b"CODEX_THREAD_ID"),
    *(
        b"COPILOT_CLI",
        b"CURSOR_AGENT",
        b"GEMINI_CLI=",
        b"OPENCODE=",
        b"QWEN_CODE=",
        b"TUNDISH_IN_PI_",
    ),
)


def send(call: Call) -> None:
    agent, text = call["agent"], call["text"]
    if call.is_on("all") and text is None and call.has_stdin:
        agent, text = None, agent
    if call.is_on("all") == (agent is not None):
        raise UsageError("send needs either <agent> or --all; see tundish help send")
    sent = call.open(Messages).send(
        agent,
        _text(call, text),
        sender=_sender(call),
        key=call["key"],
        after=call["after"],
        wake=not call.is_on("no_wake"),
        wait=call["wait"],
        emit=lambda reply: call.deliver(f"{reply}\n".encode(), call.deadline()),
    )
    if call["wait"] is None:
        call.print("\n".join(map(_line, sent)))


def reply(call: Call) -> None:
    sent = call.open(Messages).reply(call["id"], _text(call, call["text"]), sender=_sender(call))
    call.print(_line(sent) if sent else f"acked {call['id']}")


def _text(call: Call, text: str | None) -> str | Iterable[bytes]:
    return stdio.read_pieces() if call.has_stdin and text in (None, "-") else text or ""


def _sender(call: Call) -> str:
    if call["as"] is not None:
        return str(call["as"])
    is_hosted = any((name + b"=").startswith(_MARKS_OF_HOSTS) for name in system.environ)
    return USER if any(map(system.isatty, (0, 1, 2))) and not is_hosted else HERE


def _line(sent: Sent) -> str:
    return f"{sent.id}\t{escape_controls(sent.agent)}\t{sent.state}"
