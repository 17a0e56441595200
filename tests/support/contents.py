"""What a database holds, read by its catalog so that nothing can be overlooked."""

import contextlib
import sqlite3

from tundish.store.databases import engine_for

_TABLES = {
    "SQLITE": "SELECT name FROM sqlite_master WHERE type = 'table'",
    "POSTGRES": "SELECT tablename FROM pg_tables WHERE schemaname = 'tundish'",
}


def version(database):
    with contextlib.closing(engine_for(str(database))) as db, db.read_as_stored():
        return db.version


def every_row(database):
    with contextlib.closing(engine_for(str(database))) as db, db.read_as_stored():
        names = {name for (name,) in db.query(_TABLES[db.dialect])}
        return rows_of(db, names - {"sqlite_sequence", "tundish_schema"})


def rows_of(db, names):
    return {name: sorted(db.query(f"SELECT * FROM {name}"), key=repr) for name in names}


def files(folder):
    # The -shm file is an index that any reader rebuilds, and holds no data.
    return {file.name: file.read_bytes() for file in folder.iterdir() if "-shm" not in file.name}


def open_sqlite(path):
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))
