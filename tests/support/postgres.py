"""A PostgreSQL server of the tests' own, on loopback."""

import contextlib
import glob
import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from support.user import PATIENCE, wait_until
from tundish import Inbox

PASSWORD = "s3cret-pw"
_NOBODY = 65534
_OUR_SESSIONS = (
    "pg_stat_activity WHERE application_name = 'tundish' AND datname = current_database()"
)


def find_programs():
    """The folder that holds the server's programs, or None."""
    if chosen := os.environ.get("TUNDISH_TESTS_POSTGRES_BIN"):
        return Path(chosen)
    found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(os.path.realpath(found[-1])).parent


def reserve_port():
    """A socket whose port refuses connections. Only a server that is told the port can take it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def url_at(*ports, database="postgres", login=f"tundish:{PASSWORD}"):
    return f"postgresql://{login}@{','.join(f'127.0.0.1:{port}' for port in ports)}/{database}"


class Server:
    def __init__(self, **settings):
        self.programs = find_programs()
        self._reservation = reserve_port()  # It keeps the port through a restart.
        self.port = self._reservation.getsockname()[1]
        if sys.platform != "linux":
            self._reservation.close()
        self.folder = Path(tempfile.mkdtemp(prefix="tundish-postgres-"))
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            **settings,
        }
        self._numbers = itertools.count(1)
        self.spent_databases = []
        self._process = None
        # The server refuses to run as root.
        self.account = {"user": _NOBODY, "group": _NOBODY} if os.geteuid() == 0 else {}
        if self.account:
            os.chown(self.folder, _NOBODY, _NOBODY)
        self.write("password", PASSWORD)
        options = ["-D", "data", "-U", "tundish", "-A", "scram-sha-256", "--pwfile", "password"]
        subprocess.run(
            [self.programs / "initdb", *options, "-E", "UTF8", "--locale", "C.UTF-8", "--no-sync"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            check=True,
            **self.account,
        )
        # Without fsync, copying the template's files is the fastest. Before 15 it is the only way.
        can_choose = int((self.folder / "data/PG_VERSION").read_text()) >= 15
        is_fast = can_choose and settings.get("fsync") == "off"
        self._strategy = "STRATEGY FILE_COPY" if is_fast else ""

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        self._reservation.close()
        shutil.rmtree(self.folder)

    def write(self, name, text):
        """Put a file in the server's folder that only the server's account can read."""
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o600)
        if self.account:
            os.chown(self.folder / name, _NOBODY, _NOBODY)

    def start(self):
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [self.programs / "postgres", "-D", "data", "-p", str(self.port), *settings],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **self.account,
            )
        wait_until(self._is_ready)

    def stop(self, how=signal.SIGINT):
        self._process.send_signal(how)
        self._process.wait()

    def kill(self):
        """`kill -9` for the server and every process that it has started."""
        pid = self._process.pid
        os.kill(pid, signal.SIGSTOP)
        children = _children(pid)
        for child in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        wait_until(lambda: all(map(_has_ended, children)))
        self.stop(signal.SIGKILL)

    def cpu_seconds(self):
        """What the server has used since it started, its ended sessions included."""
        pid = self._process.pid
        return sum(map(cpu_seconds, [pid, *_children(pid)]))

    def url(self, database):
        return url_at(self.port, database=database)

    def sql(self, statement, database="postgres", url=None):
        url = url or self.url(database)
        command = [self.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url]
        done = subprocess.run(command, input=statement, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def new_database(self, options=""):
        """Never one that a test has used: emptying it would leave traces for the next to find."""
        name = f"inbox{next(self._numbers)}"
        drops = [f"DROP DATABASE IF EXISTS {old} WITH (FORCE);" for old in self.spent_databases]
        self.spent_databases.clear()
        self.sql(f"{''.join(drops)} CREATE DATABASE {name} {options} {self._strategy}")
        return Database(self, name)

    def _is_ready(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        probe = [self.programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        return subprocess.run(probe).returncode == 0


class Database:
    def __init__(self, server, name):
        self.server, self.name, self.url = server, name, server.url(name)
        self.shown = url_at(server.port, database=name, login="tundish")  # as messages name it

    def sql(self, statement):
        return self.server.sql(statement, self.name)

    def drop(self):
        """It goes when the next is made, by which time its test's processes have ended."""
        self.server.spent_databases.append(self.name)

    def inbox(self, config=None, **options):
        return Inbox(self.url, config=config or NO_SETTINGS, **options)

    def sessions(self, condition="true"):
        """How many of tundish's connections meet a condition on pg_stat_activity."""
        return int(self.sql(f"SELECT count(*) FROM {_OUR_SESSIONS} AND {condition}"))

    def new_role(self, options=""):
        """A role that may read the inbox, once that exists, and its URL."""
        role = f"{self.name}_role"
        self.sql(f"""CREATE ROLE {role} LOGIN PASSWORD 'pw' {options};
            GRANT USAGE ON SCHEMA tundish TO {role};
            GRANT SELECT ON ALL TABLES IN SCHEMA tundish TO {role};
            GRANT SELECT ON ALL SEQUENCES IN SCHEMA tundish TO {role}""")
        return role, url_at(self.server.port, database=self.name, login=f"{role}:pw")

    def disconnect(self):
        self.sql(f"SELECT pg_terminate_backend(pid, {PATIENCE * 1000}) FROM {_OUR_SESSIONS}")

    def set_time(self, seconds):
        with self.inbox() as inbox:
            inbox.queues()  # Makes the schema.
        self.sql(stopped_clock(seconds))


def stopped_clock(seconds):
    return (
        "CREATE OR REPLACE FUNCTION tundish.unix_time() RETURNS bigint LANGUAGE sql "
        f"AS 'SELECT CAST({seconds} AS bigint)'"
    )


NO_SETTINGS = Path(__file__).with_name("no-settings.yml")


def cpu_seconds(pid):
    """Of a process, and of the children that it has waited for."""
    try:
        own = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    except OSError:
        return 0
    return own + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _children(pid):
    return [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def _has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True
