"""The MCP server goes into Codex's config.toml and out again, and no other byte changes."""

import pytest

from tundish.errors import TundishError
from tundish.hosts.options import Options
from tundish.setup.codex import Codex

tomllib = pytest.importorskip("tomllib")


@pytest.fixture
def config(tmp_path):
    return tmp_path / "config.toml"


def install(config, **arguments):
    [(entry, content)] = Codex().extras(config.with_name("hooks.json"), Options(arguments))
    entry.install(content)
    return entry


def server(config):
    return tomllib.loads(config.read_text())["mcp_servers"]["tundish"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "é" # no end of line',
        "[a]\r\nb = [\r\n  [1],\r\n]\r\n\r\n",
        'note = """\n[mcp_servers.tundish]\nargs = "#tundish" \\"""\n"""\n',
        "mcp_servers.other.command = 'a[' # it's [\n",
    ],
)
def test_the_rest_of_the_file_is_kept(config, text):
    config.write_bytes(text.encode())
    install(config, **{"as": "a"})
    entry = install(config, **{"as": "b", "db": '/it\'s "x" é.db', "max_bytes": 500})
    assert server(config)["args"][3:] == ["mcp", "--as", "b", "--db", '/it\'s "x" é.db']
    assert entry.remove() and config.read_bytes() == text.encode()


def test_the_server_gets_the_variables_that_say_whose_inbox_and_where(config, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "secret")
    entry = install(config)
    assert {"TUNDISH_AS", "PGPASSWORD"} <= set(server(config)["env_vars"])
    assert "secret" not in config.read_text()
    assert entry.remove() and not config.exists()


def test_what_was_added_to_the_entry_stays_and_goes_with_it(config):
    config.write_text("a = 1\n")
    install(config)
    added = "enabled = true\n[mcp_servers.tundish.tools.ack]\nx = 1\n\n# mine\n[b]\n"
    config.write_text(config.read_text() + added)
    entry = install(config, db="/x.db")
    assert config.read_text().endswith(added)
    assert entry.remove() and config.read_text() == "a = 1\n\n# mine\n[b]\n"


@pytest.mark.parametrize("text", ['[mcp_servers."tundish"]\n', "[mcp_servers]\ntundish = {}\n"])
def test_the_users_own_entry_is_left_alone(config, text):
    config.write_text(text)
    assert not install(config).remove() and config.read_text() == text


@pytest.mark.parametrize("text", ["mcp_servers = {}\n", "a = [\n"])
def test_a_file_that_cannot_take_a_table_is_refused(config, text):
    config.write_text(text)
    with pytest.raises(TundishError, match=r"config\.toml"):
        install(config)
    assert config.read_text() == text
