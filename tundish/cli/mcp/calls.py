"""A tool call: a command's own handler, whose output becomes the reply."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from tundish.cli.call import Call
from tundish.cli.commands import Command
from tundish.cli.mcp.tools import read_arguments, with_argument_names
from tundish.cli.router import explain
from tundish.deadline import Deadline
from tundish.errors import OutputError
from tundish.system import stdio

Result = dict[str, object]

# Hosts cut a long reply, and the agent would never see the items past the cut.
_JSON_PULL_BYTES = 8000
_LIST_BYTES = 32_000
_NOTE = "tundish: the {} before these did not fit in 32,000 bytes; give limit={} to get them too\n"
_NOTE_BYTES = 120


class _CancelledError(Exception):
    pass


class ToolCall(Call):
    """Each has a new inbox, so it sees a changed config and a restarted server."""

    is_tool, has_stdin = True, False
    json_bytes = _JSON_PULL_BYTES

    def __init__(
        self, command: Command, frame: Callable[[Result], bytes], is_cancelled: Callable[[], bool]
    ) -> None:
        """`frame` makes the line that carries a result, for a pull to send before it commits."""
        super().__init__(command, {})
        self.has_replied = False
        self._frame = frame
        self._is_cancelled = is_cancelled
        self._printed: deque[bytes] = deque()
        self._printed_bytes = 0
        self._left_out = 0
        self._warnings: list[str] = []

    def answer(self, given: dict[str, Any], server: dict[str, Any]) -> Result | None:
        """The result, unless it has been sent or is no longer wanted."""
        try:
            self._stop_if_cancelled()
            self.arguments = read_arguments(self.command, given, server)
            has_failed = self.run() != 0
        except _CancelledError:
            return None
        except Exception as failure:
            if self.has_replied and isinstance(failure, OutputError):
                raise  # Half a reply may have gone out, and nothing after it could be read.
            if self.has_replied:
                stdio.complain(explain(failure))
                return None
            message = with_argument_names(str(explain(failure)), self.command)
            return self._result(self._output() + message, has_failed=True)
        return None if self.has_replied else self._result(self._output(), has_failed)

    def deadline(self) -> Deadline:
        return Deadline()

    def print(self, text: str) -> None:
        self._printed.append(text.encode(errors="backslashreplace") + b"\n")
        self._printed_bytes += len(self._printed[-1])
        if self.command.name == "list" and self["limit"] is None:
            while len(self._printed) > 1 and self._printed_bytes > self._room_for_items():
                self._printed_bytes -= len(self._printed.popleft())
                self._left_out += 1

    def print_pieces(self, pieces: Iterable[str]) -> None:
        self.print("".join(pieces))

    def warn(self, message: object) -> None:
        if self.has_replied:
            super().warn(message)
        else:
            self._warnings.append(f"tundish: {with_argument_names(str(message), self.command)}\n")

    def deliver(self, output: bytes, deadline: Deadline) -> None:
        # A client ignores the reply to what it has cancelled, even one that is on its way.
        self._stop_if_cancelled()
        self.has_replied = True
        super().deliver(self._frame(self._result(output.decode())), deadline)
        self._stop_if_cancelled()

    def _stop_if_cancelled(self) -> None:
        if self._is_cancelled():
            raise _CancelledError

    def _room_for_items(self) -> int:
        return _LIST_BYTES - (_NOTE_BYTES if self._left_out else 0)

    def _output(self) -> str:
        output = b"".join(self._printed).decode()
        if self._left_out:
            output += _NOTE.format(self._left_out, self._left_out + len(self._printed))
        return output

    def _result(self, output: str, has_failed: bool = False) -> Result:
        texts = [output, "".join(self._warnings)] if self._warnings else [output]
        return {"content": [{"type": "text", "text": t} for t in texts], "isError": has_failed}
