"""Queries that show an old database as the migrations would leave it, without changing it.

They are read off the migrations, so a new one needs nothing here if it only adds tables and
columns, and fills a new table with one INSERT of a SELECT.
"""

from __future__ import annotations

import re

from tundish.store import schema

_NEW_COLUMN = re.compile(r"ALTER TABLE (\w+) ADD COLUMN (.*)", re.DOTALL)
_NEW_TABLE = re.compile(r"CREATE TABLE (\w+) \((.*)\)", re.DOTALL)
_FILLING = re.compile(r"INSERT INTO (\w+)(?: \((.*?)\))?\s+(SELECT .*)", re.DOTALL)
_COLUMN = re.compile(r"^\s*([a-z_]+) ([A-Z]+)(?:.* DEFAULT ('.*'|-?\d+))?", re.MULTILINE)


def shadows(version: int, words: dict[str, str]) -> dict[str, str]:
    """A query for each table that has changed since. `{stored}` is the stored tables' schema."""
    selects: dict[str, str] = {}
    blanks: dict[str, dict[str, str]] = {}
    for statement in schema.statements(version, "SQLITE", words):
        if match := _NEW_COLUMN.match(statement):
            table = match[1]
            source = f"({selects[table]})" if table in selects else f"{{stored}}.{table}"
            selects[table] = f"SELECT *, {_listed(_defaults(match[2]))} FROM {source} AS older"
        elif match := _NEW_TABLE.match(statement):
            table = match[1]
            blanks[table] = _defaults(match[2])
            selects[table] = f"SELECT {_listed(blanks[table])} WHERE 1 = 0"
        elif match := _FILLING.match(statement):
            table = match[1]
            filled = match[2].split(", ") if match[2] else list(blanks[table])
            columns = _listed({**blanks[table], **{name: name for name in filled}})
            selects[table] = (
                f"WITH filled ({', '.join(filled)}) AS ({match[3]}) SELECT {columns} FROM filled"
            )
    return selects


def _defaults(definitions: str) -> dict[str, str]:
    return {
        name: f"CAST({default or 'NULL'} AS {kind})"
        for name, kind, default in _COLUMN.findall(definitions)
    }


def _listed(values: dict[str, str]) -> str:
    return ", ".join(f"{value} AS {name}" for name, value in values.items())
