"""gaff, which runs a plain due pull from another host's hooks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tundish.config.values import DEFAULT_MAX_BYTES
from tundish.errors import UsageError
from tundish.hosts.options import Options
from tundish.setup.commands import Hook, flag_value, launch, on_names
from tundish.setup.files import HooksFile, text_if_readable
from tundish.setup.host import Setup
from tundish.text import jsontext

# Enough YAML to find a handler and its command: a list in brackets, or one word a line.
_HANDLER_START = re.compile(r"^(?= *- +\w+:\s)", re.MULTILINE)
_COMMAND = re.compile(r"^[^#\n]*command:([ \t]*\[.*|(?:\s*\n *- (?!\w+: ).*)+)", re.MULTILINE)
_WORD = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|(?!- )([^\s,\[\]]+)""")
_EVERY = re.compile(r"^[^#\n]*\bevery:", re.MULTILINE)
_MAX_BYTES = re.compile(r"^[^#\n]*\bmax_bytes: *(\d+)", re.MULTILINE)
_USUAL_BYTES = 1024  # what gaff takes from a handler with no max_bytes
_MOST_BYTES = 4000  # It adds 4096 bytes at a time by default, with its own heading.


class Gaff(Setup):
    name = title = "gaff"
    user_folder, user_file = ".config/gaff", "handlers.yml"

    def hooks_file(self, path: Path) -> HooksFile:
        return _Handlers(path)

    def render(self, options: Options) -> str:
        """YAML with the advice in comments, so that all of it can be pasted."""
        subscriber = options.subscriber
        if subscriber is None:
            raise UsageError(
                "gaff's handler needs a subscriber: tundish install gaff --as <subscriber>"
            )
        budget = options.max_bytes
        if budget and budget > _MOST_BYTES:
            raise UsageError(
                f"gaff would cut off consumed items: give --max-bytes at most {_MOST_BYTES}"
            )
        pull = launch("pull", "--due", *options.words("receipts", "notify", "watch"))
        return f"""\
# Add this handler to {jsontext.quote(str(self.user_path()))}, which only you may write,
# then run `gaff trust` in the agent's working directory.
# {on_names(subscriber)}
handlers:
  - name: tundish
    events: [session_start, prompt, tool_batch, stop]
    every: {{tool_calls: 1, prompts: 1}}
    command: [{", ".join(map(jsontext.quote, pull))}]""" + (
            f"\n    max_bytes: {budget}" if budget else ""
        )

    def faults(self, paths: list[Path]) -> Iterator[str]:
        path = paths[0]
        if path.stat().st_mode & 0o022:
            yield f"gaff ignores a file that others can write: chmod go-w {path}"
        for handler, words in _our_handlers(path):
            if not _EVERY.search(handler):
                remedy = "add every: {tool_calls: 1, prompts: 1}"
                yield f"gaff never runs a handler without every: in {path}, {remedy}"
            budget = flag_value(words, "--max-bytes") or ""
            taken = int(found[1]) if (found := _MAX_BYTES.search(handler)) else _USUAL_BYTES
            if (needed := int(budget) if budget.isdecimal() else DEFAULT_MAX_BYTES) > taken:
                yield f"gaff cuts a pull at {taken} bytes: in {path}, set max_bytes: {needed}"
            if not os.path.isabs(words[0]):
                yield f"gaff needs an absolute command, not {words[0]}: see tundish install gaff"

    def advice(self, paths: list[Path]) -> Iterator[str]:
        if os.getcwd() not in text_if_readable(paths[0].with_name("trusted")).splitlines():
            yield "gaff runs no handler in this folder: run gaff trust where the agent starts"


class _Handlers(HooksFile):
    def hooks(self) -> list[Hook]:
        return [Hook(words, obeys_variable=False) for _, words in _our_handlers(self.path)]


def _our_handlers(path: Path) -> Iterator[tuple[str, list[str]]]:
    for handler in _HANDLER_START.split(text_if_readable(path)):
        for listed in _COMMAND.findall(handler):
            words = ["".join(forms) for forms in _WORD.findall(listed)]
            if "tundish" in listed and "pull" in words:
                yield handler, words
