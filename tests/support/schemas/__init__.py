"""For each released schema, an inbox that the release filled, and what it then printed."""

import contextlib
import json
import shlex
import sqlite3
from pathlib import Path

NOW = 1700


class Filled:
    def __init__(self, version):
        self.version, self.folder = version, Path(__file__).with_name(str(version))

    def load_sqlite(self, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.executescript("PRAGMA synchronous = OFF;" + self.read("sqlite.sql"))

    def load(self, user):
        user.set_local_time(NOW)
        if user.server:
            user.server.sql(self.read("postgresql.sql"))
        else:
            self.load_sqlite(user.database)

    def assert_answers(self, user, part, *flags):
        """The commands of `part`, "look" or "carry_on", print what they did then."""
        expected = json.loads(self.read("answers.json"))[part]
        assert {line: user(*flags, *shlex.split(line)) for line in expected} == expected

    def read(self, name):
        return (self.folder / name).read_text("utf-8")


RELEASED = schema_1, schema_2 = Filled(1), Filled(2)
