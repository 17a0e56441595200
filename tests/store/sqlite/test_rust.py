"""The database of the Rust program of the same name."""

import json
import subprocess
import sys

import pytest
from support import contents, hazards
from support.user import counts

RULES = {"select": "since_last_read", "consume": "on_ack", "share": "all", "start": "all"}
RULES |= {"lease": 600, "max_attempts": 3, "limit": None}
SCHEMA = """PRAGMA journal_mode = WAL; PRAGMA user_version = 1;
CREATE TABLE items (id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT, key TEXT, payload TEXT,
    created_at INTEGER);
CREATE TABLE subscriptions (name TEXT PRIMARY KEY, queue TEXT, rules TEXT, scan INTEGER,
    created_at INTEGER, dropped INTEGER, errors INTEGER, parked INTEGER, last_error TEXT);
CREATE TABLE subscribers (subscription TEXT, subscriber TEXT, origin INTEGER, cursor INTEGER,
    next_at INTEGER, dropped INTEGER, errors INTEGER, last_error TEXT);
CREATE TABLE acks (subscription TEXT, item INTEGER, owner TEXT, acked_at INTEGER);
CREATE TABLE leases (subscription TEXT, item INTEGER, owner TEXT, expires_at INTEGER,
    attempts INTEGER, parked INTEGER);
"""


def subscription(name, state="0, 900, 0, 0, 0, NULL", **rules):
    text = json.dumps({"queue": "q", **RULES, **rules})
    return f"INSERT INTO subscriptions VALUES ('{name}', 'q', '{text}', {state});"


INBOX = f"""{SCHEMA}
INSERT INTO items VALUES (1, 'q', 'k', '"a"', 901), (2, 'q', NULL, '"é"', 902),
    (3, 'q', NULL, '3', 903), (4, 'other', NULL, '"x"', 904), (5, 'q', 'k', '"e"', 905),
    (6, 'q', NULL, '"f"', 906), (7, 'q', NULL, '"g"', 907), (9, 'q', NULL, '9', 909);
DELETE FROM items WHERE id = 9;
{subscription("news", filter=".payload | isstring", every=60)}
{subscription("work", "5, 900, 2, 1, 1, 'shared'", share="one", limit=2, template=".payload")}
INSERT INTO subscribers VALUES ('news', 'ann', 0, 5, 950, 4, 3, 'hers'),
    ('news', 'bob', 2, 6, 0, 0, 0, NULL), ('work', 'w1', 0, 0, 0, 8, 8, 'unused');
INSERT INTO acks VALUES ('news', 1, 'ann', 960), ('work', 6, 'w1', 961);
INSERT INTO leases VALUES ('work', 1, 'w1', 910, 3, 1), ('work', 2, 'w1', 920, 3, 1),
    ('work', 3, 'w1', 930, 1, 0), ('work', 5, 'w1', 2000, 2, 0);
"""


def make(path, script, crash=False):
    """A crash leaves all of it in the log."""
    path.parent.mkdir(parents=True, exist_ok=True)
    code = (
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2])"
    )
    code += "; os._exit(0)" if crash else "; db.close()"
    subprocess.run([sys.executable, "-c", code, path, script], check=True)
    return path


@pytest.mark.parametrize("crash", [False, True], ids=["closed", "with its log"])
def test_it_comes_over_whole_and_is_left_untouched(anyone, crash):
    anyone.set_time(1000)
    old = make(anyone.work / "rust/tundish.db", INBOX, crash)
    before = contents.files(old.parent)
    target = anyone.server.url if anyone.server else anyone.database
    assert anyone("--db", old, "copy-to", target).startswith("copied 7 items to ")
    assert contents.files(old.parent) == before

    assert anyone("list") == "other\t1\nq\t6\n"
    acks = [{"subscription": "news", "owner": "ann", "at": 960}]
    first = {"id": 1, "queue": "q", "key": "k", "payload": "a", "created_at": 901, "acks": acks}
    assert json.loads(anyone("show", 1)) == first
    assert [list(row.values()) for row in anyone.json_lines("status", "--json")] == [
        ["news", "ann", "q", 5, 2, 950, 4, 3, 0, "hers"],
        ["news", "bob", "q", 6, 1, 0, 0, 0, 0, None],
        ["work", "w1", "q", 5, 2, 0, 2, 1, 2, "shared"],
    ]
    states = [line.split("\t")[2] for line in anyone("leases").splitlines()]
    assert states == ["state=parked", "state=parked", "state=waiting", "state=held"]
    assert '"every":60' in anyone("subscribe", "news", "--as", "ann")

    anyone("ack", 5, "--as", "ann")
    assert counts(anyone("pull", "news", "--as", "ann"))["unacked"] == 1  # Item 2; 3 is no match.
    assert counts(anyone("pull", "news", "--as", "bob"))["unacked"] == 1  # Item 6.
    work = anyone("pull", "work", "--as", "w1")
    assert hazards.item_lines(work) == ["[q#3] 3", "[q#7] g"]
    assert [counts(work)[name] for name in ("parked", "errors", "dropped")] == [1, 1, 2]
    assert anyone("publish", "q", 0) == "10\n"
    anyone.subscribe("--select", "latest-per-key", name="keyed")
    assert "[q#1]" not in anyone("pull", "keyed", "--as", "w1")


def test_each_expression_that_does_not_compile_is_named(user):
    bad = subscription("odd", filter="no_such_filter", template="no_such_template")
    bound = "INSERT INTO subscribers VALUES ('odd', 'ann', 0, 5, 0, 0, 0, NULL)"
    result = user.run("--db", make(user.work / "old.db", INBOX + bad + bound), "copy-to", "new.db")
    assert (result.code, result.out) == (0, "copied 7 items to new.db\n")
    for line, rule in zip(result.err.splitlines(), ["filter", "template"]):
        assert line.startswith(f"tundish: subscription odd: --{rule} does not compile: ")
        assert f"no_such_{rule}" in line and f"tundish change odd --{rule} " in line
    assert result.err.count("\n") == 2
    assert "no_such_filter" in user("--db", "new.db", "subscribe", "odd", "--as", "ann")
    user("--db", "new.db", "change", "odd", "--filter", "true", "--template", ".id")
    assert user("--db", "new.db", "pull", "odd", "--as", "ann").endswith("[q#6] 6\n[q#7] 7\n")


@pytest.mark.parametrize("crash", [False, True], ids=["closed", "with its log"])
def test_other_commands_name_it_and_give_steps_that_work(user, crash):
    path = make(user.work / "an odd $folder/tundish.db", INBOX, crash)
    before = contents.files(path.parent)
    for command in (("publish", "q", 1), ("pull", "--due", "--as", "ann"), ("status",)):
        message = user.fails(1, "--db", path, *command)
        assert message.startswith(f"{path} is the Rust tundish's database; ")
    doctor = user.run("--db", path, "doctor")
    assert doctor.code == 1 and message in doctor.out
    assert contents.files(path.parent) == before

    neighbour = path.with_name("tundish.db.notes")
    neighbour.touch()
    assert user.shell(message.partition("run: ")[2].partition(" (see")[0]).code == 0
    assert user("--db", path, "list") == "other\t1\nq\t6\n"
    assert neighbour.exists()


@pytest.mark.parametrize("command", [("status",), ("copy-to", "new.db")])
def test_an_earlier_layout_is_refused_by_name(user, command):
    make(user.database, SCHEMA.replace("scan INTEGER,", ""))
    assert "the Rust tundish's database in an earlier layout" in user.fails(1, *command)
    assert not (user.work / "new.db").exists()


def test_rules_that_are_not_json_copy_nothing(user):
    make(user.database, f"{INBOX} UPDATE subscriptions SET rules = '[' WHERE name = 'work'")
    assert "is damaged (the rules of work" in user.fails(1, "copy-to", "new.db")
    assert not (user.work / "new.db").exists()
