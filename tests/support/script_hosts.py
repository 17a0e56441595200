"""Stand-ins for opencode and pi, which run the script that `install` prints under Node."""

import json
from pathlib import Path

import pytest

from support.node_agents import NODE, next_json

SESSION = {"sessionID": "one"}
IDLE = {"event": {"type": "session.idle", "properties": SESSION}}
COMPACTED = {"event": {"type": "session.compacted", "properties": SESSION}}


class StandIn:
    def __init__(self, user, *flags, program="tundish"):
        if not NODE.exists():
            pytest.skip("Node is not in .tools; .ci/run installs it")
        script = user.root / "tundish.mjs"
        script.write_text(
            user("install", self.name, "--as", "reviewer", "--print", *flags, program=program)
        )
        host = Path(__file__).with_name("script_host.mjs")
        self.process = user.start(host, self.name, script, program=NODE, bufsize=0)
        self.calls = []

    def fire(self, *event):
        """What the handler returned, and its arguments as it left them."""
        self.process.stdin.write(json.dumps(event).encode() + b"\n")
        while "called" in (line := self._read()):
            pass
        return line["returned"], line["values"]

    def wait_for(self, name):
        while not self.called(name):
            self._read()
        return self.called(name)

    def called(self, name):
        return [call["values"] for call in self.calls if call.get("called") == name]

    def children(self):
        pid = self.process.pid
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    def _read(self):
        self.calls.append(next_json(self.process))
        return self.calls[-1]


class Opencode(StandIn):
    name = "opencode"

    def prompt(self, text="hello"):
        message = {"id": "msg_1", "agent": "plan", "model": {"modelID": "m", "variant": "high"}}
        parts = [{"id": "prt_1", "type": "text", "text": text}]
        _, (_, output) = self.fire("chat.message", SESSION, {"message": message, "parts": parts})
        return "".join(part["text"] for part in output["parts"][1:])

    def tool(self):
        _, (_, result) = self.fire("tool.execute.after", SESSION, {"output": ""})
        return result["output"].lstrip()

    def stop(self):
        before = len(self.called("prompt"))
        self.fire("experimental.text.complete", SESSION, {"text": "done"})
        if prompts := self.called("prompt")[before:]:
            return prompts[0][0]["body"]["parts"][0]["text"]
        self.fire("event", IDLE)
        return ""

    def compact(self):
        self.fire("experimental.session.compacting", SESSION, {})
        self.fire("experimental.text.complete", SESSION, {"text": "a summary"})
        self.fire("event", COMPACTED)

    def leave(self):
        self.fire("dispose")


class Pi(StandIn):
    name = "pi"

    def prompt(self, text="hello"):
        returned, _ = self.fire("before_agent_start", {"prompt": text})
        return returned["message"]["content"] if returned else ""

    def tool(self):
        return self._entry("turn_end", toolResults=[{}])

    def stop(self):
        assert self._entry("turn_end", toolResults=[]) == ""
        return self._entry("agent_before_settle")

    def compact(self):
        self.fire("session_compact", {})

    def leave(self):
        self.fire("session_shutdown", {})

    def _entry(self, name, **fields):
        returned, _ = self.fire(name, {"entries": ["another's"], "outcome": "completed", **fields})
        if returned is None:
            return ""
        theirs, ours = returned["entries"]
        assert (theirs, returned["continue"]) == ("another's", True)
        return ours["content"]
