"""Where this program is, and how a hook starts it."""

from __future__ import annotations

import posix
import stat
import sys

# The file's first HEADER_BYTES are a shell script and a Python script at once. Hooks that
# `install` wrote keep BOOT across upgrades, so neither value can ever change.
HEADER_BYTES = 4096
BOOT = f'import sys;exec(open(sys.argv[1],"rb").read({HEADER_BYTES}))#tundish'


def package_root() -> str:
    """The folder or archive that holds the `tundish` package."""
    return sys.modules["tundish"].__path__[0].rpartition("/")[0]


def archive_path() -> str | None:
    """The .pyz that this code is running from, if it is."""
    try:
        is_file = stat.S_ISREG(posix.stat(package_root()).st_mode)
    except OSError:
        return None
    return package_root() if is_file else None


def real_archive_path() -> str | None:
    """The same, as an absolute path of the file itself and not of a link to it."""
    path = archive_path()
    if path is None or (path.startswith("/") and not stat.S_ISLNK(posix.lstat(path).st_mode)):
        return path
    from os.path import realpath

    return realpath(path)
