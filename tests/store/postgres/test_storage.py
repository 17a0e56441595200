"""What is stored, in what order it comes back, and by whose clock."""

import time

import pytest

NAMES = ["B", "Z", "_c", "a", "a-b", "a.a", "ab"]


@pytest.mark.parametrize(
    "payload",
    [
        '{"zebra":1,"a":2,"mm":{"y":1,"x":2}}',
        '"before\\u0000after"',
        '{"\\u0000":null}',
        "12345678901234567890123456789",
        '"é 😀 \\\\ \' $1 :queue %s"',
        '"\'); DROP TABLE items; --"',
    ],
)
def test_a_payload_comes_back_as_it_was_written(inbox, payload):
    inbox.publish_input("jobs", [payload.encode()], list)
    assert inbox.show(1).payload_json == payload


@pytest.mark.parametrize("label", ["it's", 'a"b\\', ":queue", "$1", "%s {0}", "é 😀", "NULL"])
def test_a_queue_name_or_a_key_is_never_read_as_sql(inbox, label):
    inbox.subscribe("all", "reviewer", label)
    inbox.publish(label, 1, key=label, dedupe=60)
    [item] = inbox.pull("all", "reviewer", json=True).items
    assert (item.queue, item.key) == (label, label)


def test_an_error_that_holds_nul_is_kept_as_on_sqlite(make_user, db):
    errors = []
    for user, flags in [(make_user(), []), (make_user(), ["--db", db.url])]:
        rules = ["--queue", "jobs", "--filter", "error(.payload)"]
        user("subscribe", "all", "--as", "reviewer", *rules, *flags)
        user("publish", "jobs", '"before\\u0000after"', *flags)
        user("pull", "all", "--as", "reviewer", *flags)
        errors += [row["last_error"] for row in user.json_lines("status", "--json", *flags)]
    assert errors[0] == errors[1]
    assert "before" in errors[0]


def test_names_sort_by_bytes_whatever_the_collation(server):
    if int(server.sql("SHOW server_version_num")) < 150000:
        pytest.skip("a database has an ICU collation only from PostgreSQL 15 on")
    db = server.new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
    assert db.sql("SELECT 'a' < 'B'") == "t"
    with db.inbox() as inbox:
        item_id = inbox.publish("a", 1)
        for name in reversed(NAMES):
            inbox.publish(name, 1)
            inbox.subscribe(name, "reviewer", "a")
            inbox.subscribe("B2", name, "nothing")
        due = inbox.pull(None, "reviewer", json=True)
        for name in reversed(NAMES):
            inbox.ack(item_id, "reviewer", name)

        assert list(inbox.queues()) == NAMES
        assert [batch.subscription for batch in due.batches] == NAMES
        assert [ack.subscription for ack in inbox.show(item_id).acks] == NAMES
        assert [row.subscription for row in inbox.status() if row.queue == "a"] == NAMES
        assert [row.subscriber for row in inbox.status() if row.queue == "nothing"] == NAMES


def test_text_is_utf8_whatever_the_environment_asks_for(client, inbox):
    client("publish", "jobs", '"é 😀"', env={"PGCLIENTENCODING": "LATIN1"})
    assert inbox.show(1).payload == "é 😀"


@pytest.mark.parametrize("skew", [-10 * 86400, 10 * 86400])
def test_a_host_with_a_wrong_clock_keeps_the_servers_time(client, inbox, skew):
    started = int(time.time())
    client.set_local_time(started + skew)
    inbox.subscribe("work", "w1", "jobs", share="one", consume="on-ack", lease=3600)
    inbox.subscribe("work", "w2")
    inbox.publish("jobs", "first")
    inbox.pull("work", "w1")

    assert client("pull", "work", "--as", "w2") == ""
    assert client.run("ack", 1, "--as", "w2").out.startswith("leased by w1 until ")
    assert client("purge", "jobs", "--older-than", "1h") == "purged 0 from jobs\n"
    client("publish", "jobs", '"second"')
    client("pull", "work", "--as", "w2")
    assert started <= inbox.show(2).created_at <= time.time()
    assert started <= inbox.leases()[1].until - 3600 <= time.time()


def test_a_write_is_durable_though_the_server_defaults_to_less(db, inbox):
    inbox.queues()
    inbox.close()
    db.sql(f"""ALTER DATABASE {db.name} SET synchronous_commit = off;
        ALTER TABLE tundish.items ADD durability text
            DEFAULT current_setting('synchronous_commit')""")
    inbox.publish("jobs", 1)
    assert db.sql("SELECT durability FROM tundish.items") == "on"
