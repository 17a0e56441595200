"""Other Pythons for the child to run under, when the wheels at hand are not for this one."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator

from tundish import evaluator
from tundish.errors import TundishError
from tundish.evaluator import wheel
from tundish.system.git import find_checkout
from tundish.system.search_path import is_trusted, trusted_path


def others() -> Iterator[str]:
    """The installed hooks' own first, and then each wheel's `python3.N` on $PATH."""
    versions = wheel.other_versions()
    if not versions:
        return
    try:
        folders = _agent_folders()
    except (TundishError, OSError):
        return  # Then no Python is known to be out of an agent's reach.
    on_path = [
        f"{entry}/python{version}" for entry in trusted_path(folders) for version in versions
    ]
    tried = {os.path.realpath(sys.executable)}
    for python in (*evaluator.hook_pythons(), *on_path):
        real = os.path.realpath(python)
        if real not in tried and os.access(python, os.X_OK) and is_trusted(python, folders):
            tried.add(real)
            yield python


def _agent_folders() -> list[str]:
    """The folders that are served, and the checkouts around them and around this process."""
    checkouts = map(find_checkout, [".", *evaluator.served_folders])
    tops = [top for c in checkouts if c.main_folder for top in (c.folder, c.main_folder)]
    return [*evaluator.served_folders, *map(os.fsdecode, tops)]
