"""What `doctor` says."""

from __future__ import annotations

import os
from typing import NamedTuple

from tundish.store.databases import is_server
from tundish.text import escape_controls, hide_passwords

OK, ADVICE, FAULT = "ok", "advice", "FAULT"


class Finding(NamedTuple):
    verdict: str
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.verdict:6} {self.subject}: {escape_controls(hide_passwords(self.text))}"


def path_fault(path: str | None, source: object) -> str | None:
    """A relative path gives each working folder an inbox of its own."""
    if not path or is_server(path):
        return None
    if os.path.isabs(path):
        if "/~/" not in path:  # as an earlier `install --db=~/x.db` wrote it
            return None
        return f"{source} names {path}; ~ is not expanded there: write the home folder's path"
    cause = f"{path[0]} is not expanded, so that is" if path[0] in "~$" else "that is"
    return (
        f"{source} names {path}; {cause} a relative path, "
        "and each working folder has an inbox of its own: write the absolute path"
    )
