"""Makes the files beside it, with the built file of tundish 0.1.0 (commit d0b2a1c).

    PYTHONPATH=.:tests .venv/bin/python tests/support/schema_1/make.py path/to/tundish.pyz

`sqlite.sql` and `postgresql.sql` are that program's schemas, and `rows.sql` is what FILL left in
every table. `answers.json` is what it then printed for LOOK and CARRY_ON.
"""

import contextlib
import json
import shlex
import sqlite3
import sys
import tempfile
from pathlib import Path

from support import program
from support.user import User

HERE = Path(__file__).parent
FILL = """
@ 1000
subscribe work --as w1 --queue jobs --share=one --consume=on-ack --limit=5 --max-attempts=2
subscribe work --as w2
subscribe each --as ann --queue jobs --consume on-ack --limit 3 --every 1h
subscribe each --as bob
subscribe fussy --as ann --queue jobs --filter '.payload.n | 6 / (. - 2) > 0' --template .key
subscribe last --as bob --queue 'Nouvelles é' --select latest --limit 1
subscribe pool --as w1 --queue 'Nouvelles é' --share one --limit 1
subscribe held --as w3 --queue jobs --share one --consume on-ack --max-held 1 --lease 1d
subscribe late --as bob --queue gone
publish jobs '{"n":1,"exact":1.0}' --key build --dedupe 1d
publish jobs '{"n":2,"quote":"it\\u0027s; {fine}"}' --key lint --dedupe 1d
publish jobs '{"n":3,"nul":"\\u0000"}' --key build
publish jobs '{"n":4}' --key ''
publish jobs '{"n":5,"big":12345678901234567890}' --dedupe 1d
publish jobs '{"n":6}'
publish 'Nouvelles é' --text 'première 🙂' --key build
publish 'Nouvelles é' --text deuxième
publish gone '"the newest id, which no item keeps"'
purge gone
pull work --as w1
ack 1 --as w1
release 2 --as w1
pull work --as w2
release 2 --as w2
pull held --as w3
pull --due --as ann
ack 1 --as ann --subscription each
pull pool --as w1
@ 1030
extend 3 --as w1 --for 1h
@ 1700
"""
LOOK = """
list
list jobs
list 'Nouvelles é'
list jobs --unacked --subscription each
show 1
status
status --json
leases
check
pull each --as bob --peek
pull work --as w2 --peek
"""
CARRY_ON = """
publish jobs '{"n":5,"big":12345678901234567890}' --dedupe 1d
publish jobs '{"n":7}'
pull work --as w2
pull each --as ann
pull fussy --as ann
pull --due --as bob
pull pool --as w1
retry work
ack 3 --as w1
status
leases
"""


def run(user, script):
    answers = {}
    for line in script.strip().split("\n"):
        if line.startswith("@"):
            user.set_time(int(line[1:]))
        else:
            answers[line] = user(*shlex.split(line))
    return answers


def dump(database):
    with contextlib.closing(sqlite3.connect(database)) as db:
        ours = "sql IS NOT NULL AND name <> 'sqlite_sequence'"
        schema = [sql for (sql,) in db.execute(f"SELECT sql FROM sqlite_master WHERE {ours}")]
        schema += [f"PRAGMA {p} = {db.execute(f'PRAGMA {p}').fetchone()[0]}" for p in PRAGMAS]
        rows = [line[:-1] for line in db.iterdump() if line.startswith("INSERT")]
    save("sqlite.sql", schema + [row for row in rows if "sqlite_sequence" in row])
    save("rows.sql", [row for row in rows if "sqlite_sequence" not in row])


def dump_postgresql(user, last_id):
    schema = json.loads(user("-c", POSTGRESQL, user.program, program="python3"))
    versioned = ["UPDATE tundish_schema SET version = 1", f"SELECT setval('item_ids', {last_id})"]
    save(
        "postgresql.sql",
        ["CREATE SCHEMA tundish", "SET search_path = tundish", *schema, *versioned],
    )


def save(name, statements):
    (HERE / name).write_text(
        "".join(f"{sql.strip().rstrip(';')};\n" for sql in statements), "utf-8"
    )


PRAGMAS = ("application_id", "user_version", "journal_mode")
POSTGRESQL = """import json, sys
sys.path.insert(0, sys.argv[1])
from tundish.store import postgres, schema
shared = [sql.format_map(postgres.PostgresEngine.schema_words) for sql in schema.MIGRATIONS[0]]
print(json.dumps([*shared, postgres._BEYOND_THE_SHARED_SCHEMA]))
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        user = User(folder / "user", Path(sys.argv[1]).resolve(), program.compile_pretence(folder))
        run(user, FILL)
        dump(user.database)
        dump_postgresql(user, last_id=FILL.count("\npublish "))
        answers = {"look": run(user, LOOK), "carry_on": run(user, CARRY_ON)}
        text = json.dumps(answers, indent=2, ensure_ascii=False)
        (HERE / "answers.json").write_text(text + "\n", "utf-8")
