"""A PostgreSQL server of the tests' own, on loopback."""

import glob
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from support.user import wait_until
from tundish import Inbox

PASSWORD = "s3cret-pw"
_NOBODY = 65534


def find_programs():
    """The folder that holds the server's programs, or None."""
    found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(os.path.realpath(found[-1])).parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, **settings):
        self.programs = find_programs()
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="tundish-postgres-"))
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            **settings,
        }
        self._numbers = itertools.count(1)
        self._process = None
        # The server refuses to run as root.
        self._account = {"user": _NOBODY, "group": _NOBODY} if os.geteuid() == 0 else {}
        if self._account:
            os.chown(self.folder, _NOBODY, _NOBODY)
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = ["-D", "data", "-U", "tundish", "-A", "scram-sha-256", "--pwfile", "password"]
        subprocess.run(
            [self.programs / "initdb", *options, "-E", "UTF8", "--locale", "C.UTF-8", "--no-sync"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **self._account,
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def start(self):
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [self.programs / "postgres", "-D", "data", "-p", str(self.port), *settings],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **self._account,
            )
        wait_until(self._is_ready)

    def stop(self, how=signal.SIGINT):
        self._process.send_signal(how)
        self._process.wait()

    def kill(self):
        """`kill -9` for the server and every process that it has started."""
        pid = self._process.pid
        os.kill(pid, signal.SIGSTOP)
        children = [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        for child in children:
            os.kill(child, signal.SIGKILL)
        wait_until(lambda: all(map(_has_ended, children)))
        self.stop(signal.SIGKILL)

    def url(self, database):
        return f"postgresql://tundish:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        command = [self.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url(database)]
        done = subprocess.run(command, input=statement, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def new_database(self, options=""):
        name = f"inbox{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return Database(self, name)

    def _is_ready(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        probe = [self.programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        return subprocess.run(probe).returncode == 0


class Database:
    def __init__(self, server, name):
        self.server, self.name, self.url = server, name, server.url(name)

    def sql(self, statement):
        return self.server.sql(statement, self.name)

    def set_time(self, seconds):
        with Inbox(self.url, config=NO_SETTINGS) as inbox:
            inbox.queues()  # Makes the schema.
        self.sql(
            "CREATE OR REPLACE FUNCTION tundish.unix_time() RETURNS bigint LANGUAGE sql "
            f"AS 'SELECT {seconds}::bigint'"
        )


NO_SETTINGS = Path(__file__).with_name("no-settings.yml")


def _has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True
