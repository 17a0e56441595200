"""The schema, as numbered migrations. A released one never changes; add the next.

`version_<n>.py` has SHARED statements, then those for SQLITE and for POSTGRES. Each engine spells
the words in braces its own way. `docs/architecture.md` explains the tables.
"""

from __future__ import annotations

APPLICATION_ID = 0x74756E64  # "tund"
VERSION = 3

_WORDS = {
    "SQLITE": {
        "{item_id}": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "{text}": "TEXT",
        "{keyed}": "WITHOUT ROWID",
    },
    "POSTGRES": {"{item_id}": "BIGINT NOT NULL", "{text}": 'TEXT COLLATE "C"', "{keyed}": ""},
}


def statements(after: int, dialect: str) -> list[str]:
    """What takes a database from version `after` to the latest."""
    from tundish.store.schema import version_1, version_2, version_3

    spelt = []
    for migration in (version_1, version_2, version_3)[after:]:
        for statement in (*migration.SHARED, *getattr(migration, dialect)):
            for word, spelling in _WORDS[dialect].items():
                statement = statement.replace(word, spelling)
            spelt.append(statement)
    return spelt
