"""PgBouncer in transaction mode, on loopback, in front of one of the tests' databases."""

import os
import shutil
import socket
import subprocess

from support.postgres import NO_SETTINGS, PASSWORD, reserve_port, url_at
from support.user import wait_until
from tundish import Inbox

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


class Pooler:
    def __init__(self, database, sessions):
        self._server = server = database.server
        self._reservation = reserve_port()
        self.port = self._reservation.getsockname()[1]
        self.url = url_at(self.port, database=database.name)
        server.write("users.txt", f'"tundish" "{PASSWORD}"\n')
        server.write(
            "pgbouncer.ini",
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users.txt\n"
            f"pool_mode = transaction\ndefault_pool_size = {sessions}\n",
        )

    def __enter__(self):
        command = [PGBOUNCER, "--quiet", "pgbouncer.ini"]
        self._process = subprocess.Popen(command, cwd=self._server.folder, **self._server.account)
        wait_until(self._is_ready)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._reservation.close()

    def inbox(self):
        return Inbox(self.url, config=NO_SETTINGS)

    def sql(self, statement):
        return self._server.sql(statement, url=self.url)

    def _is_ready(self):
        assert self._process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
