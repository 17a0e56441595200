"""The config file, as the commands meet it."""

import pytest
from support.printed import listed


def test_without_a_config_the_database_is_in_the_state_folder(user):
    user.config.parent.rmdir()
    user("publish", "q", "1")
    assert user("list", "--db", user.home / ".local/state/tundish/tundish.db") == "q\t1\n"


@pytest.mark.parametrize("path", ["new/folder/a.db", "~/a.db", "$HOME/é.db"])
def test_a_database_path_is_literal_and_relative_to_the_working_directory(user, path):
    user.configure(f"database: {path}")
    assert user.run("publish", "q", "1", env={"LC_ALL": "C"}).out == "1\n"
    assert (user.work / path).is_file()
    assert not user.database.exists()


def test_db_replaces_the_database_and_leaves_the_limits(user):
    user.configure("database: unused.db\nqueues: {q: {max_items: 1}}")
    user("publish", "q", "--each", "--db", "a.db", stdin="1 2")
    assert user("list", "--db", "a.db") == "q\t1\n"
    assert not (user.work / "unused.db").exists()


def test_config_names_another_file_which_must_exist(user):
    user.config.write_text("not even: read")
    assert "other.yml" in user.fails(2, "list", "--config", "other.yml")
    (user.work / "other.yml").write_text("format: 1\ndatabase: a.db\n")
    user("--config", "other.yml", "publish", "q", "1")
    assert user("list", "--config=other.yml") == "q\t1\n"
    assert (user.work / "a.db").is_file()


def test_a_file_from_another_editor_is_read(user):
    lines = ["\ufeff---", "format: 1 # so far", "", "queues:", "    '404':", "        max_items: 1"]
    user.config.write_bytes("\r\n".join([*lines, "    free:"]).encode())
    user.publish("404", "a", "b")
    assert listed(user, "404", "payload") == ["b"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, '"format" is missing'),
        ("format: 2", 1, "format 1"),
        ("format: 1\ndatabse: a.db", 2, 'unknown key "databse"; did you mean database?'),
        ("format: 1\nformat: 1", 2, "format"),
        ("format: 1\ndatabase:", 2, ": database "),
        ("format: 1\nqueues:\n\tq: {}", 3, "tab"),
        ("format: 1\nqueues:\n  - q", 3, "list"),
        ("format: 1\nqueues: &limits {}", 2, "anchor"),
        ("format: 1\ndatabase: |\n  a.db", 2, "block scalar"),
        ("format: 1\nqueues:\n  q:\n    max_items: 0", 4, "max_items must be at least 1"),
        ("format: 1\nqueues:\n  q:\n    max_age: 1w", 4, "max_age must be a positive duration"),
        ("format: 1\nqueues:\n  q: {ttl: 1}", 3, 'unknown key "ttl"'),
    ],
)
def test_a_bad_config_exits_2_with_the_file_the_line_and_the_cause(user, text, line, cause):
    user.config.write_text(text)
    message = user.fails(2, "publish", "q", "1")
    assert message.startswith(f"{user.config}: line {line}: ") and cause in message
    assert user.fails(2, "check") == message
    assert not user.database.exists()
