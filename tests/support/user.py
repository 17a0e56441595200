"""A scratch user who runs the built file as real processes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# The interpreter behind the tests' environment, so that only a wheel can supply jq.
PYTHON = Path(os.path.realpath(sys.executable))
PATIENCE = 60


@dataclass
class Result:
    code: int
    out: str
    err: str


class User:
    """Has a passwd home, a $HOME that differs from it, a work folder, and `tundish` on PATH."""

    def __init__(self, root, program, pretence, python=PYTHON):
        self.root, self.program, self.python = root, program, python
        self.home, self.work, self.bin = root / "home", root / "work", root / "bin"
        self.config = self.home / ".config/tundish/config.yml"
        self.database = self.home / ".local/state/tundish/tundish.db"
        self.cache = self.home / ".cache/tundish"
        self.server = None  # a support.postgres.Database, once `connect` is called
        self._started = []
        for folder in (self.config.parent, self.work, self.bin, root / "env-home"):
            folder.mkdir(parents=True)
        (self.bin / "tundish").symlink_to(program)
        (self.bin / "python3").symlink_to(python)
        self.env = {
            "PATH": f"{self.bin}:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(root / "env-home"),
            "LC_ALL": "C.UTF-8",
            "LD_PRELOAD": str(pretence),
            "PRETEND_HOME": str(self.home),
            "PRETEND_CLOCK": str(root / "clock"),
        }

    @property
    def timeless(self):
        """An environment in which, on SQLite, no time limit passes and no slow look comes."""
        return {} if self.server else {"PRETEND_STILL": "1"}

    def connect(self, database):
        """Keep the inbox in a PostgreSQL database."""
        self.server = database
        self.configure()

    def configure(self, text=""):
        """Write the config: its format, the database if that is a server, then `text`."""
        database = f"database: {self.server.url}\n" if self.server else ""
        self.config.write_text(f"format: 1\n{database}{text}", encoding="utf-8")

    def set_time(self, seconds):
        """Stop the inbox's clock at this time, for running processes too."""
        if self.server:
            self.server.set_time(seconds)
        else:
            self.set_local_time(seconds)

    def set_local_time(self, seconds):
        (self.root / "clock.new").write_text(str(seconds))
        (self.root / "clock.new").replace(self.root / "clock")

    def start(self, *args, env=None, program="tundish", **options):
        """A running process, in a group of its own that ends with the test."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [program, *(a if isinstance(a, bytes) else str(a) for a in args)],
            env={**self.env, **(env or {})},
            start_new_session=True,
            **{"cwd": self.work, **pipes, **options},
        )
        self._started = [p for p in self._started if p.returncode is None] + [process]
        return process

    def start_waiter(self, *args, **options):
        return self.start(*args, env=self.timeless, **options)

    def run(self, *args, stdin=b"", **options):
        return finish(self.start(*args, **options), stdin)

    def __call__(self, *args, **options):
        """The output of a command that must succeed and leave stderr empty."""
        result = self.run(*args, **options)
        assert (result.code, result.err) == (0, ""), result
        return result.out

    def fails(self, code, *args, **options):
        """The message of a command that must fail with this code and say one line."""
        result = self.run(*args, **options)
        assert result.code == code, result
        assert result.err.startswith("tundish: ") and result.err.count("\n") == 1, result
        assert "internal error" not in result.err, result
        return result.err.removeprefix("tundish: ").rstrip("\n")

    def shell(self, script, **options):
        return self.run("-e", "-o", "pipefail", "-c", script, program="bash", **options)

    def subscribe(self, *rules, name="inbox", to="w1", queue="q"):
        """Bind a subscriber. With a queue, that sets the subscription's rules."""
        return self("subscribe", name, "--as", to, *(["--queue", queue] if queue else []), *rules)

    def publish(self, queue, *payloads):
        """Publish Python values, and return their ids."""
        lines = "\n".join(map(json.dumps, payloads))
        return [int(line) for line in self("publish", queue, "--each", stdin=lines).split()]

    def json_lines(self, *args, **options):
        return [json.loads(line) for line in self(*args, **options).split("\n") if line]

    def status(self, subscription, subscriber):
        rows = self.json_lines("status", "--json")
        return {(r["subscription"], r["subscriber"]): r for r in rows}[subscription, subscriber]

    def end_processes(self):
        for process in self._started:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                with process:
                    pass


def finish(process, stdin=b"", seconds=PATIENCE):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    if process.stdin and process.stdin.closed:
        process.stdin = None
    out, err = process.communicate(data if process.stdin else None, timeout=seconds)
    result = Result(process.returncode, (out or b"").decode(), (err or b"").decode())
    assert "Traceback" not in result.err, result
    return result


def processes(user):
    """Those of this user's that are alive, known by their environment."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if f"PRETEND_HOME={user.home}\0".encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


def wait_until(condition, seconds=PATIENCE):
    """The first true value of `condition`."""
    until = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < until, "the condition never came true"
        time.sleep(0.02)
    return value


def counts(status_line):
    """The numbers of a pull's status line, by name."""
    fields = dict(field.split("=") for field in status_line.split("\n")[0].split()[3:])
    return {name: int(value) for name, value in fields.items()}
