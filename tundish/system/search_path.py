"""Where a program may be taken from by what runs outside the agents' sandboxes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from tundish.system import home


def is_trusted(path: str, agent_folders: Iterable[str]) -> bool:
    """Whether a path is absolute, and neither lies nor leads where an agent can write.

    A folder that holds the whole home does not count: it holds the hooks' settings too.
    """
    spellings = [Path(os.path.realpath(step)) for step in (Path(path), *Path(path).parents)]
    user_home = Path(os.path.realpath(home.find() or "/"))
    folders = [Path(os.path.realpath(folder)) for folder in agent_folders]
    return os.path.isabs(path) and not any(
        spelling.is_relative_to(folder) and not user_home.is_relative_to(folder)
        for spelling in spellings
        for folder in folders
    )


def trusted_path(agent_folders: Iterable[str]) -> list[str]:
    """The entries of $PATH that are trusted."""
    folders = list(agent_folders)
    return [entry for entry in os.get_exec_path() if is_trusted(entry, folders)]
