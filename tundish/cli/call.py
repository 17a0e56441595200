"""One run of a command: its arguments, its inbox, and where its output goes."""

from __future__ import annotations

import sys

from tundish.cli.commands import Command
from tundish.deadline import Deadline
from tundish.errors import OutputError
from tundish.hints import Any, Iterable, T
from tundish.inbox.part import Part
from tundish.rules import as_flag
from tundish.system import getenv, stdio
from tundish.system.alarm import Alarm

READER_SECONDS = 5


class Call:
    is_tool = False  # An agent calls it over MCP.
    has_stdin = True  # for a payload; MCP has another use for it
    json_bytes: int | None = None  # the budget of `pull --json`, which only MCP has

    def __init__(self, command: Command, arguments: dict[str, Any]) -> None:
        self.command = command
        self.arguments = arguments
        self._inbox: Part | None = None

    def __getitem__(self, name: str) -> Any:
        """An argument, or None if it was left out."""
        return self.arguments.get(name)

    def is_on(self, name: str) -> bool:
        return bool(self.arguments.get(name))

    def open(self, kind: type[T]) -> T:
        """A part of the inbox."""
        if self._inbox is None:
            self._inbox = Part(self["db"], self["config"])
            self._inbox.spell_rule = as_flag
        return self._inbox.part(kind)

    def run(self) -> int:
        """Import the command's handler and no other, and run it. Returns the exit code."""
        module, _, function = f"tundish.cli.handlers.{self.command.handler}".partition(":")
        __import__(module)
        try:
            return getattr(sys.modules[module], function)(self) or 0
        finally:
            if self._inbox is not None:
                self._inbox.close()

    def deadline(self) -> Deadline:
        return Deadline.from_gaff(getenv("GAFF_TIMEOUT_MS"))

    def print(self, text: str) -> None:
        """Print lines, without the last line's end."""
        stdio.write(text.encode(errors="backslashreplace") + b"\n")

    def print_pieces(self, pieces: Iterable[str]) -> None:
        """Print text that may be too long to hold at once, and end its line."""
        for piece in pieces:
            stdio.write(piece.encode(errors="backslashreplace"))
        stdio.write(b"\n")

    def warn(self, message: object) -> None:
        """Say something beside the output: on stderr, or for MCP in the tool's reply."""
        stdio.complain(message)

    def deliver(self, output: bytes, deadline: Deadline) -> None:
        """Print what a pull is about to commit. Any failure raises, so that it does not."""
        try:
            with Alarm(min(READER_SECONDS, deadline.left())):
                stdio.write(output)
        except TimeoutError:
            deadline.check("while the output was being read")
            cause = f"the reader did not take the output within {READER_SECONDS} s"
            raise OutputError(f"{cause}; nothing was consumed") from None
        except OutputError as error:
            raise OutputError(f"{error}; nothing was consumed") from None
