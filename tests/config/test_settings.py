"""Finding and interpreting the config file. In these tests the passwd home is `tmp_path`."""

import pytest

from tundish import ConfigError
from tundish.config import settings as config
from tundish.system import home


@pytest.fixture
def file(tmp_path):
    path = tmp_path / ".config/tundish/config.yml"
    path.parent.mkdir(parents=True)
    return path


def limits(loaded, queue):
    retention = loaded.retention(queue)
    return retention.max_items, retention.max_age


def test_without_a_file_every_default_applies(tmp_path):
    loaded = config.load()
    assert loaded.database == f"{tmp_path}/.local/state/tundish/tundish.db"
    assert limits(loaded, "ci") == (10_000, None)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("other: {max_items: 5}", (10_000, None)),
        ("ci: {}", (None, None)),
        ("ci:", (None, None)),
        ("ci: null", (None, None)),
        ("ci: {max_items: 5, max_age: null}", (5, None)),
        ("ci: {max_items: ~, max_age: 90}", (None, 90)),
        ("ci: {max_items: 5}", (5, None)),
        ("ci: {max_age: 7d}", (None, 604_800)),
        ("ci: {max_age: 90, max_items: 1}", (1, 90)),
        ("ci: {max_age: '90'}", (None, 90)),
    ],
)
def test_a_named_queue_gets_only_its_own_limits(file, entry, expected):
    file.write_text(f"format: 1\nqueues:\n  {entry}\n")
    assert limits(config.load(), "ci") == expected


@pytest.mark.parametrize("path", ["/data/x.db", "~/x.db", "x.db", "$HOME/x.db"])
def test_the_database_path_is_literal(file, path):
    file.write_text(f"format: 1\ndatabase: {path}\n")
    assert config.load().database == path


def test_null_leaves_an_optional_key_at_its_default(file):
    default = config.load().database
    file.write_text("format: 1\ndatabase: null\nqueues: NULL\n")
    assert (config.load().database, config.load().queues) == (default, {})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_names_the_encoding(file, encoding):
    file.write_text("format: 1\nqueues: {é: {max_items: 5}}\n", encoding=encoding)
    assert limits(config.load(), "é") == (5, None)


def test_a_given_database_wins_and_the_limits_still_apply(file):
    file.write_text("format: 1\ndatabase: a.db\nqueues: {ci: {max_items: 5}}\n")
    loaded = config.load(database="b.db")
    assert (loaded.database, limits(loaded, "ci")) == ("b.db", (5, None))


def test_a_given_file_replaces_the_users_own(file, tmp_path):
    file.write_text("not even: [valid")
    (tmp_path / "other.yml").write_text("format: 1\ndatabase: b.db\n")
    assert config.load(f"{tmp_path}/other.yml").database == "b.db"


@pytest.mark.parametrize(("name", "cause"), [("no.yml", "No such file"), (".", "Is a directory")])
def test_a_given_file_must_be_readable(tmp_path, name, cause):
    with pytest.raises(ConfigError) as caught:
        config.load(f"{tmp_path}/{name}")
    assert f"{tmp_path}/{name}: {cause}" in str(caught.value)


def test_without_a_passwd_entry_a_database_must_be_given(monkeypatch):
    monkeypatch.setattr(home, "find", lambda: None)
    assert config.load(database="x.db").database == "x.db"
    with pytest.raises(ConfigError, match=r"no home in the passwd database.*--db"):
        config.load()


QUEUE = b"format: 1\nqueues:\n  ci:\n    "


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"", 1, 'the key "format" is missing'),
        (b"database: x.db", 1, 'the key "format" is missing'),
        (b"\nformat: 2", 2, "not format 2"),
        (b"format: '1'", 1, "quotes make it text"),
        (b"format: 1\ndatabse: x", 2, 'unknown key "databse"; did you mean database?'),
        (b"format: 1\nzzz: x", 2, "the keys here are format, database, queues"),
        (b"format: 1\ndatabase:", 2, "database must be a path"),
        (b"format: 1\ndatabase: ''", 2, "database must be a path"),
        (b'format: 1\ndatabase: "a\\0"', 2, "database must be a path"),
        (b"format: 1\nqueues: ci", 2, '"queues" must be a map'),
        (b"format: 1\nqueues:\n  ci: 5", 3, '"ci" must be a map'),
        (b"format: 1\nqueues:\n  '': {}", 3, "a queue name cannot be empty"),
        (QUEUE + b"max-items: 5", 4, "did you mean max_items?"),
        (QUEUE + b"max_items: 0", 4, "max_items must be at least 1"),
        (QUEUE + b"max_items: 10k", 4, 'max_items must be a whole number, not "10k"'),
        (QUEUE + b"max_items: 9223372036854775808", 4, "max_items is too large"),
        (QUEUE + b"max_items:", 4, "max_items must be a whole number, but it has no value"),
        (QUEUE + b"max_age: 1w", 4, "max_age must be a positive duration"),
        (QUEUE + b"max_age: 0", 4, "max_age must be a positive duration"),
        (b"```yaml\nformat: 1\n```", 1, "Markdown fence"),
        (b"format: 1\n# caf\xe9", 2, "not valid UTF-8"),
        ("format: 1".encode("utf-16-le"), 1, "unmarked UTF-16"),
        ("format: 1".encode("utf-32-le"), 1, "UTF-32"),
    ],
)
def test_a_fault_names_the_file_the_line_and_the_cause(file, content, line, cause):
    file.write_bytes(content)
    with pytest.raises(ConfigError) as caught:
        config.load()
    assert str(caught.value).startswith(f"{file}: line {line}: ")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    "line",
    [
        "database: postgresql://app:s3cret@db/x: y",
        "database postgresql://app:s3cret@db/x",
        "database:postgresql://app:s3cret@db/x",
        "queues: postgresql://app:s3cret@db/x",
        "database: 'x' postgresql://app:s3cret@db/x",
    ],
)
def test_a_fault_does_not_show_a_password(file, line):
    file.write_text(f"format: 1\n{line}\n")
    with pytest.raises(ConfigError, match="line 2") as caught:
        config.load()
    assert "s3cret" not in str(caught.value)


def test_the_file_is_limited_to_1_mib(file):
    file.write_text("format: 1\n".ljust(1 << 20, "#"))
    assert config.load().path == str(file)
    file.write_text("format: 1\n".ljust((1 << 20) + 1, "#"))
    with pytest.raises(ConfigError, match="limited to 1 MiB"):
        config.load()
