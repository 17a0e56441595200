"""A run's result, as the key and the payload of a message. Both are masked."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from tundish.delivery import logs
from tundish.delivery.logs.lines import without_half_a_key
from tundish.text.cuts import printed_size, the_start
from tundish.text.invisible import escape_invisible
from tundish.text.secrets import mask
from tundish.text.terminal import as_on_a_terminal

_TEXT_BYTES = 680  # With its tag, about 700.
_COMMAND_BYTES = 160
_LOG_BYTES = 1 << 20
_MARGIN_BYTES = 16 << 10  # kept before that, to know a secret that the cut falls in


class Result:
    def __init__(self, argv: Sequence[bytes]) -> None:
        self.command = mask(shlex.join(mask(word.decode(errors="replace")) for word in argv))
        self._folder = mask(os.fsencode(os.path.realpath(".")).decode(errors="replace"))
        self._reader = logs.Reader()
        self._end = bytearray()

    @property
    def purpose(self) -> str:
        return f"{_line(self.command, _COMMAND_BYTES)} in {_line(self._folder, 300)}"

    @property
    def key(self) -> str:
        digest = sha256(f"{self._folder}\0{self.command}".encode()).hexdigest()[:16]
        return f"run {digest} {_line(self.command, _COMMAND_BYTES)}"

    def capture(self, output: bytes) -> None:
        self._reader.feed(output)
        self._end += output
        del self._end[: -_LOG_BYTES - _MARGIN_BYTES]

    def payload(self, status: int, seconds: float, changed: Sequence[str]) -> dict[str, Any]:
        """`status` is an exit code, or minus a signal."""
        how = f"was killed by signal {-status}" if status < 0 else f"failed with exit {status}"
        text = f"{_line(self.command, _COMMAND_BYTES)} {how if status else 'passed'}"
        text += f" after {_duration(seconds)}"
        if changed:
            more = f" and {len(changed) - 1} more" if changed[1:] else ""
            text += f"; tracked files changed while it ran: {_line(mask(changed[0]), 80)}{more}"
        if status and (log := self._reader.log()):
            text += "\n" + log.excerpt(_TEXT_BYTES - printed_size(text) - 1)
        return {
            "text": text,
            "command": self.command,
            "exit": exit_code(status),
            "seconds": round(seconds, 1),
            "log": self._log(),
        }

    def _log(self) -> str:
        end = bytes(self._end)
        if len(end) == _LOG_BYTES + _MARGIN_BYTES:
            margin = re.sub(rb"^\S*", b"", without_half_a_key(end[:_MARGIN_BYTES]))
            end = margin + end[_MARGIN_BYTES:]
        log = mask(end.decode(errors="replace"))
        plain = as_on_a_terminal(log) if "\x1b" in log else ""
        if (masked := mask(plain)) != plain:  # A colour code split a secret.
            log = masked
        return log.encode()[-_LOG_BYTES:].decode(errors="ignore")


def exit_code(status: int) -> int:
    return 128 - status if status < 0 else status


def _line(text: str, room: int) -> str:
    return the_start(escape_invisible(text), room)


def _duration(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m" if minutes else f"{int(seconds)}s"
