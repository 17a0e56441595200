"""jq, kept at arm's length: it runs in a child process, within limits on CPU time and memory."""

from __future__ import annotations

from tundish.hints import Callable, Iterable

# What only the parts above know, for `pythons`: the router sets the one, and a hook the other.
hook_pythons: Callable[[], Iterable[str]] = tuple
served_folders: list[str] = []
