"""A SQLite database as files: which one is at the path, what lies beside it, and making it.

SQLite applies whatever log it finds beside a file, even one that a backup has been moved over. So
a writer *ties* the log to its file, with a hard link whose name holds both of their inodes. A copy
of the folder has other inodes, so nothing is tied in it.
"""

from __future__ import annotations

import stat

from tundish import system
from tundish.errors import DatabaseError
from tundish.store import schema
from tundish.store.sqlite.connection import Connection
from tundish.store.sqlite.faults import (
    StrangerError,
    damaged,
    unexpanded_warning,
    unusable,
    unwritable,
)
from tundish.system import home, lean, stdio

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import stat_result

    Identity = tuple[int, int]  # device and inode

_PAGE_BYTES = 4096

# Closing any descriptor of a file drops all of the process's locks on it. So no thread may
# connect while another has the file open to create it.
_opening = lean.allocate_lock()
system.register_at_fork(
    before=_opening.acquire, after_in_parent=_opening.release, after_in_child=_opening.release
)


class DatabaseFile:
    def __init__(self, path: str) -> None:
        self.name = path
        try:
            self.location = path if path.startswith("/") else f"{system.getcwd()}/{path}"
        except OSError:
            raise unusable(path, "the working directory is gone") from None
        self.real_path = self.location  # SQLite keeps its log beside what a link points to.

    @property
    def waiters_folder(self) -> str:
        return f"{self.real_path}-waiters"

    def has_waiters(self) -> bool:
        return system.access(self.waiters_folder, system.F_OK)

    def beside(self, suffix: str) -> stat_result | None:
        try:
            return system.stat(self.real_path + suffix)
        except OSError:
            return None

    def identify(self) -> Identity | None:
        """The file that is at the path now, if there is one."""
        status = self._status()
        if status is None:
            return None
        if not stat.S_ISREG(status.st_mode):
            raise unusable(self.name, "it is not a regular file")
        # SQLite reads the missing end of a page as zeros, and takes a lone byte or an emptied file
        # for a new database. A part of a page is harmless only while the log holds all of it.
        if status.st_size % _PAGE_BYTES or not status.st_size:
            log = self.beside("-wal")
            size = (self._status() or status).st_size  # Again, as a new file gets its log second.
            if size < _PAGE_BYTES if log and log.st_size else size % _PAGE_BYTES:
                raise damaged(self.name, "it is truncated, or is not a tundish database")
        return status.st_dev, status.st_ino

    def connect(self, identity: Identity | None, as_stored: bool) -> Connection:
        """Connect to the file that `identify` found, or with None to a new one."""
        if identity and not system.access(self.real_path, system.W_OK):
            raise unwritable(self.name, "it is read-only")
        with _opening:
            has_log = self.settle_log(identity)
            if identity is None:
                identity = self._create()
            elif has_log and as_stored:
                return Connection(self, identity, "ro")
            elif has_log or self.has_strange_journal():
                probe = self._look_first(identity, "ro" if has_log else "ro&immutable=1")
                return probe or Connection(self, identity, "rw")
            return Connection(self, identity, "rw")

    def has_strange_journal(self) -> bool:
        """A tundish database has a journal only while it is being created, at one page."""
        journal = self.beside("-journal")
        status = journal and journal.st_size and self.beside("")
        return bool(status and status.st_size > _PAGE_BYTES)

    def check_creatable(self) -> None:
        folder = self.real_path.rpartition("/")[0]
        while folder and not system.access(folder, system.F_OK):
            folder = folder.rpartition("/")[0]
        if not system.access(folder or "/", system.W_OK):
            raise unwritable(self.name, f"{folder or '/'} is not writable")

    def settle_log(self, identity: Identity | None) -> bool:
        """Set aside a log that is tied to another file, and say whether a log is left."""
        log = self.beside("-wal")
        if log and log.st_nlink > 1 and not (identity and self.beside(self.tie(log, identity))):
            from tundish.store.sqlite.ties import set_aside

            set_aside(self)
            log = self.beside("-wal")
        return log is not None

    def tie(self, log: stat_result, identity: Identity) -> str:
        return f"-wal.{log.st_ino}.{identity[1]}"

    def ties(self) -> list[str]:
        folder, _, name = self.real_path.rpartition("/")
        return [
            entry.removeprefix(name)
            for entry in system.listdir(folder or "/")
            if entry.startswith(f"{name}-wal.")
            and [part.isdigit() for part in entry[len(name) :].split(".")] == [False, True, True]
        ]

    def tie_log(self, identity: Identity | None) -> None:
        log = self.beside("-wal")
        if log and identity and not self.find_tie(identity) and self.identify() == identity:
            try:
                system.link(f"{self.real_path}-wal", self.real_path + self.tie(log, identity))
                for tie in self.ties():
                    self.untie_if_spent(tie)
            except OSError:
                pass  # Another writer was first, or this file system has no hard links.

    def find_tie(self, identity: Identity | None) -> str | None:
        log = self.beside("-wal")
        if log and identity and log.st_nlink > 1 and self.beside(tie := self.tie(log, identity)):
            return tie
        return None

    def untie_if_spent(self, tie: str) -> None:
        try:
            if system.stat(self.real_path + tie).st_nlink == 1:
                system.unlink(self.real_path + tie)
        except OSError:
            pass  # The next writer clears it.

    def _status(self) -> stat_result | None:
        try:
            status = system.lstat(self.location)
            if not stat.S_ISLNK(status.st_mode):
                self.real_path = self.location
                return status
            from os.path import realpath

            self.real_path = realpath(self.location)
            return system.stat(self.real_path)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise unusable(self.name, error.strerror) from None

    def _look_first(self, identity: Identity, mode: str) -> Connection | None:
        """Write access would apply what a crash left behind, also to a file that is not ours.

        A file from a newer tundish gets the connection that only reads, for the engine to refuse.
        """
        probe = Connection(self, identity, mode)
        try:
            if probe.begin(write=False) > schema.VERSION:
                return probe
        except StrangerError:
            probe.close()
            raise
        except DatabaseError:
            pass  # The real connection meets the same trouble, and waits for it or explains it.
        probe.close()
        return None

    def _create(self) -> Identity:
        unexpanded = _unexpanded_folder(self.name)
        must_warn = unexpanded and not system.access(unexpanded, system.F_OK)
        try:
            if folder := self.real_path.rpartition("/")[0]:
                home.make_private_folders(folder)
            # SQLite would make it 0644. Its log and index files copy this mode.
            system.close(system.open(self.real_path, system.O_CREAT | system.O_RDONLY, 0o600))
            status = system.stat(self.real_path)
        except OSError as error:
            raise unusable(self.name, error.strerror) from None
        if must_warn:
            stdio.complain(unexpanded_warning(unexpanded.rpartition("/")[2], self.location))
        return status.st_dev, status.st_ino


def _unexpanded_folder(path: str) -> str:
    """The path as far as a folder that was surely meant for a shell to expand, if it has one."""
    first, slash, _ = path.partition("/")
    if slash and first.startswith(("~", "$")):
        return first
    before, tilde, _ = path.partition("/~/")
    return tilde and f"{before}/~"
