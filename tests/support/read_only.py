"""A view of a folder that nothing can write to, not even root, as a sandbox gives."""

import shutil
import subprocess

import pytest

_UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")


def sandbox(folder):
    """The words to put before a command."""
    if not shutil.which("unshare") or subprocess.run([*_UNSHARE, "true"]).returncode:
        pytest.skip("this machine gives no mount namespaces")
    return (*_UNSHARE, "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', folder)


def confined(user, folder):
    """Runs tundish as `user(...)` does, with the folder read-only."""
    program, *words = sandbox(folder)
    return lambda *args: user(*words, "tundish", *args, program=program)
