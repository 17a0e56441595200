"""A SQLite database as files: which one is at the path, what lies beside it, and making it."""

from __future__ import annotations

import stat
import sys

from tundish import system
from tundish.errors import DatabaseError
from tundish.store import schema
from tundish.store.sqlite.connection import Connection, Identity
from tundish.store.sqlite.faults import StrangerError, damaged, denied, full, unusable
from tundish.system import home, lean, stdio
from tundish.text import escape_controls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import stat_result

_PAGE_BYTES = 4096
_TIES_ARE_LINKS = sys.platform != "darwin"  # See `ties.py`.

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
            raise denied(self.name, "it is read-only")
        with _opening:
            has_log = self.settle_log(identity)
            if identity is None:
                return self.open("rw", self._create())
            if has_log and as_stored:
                return self.open("ro", identity)
            if has_log or self.has_strange_journal():
                probe = self.open("ro" if has_log else "ro&immutable=1", identity)
                if _is_too_new(probe):
                    return probe  # for the engine to refuse
            return self.open("rw", identity)

    def open(self, mode: str, identity: Identity | None) -> Connection:
        return Connection(self.real_path, self.name, mode, identity)

    def close(self, connection: Connection) -> None:
        """The last connection removes the log, and so its tie is spent."""
        tie = self._tie(connection.identity)
        connection.close()
        try:
            if tie and not self.beside("-wal"):
                system.unlink(self.real_path + tie)
        except OSError:
            pass  # There was none, or the next writer clears it.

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
            raise unusable(self.name, f"{folder or '/'} is not writable")

    def check_room(self, pages: int) -> None:
        """In a write: try out whether the log could grow by so many pages.

        A scratch file that is written at the same offset meets the same disk, quota and limit on a
        file's size. It has no name by then, and is gone before any of it reaches the disk.
        """
        log, path, size = self.beside("-wal"), f"{self.real_path}-room", pages * _PAGE_BYTES
        try:
            scratch = system.open(path, system.O_WRONLY | system.O_CREAT | system.O_NOFOLLOW, 0o600)
            try:
                system.unlink(path)
                written = system.pwrite(scratch, bytes(size), log.st_size if log else 0)
            finally:
                system.close(scratch)
        except OSError as error:
            raise full(self.name, error.strerror) from None
        if written < size:
            raise full(self.name, "there is no room for its log to grow")

    def settle_log(self, identity: Identity | None) -> bool:
        """Set aside a log that is tied to another file, and say whether a log is left."""
        log = self.beside("-wal")
        may_be_tied = log and (log.st_nlink > 1 or not _TIES_ARE_LINKS)
        if may_be_tied and not ((tie := self._tie(identity)) and self.beside(tie)):
            from tundish.store.sqlite import ties

            try:
                ties.set_aside(self.real_path)
            except OSError as error:
                cause = f"{self.real_path}-wal belongs to a file that it replaced"
                raise denied(self.name, f"{cause} ({error.strerror})") from None
            log = self.beside("-wal")
        return log is not None

    def tie_log(self, identity: Identity | None) -> None:
        if (tie := self._tie(identity)) and not self.beside(tie) and self.identify() == identity:
            from tundish.store.sqlite import ties

            ties.tie(self.real_path, self.real_path + tie, _TIES_ARE_LINKS)

    def _tie(self, identity: Identity | None) -> str | None:
        """The suffix of the link that would tie the present log to that file."""
        log = identity and self.beside("-wal")
        return f"-wal.{log.st_ino}.{identity[1]}" if log and identity else None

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
            warning = (
                f"made a folder named {unexpanded.rpartition('/')[2]}, as only a shell expands "
                f"that, so the inbox is {self.location}; for one inbox from every folder, write "
                "the database's path in full"
            )
            stdio.complain(escape_controls(warning))
        return status.st_dev, status.st_ino


def _is_too_new(probe: Connection) -> bool:
    """Write access would apply what a crash left behind, also to a file that is not ours.

    So a connection that only reads looks first. It is closed unless the answer is yes.
    """
    try:
        if probe.begin(write=False) > schema.VERSION:
            return True
    except StrangerError:
        probe.close()
        raise
    except DatabaseError:
        pass  # The real connection meets the same trouble, and waits for it or explains it.
    probe.close()
    return False


def _unexpanded_folder(path: str) -> str:
    """The path as far as a folder that was surely meant for a shell to expand, if it has one."""
    first, slash, _ = path.partition("/")
    if slash and first.startswith(("~", "$")):
        return first
    before, tilde, _ = path.partition("/~/")
    return tilde and f"{before}/~"
