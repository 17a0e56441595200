"""A process of its own for a migration, which goes on when a hook has to end or is killed."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys

from tundish.deadline import Deadline
from tundish.errors import DatabaseError
from tundish.system.program import package_root

# The database comes on stdin, as a URL may hold a password. Any write migrates.
_PROGRAM = """import os, sys
sys.path[0:0] = sys.argv[1:]
from tundish.store.databases import engine_for
db = engine_for(os.fsdecode(sys.stdin.buffer.read()))
try:
    with db.write():
        pass
except Exception as error:
    sys.exit(str(error))
finally:
    db.close()
"""


def migrate(location: str, name: str, deadline: Deadline) -> None:
    """Start it, and wait for it no longer than the deadline allows."""
    command = [sys.executable, "-Xutf8", "-ISc", _PROGRAM, os.path.abspath(package_root())]
    # It holds none of the caller's pipes, whose end a host waits for, and is not in its group.
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write(os.fsencode(location))
    process.stdin = None
    while process.returncode is None:
        deadline.check(f"while {name} was being upgraded, which goes on")
        with contextlib.suppress(subprocess.TimeoutExpired):
            _, complaint = process.communicate(timeout=deadline.left())
    if process.returncode:
        raise DatabaseError(complaint.decode(errors="replace").strip() or f"cannot upgrade {name}")
