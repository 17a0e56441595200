"""Servers that refuse or fall silent, clients that stall, and commits whose answer is lost."""

import json
import os
import signal

import pytest
from support.postgres import NO_SETTINGS, url_at
from support.proxy import Proxy
from support.user import PATIENCE, finish, wait_until

from tundish import Inbox
from tundish.errors import CommitUnknownError, DatabaseError, UnreachableError

PROMPT = json.dumps({"hook_event_name": "UserPromptSubmit"})
DUE = ("pull", "--due", "--as", "reviewer")
HOOK = ("hook", "claude", "--as", "reviewer")
COMMIT = b"COMMIT\0"
LARGE = "x" * 12_000_000


@pytest.fixture
def one_unread(inbox):
    inbox.subscribe("all", "reviewer", "jobs")
    inbox.publish("jobs", "hello")


def test_a_refused_port_is_named(user, refusing_port):
    message = user.fails(1, "publish", "jobs", "1", "--db", url_at(refusing_port))
    assert message.startswith(f"cannot connect to {url_at(refusing_port, login='tundish')}: ")
    assert "Connection refused" in message


def test_a_silent_listener_ends_a_hook_a_handler_and_a_plain_command(user, silent_port, together):
    flags = ("--db", url_at(silent_port))
    hook, handler, plain = together(
        lambda: user.fails(0, *HOOK, *flags, stdin=PROMPT, env={"PGCONNECT_TIMEOUT": "0"}),
        lambda: user.fails(1, *DUE, *flags, env={"GAFF_TIMEOUT_MS": "300"}),
        lambda: user.fails(1, "list", *flags),
    )
    shown = url_at(silent_port, login="tundish")
    passed = f"ms passed while connecting to {shown}; nothing was consumed"
    assert (hook, handler) == (f"the deadline of 2000 {passed}", f"the deadline of 300 {passed}")
    assert plain.startswith(f"cannot connect to {shown}: ") and plain.endswith("timeout expired")


def test_a_server_that_falls_silent_at_any_step_ends_a_hook(user, db, inbox, together):
    steps = [b"REPEATABLE READ", b"FROM bindings", b"advisory"]
    inbox.publish("jobs", "hello")

    def run_hook(step):
        name = f"step{steps.index(step)}"
        inbox.subscribe(name, name, "jobs")
        with Proxy(db) as proxy:
            proxy.go_silent_at(step)
            return user.run("hook", "claude", "--as", name, "--db", proxy.url, stdin=PROMPT)

    for result in together(*[lambda step=step: run_hook(step) for step in steps]):
        assert (result.code, result.out) == (0, "")
        assert result.err.startswith("tundish: the deadline of 2000 ms passed")
    assert [row.unread for row in inbox.status()] == [1, 1, 1]


@pytest.mark.parametrize("first", ["refusing_port", "silent_port"])
def test_a_url_of_several_hosts_fails_over(db, first, request):
    url = url_at(request.getfixturevalue(first), db.server.port, database=db.name)
    with Inbox(f"{url}?connect_timeout=2", NO_SETTINGS) as inbox:
        assert inbox.publish("jobs", 1) == 1


def test_failover_passes_a_server_that_takes_no_writes(db, own_db):
    db.sql("""CREATE ROLE mover LOGIN PASSWORD 'pw';
        ALTER ROLE mover SET default_transaction_read_only = on""")
    own_db.sql("CREATE ROLE mover SUPERUSER LOGIN PASSWORD 'pw'")
    with Inbox(url_at(db.server.port, own_db.server.port, login="mover:pw"), NO_SETTINGS) as inbox:
        inbox.publish("jobs", 1)
    assert own_db.server.sql("SELECT count(*) FROM tundish.items") == "1"


def test_a_kept_connection_that_has_died_is_replaced(db, inbox):
    inbox.publish("jobs", 1)
    db.disconnect()
    assert inbox.publish("jobs", 2) == 2


@pytest.mark.parametrize(
    ("fault", "statement", "error", "says", "items"),
    [
        (Proxy.hang_up_after, b"nextval", UnreachableError, "nothing was committed", 1),
        (Proxy.hang_up_at, COMMIT, CommitUnknownError, "is unknown", 1),
        (Proxy.hang_up_after, COMMIT, CommitUnknownError, "is unknown", 2),
    ],
)
def test_a_broken_connection_claims_only_what_is_known(
    inbox, proxy, fault, statement, error, says, items
):
    inbox.publish("jobs", 1)
    fault(proxy, statement)
    with proxy.inbox() as unlucky, pytest.raises(error, match=says):
        unlucky.publish("jobs", 2)
    assert inbox.queues() == {"jobs": items}


def test_a_large_batch_is_sent_ahead_of_its_commit(inbox, proxy):
    inbox.publish("jobs", 1)
    proxy.hang_up_at(b"INSERT INTO items")
    with proxy.inbox() as unlucky, pytest.raises(UnreachableError, match="nothing was committed"):
        unlucky.publish("jobs", "x" * 1_000_000)
    assert inbox.queues() == {"jobs": 1}


def test_a_publish_with_an_unknown_outcome_prints_no_id_and_dedupe_settles_it(client, inbox, proxy):
    inbox.queues()
    publish = ("publish", "jobs", "1", "--key", "once", "--dedupe", "1h")
    proxy.hang_up_after(COMMIT)
    result = client.run(*publish, "--db", proxy.url)
    assert (result.code, result.out) == (1, "")
    assert result.err.startswith(f"tundish: the outcome of a commit to {proxy.shown} is unknown: ")
    assert client(*publish) == "1\n"
    assert inbox.queues() == {"jobs": 1}


@pytest.mark.parametrize(("env", "code"), [({}, 1), ({"GAFF_TIMEOUT_MS": "60000"}, 0)])
def test_a_pull_with_an_unknown_outcome_fails_unless_gaff_would_drop_its_output(
    user, one_unread, proxy, env, code
):
    proxy.hang_up_after(COMMIT)
    result = user.run(*DUE, "--db", proxy.url, env=env)
    assert result.code == code
    assert '"hello"' in result.out
    assert "is unknown" in result.err


def test_a_client_that_stalled_believes_the_servers_last_words(db, one_unread, proxy, monkeypatch):
    monkeypatch.setattr("tundish.store.postgres.opening._STALL_SECONDS", 1)
    proxy.hides_hang_ups = True

    def stall(_):
        wait_until(lambda: not db.sessions("state <> 'idle'"))

    with proxy.inbox() as slow, pytest.raises(DatabaseError, match="timeout; nothing was comm"):
        slow.pull("all", "reviewer", emit=stall)


def pull_when_free(inbox, name, subscriber):
    """The ids of a pull. One that waits 30 s for a lock fails."""
    return inbox.pull(name, subscriber).batches[0].ids


def test_the_server_frees_the_locks_of_clients_that_stall_or_vanish(client, db, inbox, together):
    """One test for all of them, because each takes as long as the server's patience."""
    for name in ("stopped", "killed", "cut-off", "flooded", "slow"):
        inbox.subscribe(name, "w1", name, share="one", consume="on-ack")
    ids = {name: [inbox.publish(name, LARGE)] for name in ("stopped", "killed", "flooded")}
    ids |= {name: [inbox.publish(name, 1)] for name in ("cut-off", "slow")}

    def signalled(name, number):
        process = client.start("pull", name, "--as", "w1", "--json")
        assert os.read(process.stdout.fileno(), 1)  # It is printing, so it holds its lock.
        process.send_signal(number)
        taken = pull_when_free(inbox, name, "w1")
        process.send_signal(signal.SIGCONT)
        assert finish(process).code == (1 if number == signal.SIGSTOP else -number)
        return taken

    def silenced(name, fault, statement):
        with Proxy(db) as proxy:
            fault(proxy, statement)
            client.start("pull", name, "--as", "w1", "--json", "--db", proxy.url)
            assert proxy.has_failed.wait(PATIENCE)
            return pull_when_free(inbox, name, "w1")

    def slow_reader():
        taken = []
        with pytest.raises(DatabaseError, match="nothing was committed"):
            inbox.pull(
                "slow", "w1", emit=lambda _: taken.extend(pull_when_free(inbox, "slow", "w1"))
            )
        return taken

    scenes = {
        "stopped": lambda: signalled("stopped", signal.SIGSTOP),
        "killed": lambda: signalled("killed", signal.SIGKILL),
        "cut-off": lambda: silenced("cut-off", Proxy.go_silent_at, COMMIT),
        "flooded": lambda: silenced("flooded", Proxy.go_silent_after, b"SELECT payload FROM"),
        "slow": slow_reader,
    }
    assert dict(zip(scenes, together(*scenes.values()))) == ids
    assert [lease.attempts for lease in inbox.leases()] == [1] * len(scenes)
