"""What lives through a server's restart or its crash."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.postgres import url_at
from support.user import finish, wait_until

# A waiter has looked once and found nothing when this is its last statement.
HAS_LOOKED = "state = 'idle' AND query = 'ROLLBACK'"


@pytest.fixture
def db(own_db):
    return own_db


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_wait_and_mcp_outlive_the_server(client, db, end):
    def publish_through_mcp():
        params = {"name": "publish", "arguments": {"queue": "jobs", "payload": "hello"}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        mcp.stdin.write(json.dumps(request).encode() + b"\n")
        mcp.stdin.flush()
        result = json.loads(mcp.stdout.readline())["result"]
        return result["isError"], result["content"][0]["text"]

    mcp = client.start("mcp", "--as", "builder")
    assert publish_through_mcp() == (False, "1\n")
    client("subscribe", "all", "--as", "reviewer", "--queue", "jobs", "--start", "new")
    wait = client.start("pull", "all", "--as", "reviewer", "--wait", "1m")
    # A wait that has not yet had an answer reports the outage instead.
    wait_until(lambda: db.sessions(f"{HAS_LOOKED} AND query_start > backend_start + '0.4 s'"))

    getattr(db.server, end)()
    try:
        is_error, text = publish_through_mcp()
    finally:
        db.server.start()

    assert is_error and text.startswith(f"cannot connect to {db.shown}: ")
    is_error, item_id = publish_through_mcp()
    assert not is_error
    result = finish(wait)
    assert (result.code, result.err) == (0, "")
    assert result.out.endswith(f'[jobs#{int(item_id)}] "hello"\n')


def test_a_wait_that_never_reached_the_server_fails_at_once(user, refusing_port):
    wait = ("pull", "all", "--as", "reviewer", "--wait", "1d")
    assert user.fails(1, *wait, "--db", url_at(refusing_port)).startswith("cannot connect to ")


class Fleet:
    """Publishers and workers, each running real commands, that carry on through an outage."""

    def __init__(self):
        self.published = []  # each id that was printed, with its payload
        self.claims = []  # each id that a successful pull printed, with its worker
        self.acked = []
        self.is_ending = False

    def publish(self, host, name):
        for batch in itertools.count():
            if self.is_ending:
                return
            payloads = [f"{name}-{batch}-{n}" for n in range(2)]
            result = self._run(
                host, "publish", "jobs", "--each", "--text", stdin="\n".join(payloads)
            )
            self.published += zip(map(int, result.out.split()), payloads)

    def work(self, host, name):
        while not self.is_ending:
            result = self._run(host, "pull", "work", "--as", name, "--json", "--wait", "1s")
            if result.code == 0 and result.out:
                ids = [item["id"] for item in json.loads(result.out)["items"]]
                self.claims += [(item_id, name) for item_id in ids]
                # The other leases stay live, for a host with a fast clock to covet.
                if self._run(host, "ack", ids[0], "--as", name).code == 0:
                    self.acked.append((ids[0], name))

    def wait_for_progress(self):
        published, acked = len(self.published), len(self.acked)
        wait_until(lambda: len(self.published) > published + 48 and len(self.acked) > acked + 12)

    def _run(self, host, *args, **options):
        result = host.run(*args, **options)
        is_outage = result.code == 1 and "postgresql://" in result.err
        assert result.code == 0 or is_outage, result
        return result


def test_sixteen_hosts_lose_no_id_and_share_no_lease_through_a_crash(db, inbox, make_user):
    fleet, jobs = Fleet(), []
    for n in range(8):
        inbox.subscribe("work", f"w{n}", "jobs", share="one", consume="on-ack", limit=3, lease="1h")
        for role, name in [(fleet.publish, f"p{n}"), (fleet.work, f"w{n}")]:
            host = make_user()
            host.connect(db)
            host.set_local_time(int(time.time()) + (n - 4) * 86400)
            jobs.append((role, host, name))

    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(*job) for job in jobs]
        try:
            fleet.wait_for_progress()
            db.server.kill()
            db.server.start()
            fleet.wait_for_progress()
        finally:
            fleet.is_ending = True
            for job in running:
                job.result()
    while delivery := inbox.pull("work", "w0", json=True):
        fleet.claims += [(item.id, "w0") for item in delivery.items]

    items = {item.id: item for item in inbox.items("jobs", limit=-1)}
    assert [(n, items[n].payload) for n, _ in fleet.published] == fleet.published
    assert len(dict(fleet.claims)) == len(fleet.claims)
    assert [(n, items[n].acks[0].owner) for n, _ in fleet.acked] == fleet.acked
    # A claim whose commit had an unknown outcome is here too, so every item has exactly one owner.
    owners = [(n, ack.owner) for n, item in items.items() for ack in item.acks]
    owners += [(lease.id, lease.owner) for lease in inbox.leases()]
    assert sorted(n for n, _ in owners) == list(items)
    assert set(fleet.claims) <= set(owners)
    assert {(lease.state, lease.attempts) for lease in inbox.leases()} == {("held", 1)}
