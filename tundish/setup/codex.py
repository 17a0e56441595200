"""What keeps Codex from running hooks that are in place."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator

from tundish.inbox.subscribers import HERE
from tundish.setup.commands import flag_value
from tundish.setup.files import HooksFile, text_if_readable

_CONFIG = "config.toml"
# Python 3.9 has no parser of TOML. A feature is set under its table, with a dot, or inline.
_IN_FEATURES = r"\[features\].*\n(?:(?! *\[).*\n)*? *|features\.|features *= *\{.*?\b"
_HOOKS_OFF = re.compile(rf"^ *(?:{_IN_FEATURES})hooks *= *false", re.MULTILINE)


def faults(files: list[HooksFile]) -> Iterator[str]:
    for config in (file.path.with_name(_CONFIG) for file in files):
        if _HOOKS_OFF.search(text_if_readable(config)):
            yield f"no hook runs while features.hooks is false: take it out of {config}"


def advice(files: list[HooksFile]) -> Iterator[str]:
    approvals = text_if_readable(files[0].path.with_name(_CONFIG))
    for file in files:
        hooks = file.hooks()
        paths = (file.path, os.path.realpath(file.path))
        if not all(any(_approval(path, h.event) in approvals for path in paths) for h in hooks):
            yield f"Codex skips the hooks in {file.path} until you approve them in /hooks"
        if any(flag_value(hook.words, "--as") is None for hook in hooks):
            yield (
                "Codex's shared daemon keeps the $TUNDISH_AS of whoever started it: "
                f"run codex --no-daemon, or tundish install codex --as {HERE}"
            )
        if any(hook.is_waker for hook in hooks) and not shutil.which("codex"):
            yield "waking runs codex queue, and codex is not on $PATH: put it there"


def _approval(path: object, event: str) -> str:
    """How the key of an approved hook starts."""
    return f"{path}:{re.sub(r'(?<=.)(?=[A-Z])', '_', event).lower()}:"
