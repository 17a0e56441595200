"""Logging in, keeping the password out of sight, and finding libpq."""

import json
import shutil
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest
from support.postgres import NO_SETTINGS, PASSWORD, url_at
from support.program import ROOT
from support.proxy import Proxy
from support.user import wait_until

from tundish import Inbox
from tundish.store.postgres import libpq
from tundish.store.postgres.server import ANSWER_SECONDS

# {at} is a server's address. Every part of each password holds "hush".
ODD_URLS = [
    "postgresql://tundish:hush@{at}/postgres",
    "postgres://:hush@{at}/postgres",
    "postgresql://tun dish:hush@{at}/postgres",
    "postgresql://tundish:hush@hush@{at}/postgres",
    "postgresql://tundish:hush@hush?hush@{at}/postgres",
    "postgresql://tundish:hush/hush@{at}/postgres",
    "postgresql://tundish:hush://hush@{at}/postgres",
    "postgresql://tundish:hush?hush#hush:hush@{at}/postgres",
    "postgresql://tundish:hush\nhush hush@{at}/postgres",
    "postgresql://tundish:hush%zzhush@{at}/postgres",
    "postgresql://tundish:hush%40{at}/postgres",
    "postgresql://tundish:hush@{at}/postgres?no_such_parameter=1",
    "postgresql://tundish@{at}/postgres?password=hush",
    "postgresql://tundish@{at}/postgres?pass%77ord=hush",
    "postgresql://tundish@{at}/postgres?sslpassword=hush",
    "postgresql://tundish@{at}/postgres?password=hush&hush",
    "postgresql://tundish@{at}/postgres&password=hush&hush",
    "postgresql://{at}?password=hush@hush",
    "postgresql://{at}/postgres?password=hush@hush",
    "postgresql://tundish:hush?hush=hush@{at}/postgres",
    "postgresql://tundish:hush/hush?hush=hush@{at}/postgres",
    "postgresql://tundish:hush@hush?hush=hush@{at}/postgres",
    "postgresql://tundish:1/hush?hush=hush@{at}/postgres",
    "POSTGRESQL://tundish:hush@{at}/postgres",
    "jdbc:postgresql://{at}/postgres?password=hush",
    "postgresql:/tundish:hush@{at}/postgres",
    "host=127.0.0.1 port={port} password=hush",
]


@pytest.mark.parametrize("url", ODD_URLS)
def test_no_message_doctor_line_or_hook_shows_a_password(user, server, url):
    url = url.format(at=f"127.0.0.1:{server.port}", port=server.port)
    # However libpq reads the URL, it reaches only the test's server.
    user.env |= {"PGHOSTADDR": "127.0.0.1", "PGPORT": str(server.port)}
    results = [
        user.run("doctor", "--db", url),
        user.run("install", "claude", "--as", "reviewer", "--print", "--db", url),
    ]
    assert "hush" not in repr(results)
    assert "FAULT  " in results[0].out
    assert results[1].code == 2


def test_no_command_shows_the_password_of_a_database_that_works(client, db):
    client("subscribe", "all", "--as", "reviewer", "--queue", "jobs")
    client("publish", "jobs", "1")
    said = client("install", "claude", "--as", "reviewer") + client("doctor") + client("check")
    said += client.fails(2, "copy-to", db.url) + client.fails(2, "list", "jobs", db.url)
    [settings] = client.root.glob("*/.claude/settings.json")
    assert f"ok     database: {db.shown} (PostgreSQL " in said
    assert PASSWORD not in said + settings.read_text()


def test_a_hook_may_name_a_url_without_a_password(user, db):
    url = f"{db.shown}?sslmode=prefer"
    assert url in user("install", "claude", "--as", "reviewer", "--print", "--db", url)


def test_a_wrong_password_is_reported(user, db):
    url = url_at(db.server.port, database=db.name, login="tundish:wrong")
    assert 'password authentication failed for user "tundish"' in user.fails(1, "list", "--db", url)


def test_any_password_works_once_it_is_percent_encoded(user, db):
    password = "p@ss/w:rd?#%=& é"
    db.sql(f"CREATE ROLE {db.name} SUPERUSER LOGIN PASSWORD '{password}'")
    url = url_at(db.server.port, database=db.name, login=f"{db.name}:{quote(password, safe='')}")
    assert user("publish", "jobs", "1", "--db", url) == "1\n"


@pytest.mark.parametrize("form", ["/{name}?", "?dbname={name}&"])
def test_a_parameter_may_hold_an_at_sign(user, db, form):
    role = f"{db.name}@example.com"
    db.sql(f"CREATE ROLE \"{role}\" SUPERUSER LOGIN PASSWORD 'p@ss'")
    url = f"postgresql://127.0.0.1:{db.server.port}{form.format(name=db.name)}user={role}"
    assert user("publish", "jobs", "1", "--db", f"{url}&password=p@ss") == "1\n"
    assert url in user("install", "claude", "--as", "reviewer", "--print", "--db", url)


READING = [["list"], ["list", "jobs"], ["show", 1], ["status"], ["leases"], ["why", 1]]
READING += [["subscriptions"], ["check"], ["recall", "--as", "w1"]]
READING += [["pull", "inbox", "--as", "w1", "--peek"]]


@pytest.mark.parametrize("read_only", ["on", "off"])
def test_a_role_that_cannot_write_reads_all_and_is_given_nothing(client, db, read_only):
    client.subscribe("--limit", 1, queue="jobs")
    client.publish("jobs", 1, 2)
    client("pull", "inbox", "--as", "w1")
    role, url = db.new_role()
    db.sql(f"ALTER ROLE {role} SET default_transaction_read_only = {read_only}")
    for command in READING:
        assert client(*command, "--db", url) == client(*command)
    assert client("copy-to", "copy.db", "--db", url).startswith("copied 2 items")
    pull = client.run("pull", "inbox", "--as", "w1", "--db", url)
    assert (pull.code, pull.out) == (1, "")
    assert ("is read-only" if read_only == "on" else "permission denied") in pull.err


def test_the_password_can_come_from_pgpass(user, db):
    assert "no password supplied" in user.fails(1, "list", "--db", db.shown)
    user.env["HOME"] = str(user.home)  # Versions of libpq differ in which home they use.
    (user.home / ".pgpass").write_text(f"127.0.0.1:{db.server.port}:*:tundish:{PASSWORD}\n")
    (user.home / ".pgpass").chmod(0o600)
    assert user("publish", "jobs", "1", "--db", db.shown) == "1\n"


def make_certificate(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.crt"
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    command += ["-subj", "/CN=127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return key, certificate


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_carries_large_items_and_checks_the_server(user, own_db, tmp_path):
    own_server = own_db.server
    key, certificate = make_certificate(tmp_path, "server")
    _, another = make_certificate(tmp_path, "another")
    own_server.write("data/server.key", key.read_text())
    own_server.write("data/server.crt", certificate.read_text())
    own_server.sql("ALTER SYSTEM SET ssl = on; SELECT pg_reload_conf()")
    wait_until(lambda: own_server.sql("SHOW ssl") == "on")
    url = f"{own_db.url}?sslmode=verify-full&sslrootcert="

    payload = "é" * 3_000_000
    assert user("publish", "jobs", "--text", "--db", f"{url}{certificate}", stdin=payload) == "1\n"
    assert json.loads(user("show", 1, "--db", f"{url}{certificate}"))["payload"] == payload
    assert "certificate verify failed" in user.fails(1, "list", "--db", f"{url}{another}")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_records_larger_than_libpq_reads_do_not_hang(db, inbox, tmp_path):
    """That happens when part of a row fills its buffer, and the answer's last record is large."""
    inbox.publish_many("jobs", ["x" * 7000] * 20)
    key, certificate = make_certificate(tmp_path, "endpoint")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    # The server behind the endpoint knows nothing of its certificate.
    options = "?sslmode=require&channel_binding=disable"

    def count(url, limit):
        with Inbox(url, NO_SETTINGS) as far:  # A new connection has the smallest buffer.
            return len(list(far.items("jobs", limit=limit)))

    # A hang would end by itself, at the limit on an answer.
    limits = list(range(1, 21))
    with ThreadPoolExecutor(1) as pool, Proxy(db, tls=tls) as endpoint:
        counts = pool.map(count, [endpoint.url + options] * 20, limits, timeout=ANSWER_SECONDS)
        assert list(counts) == limits


def test_without_libpq_the_error_says_what_to_install_and_sqlite_works(user, refusing_port):
    (user.work / "libpq.so.5").touch()  # The loader finds this first, and gives up.
    user.env["LD_LIBRARY_PATH"] = str(user.work)
    message = user.fails(1, "list", "--db", url_at(refusing_port))
    assert "needs libpq" in message and "`apt install libpq5`" in message
    assert user("publish", "jobs", "1") == "1\n"


def test_the_sqlite_path_loads_nothing_of_postgresql(user, db):
    def loaded(*flags):
        stream = user.start("publish", "jobs", "--each", *flags)
        stream.stdin.write(b"1\n")
        stream.stdin.flush()
        assert stream.stdout.readline() == b"1\n"
        return "libpq" in Path(f"/proc/{stream.pid}/maps").read_text()

    assert [loaded(), loaded("--db", db.url)] == [False, True]


def test_the_sqlite_path_imports_nothing_of_postgresql(user):
    script = f"""if True:
        import sys
        sys.path.insert(0, {str(ROOT)!r})
        from tundish import Inbox
        inbox = Inbox()
        inbox.subscribe("all", "reviewer", "jobs")
        inbox.ack(inbox.publish("jobs", 1), "reviewer")
        inbox.pull(None, "reviewer", wait=1)
        inbox.copy_to("backup.db")
        print(*sys.modules)"""
    modules = set(user("-c", script, program="python3").split())
    assert "tundish.store.sqlite.engine" in modules
    assert not modules & {"tundish.store.postgres.engine", "tundish.store.postgres.libpq"}


@pytest.mark.parametrize(
    ("database", "advice"),
    [
        ("postgres//u:pw@127.0.0.1:1/x", "is written postgresql://user@host/name"),
        ("u:pw@127.0.0.1:1/x", "is written postgresql://user@host/name"),
        ("postgresql://u:p@w@127.0.0.1:1/x", "write @ as %40, / as %2F and = as %3D, so that it"),
    ],
)
def test_a_mistyped_url_gets_advice_and_makes_no_file(user, database, advice):
    message = user.fails(2, "publish", "q", 1, "--db", database)
    assert advice in message and "***" not in message
    assert list(user.work.iterdir()) == []


def test_libpq_is_looked_for_in_homebrews_servers_newest_first(tmp_path, monkeypatch):
    places = ["17/lib/postgresql", "16/lib", "14/lib/postgresql@14"]
    files = [tmp_path / f"postgresql@{place}/libpq.5.dylib" for place in places]
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()
    monkeypatch.setattr(libpq, "_HOMEBREW", (str(tmp_path / "missing"), str(tmp_path)))
    with monkeypatch.context() as on_a_mac:
        on_a_mac.setattr("sys.platform", "darwin")
        names = list(libpq._library_names())
    assert [path for path in map(Path, names) if path.exists()] == files


def test_a_sandbox_without_a_network_is_pointed_to_the_mcp_tool(user, refusing_port):
    ack = ("ack", 1, "--as", "w1", "--db", url_at(refusing_port))
    assert "MCP" not in user.fails(1, *ack)
    assert user.fails(1, *ack, env={"CODEX_SANDBOX_NETWORK_DISABLED": "1"}).endswith("MCP tool ack")
