"""No statement of a hot command does more work as the inbox grows, whatever the planner believes.

TUNDISH_TESTS_ROWS=1000000 runs this at full size.
"""

import json
import os
import re

import pytest
from support import crowd

from tundish.inbox.subscribers import Subscriber

ROWS = int(os.environ.get("TUNDISH_TESTS_ROWS", 15_000))
MOST_ROWS, MOST_PAGES = 100, 300
NOW = 1_700_000_000

HERE = Subscriber("repo:main:0", True, "example.com", "me/repo", "main")
FIRST = 1001  # the history's first id

# `quiet` has the oldest item and `busy` has the rest. All have been read and remembered for dedupe.
# A third have no key, a third share one, and a third have their own. `work` has acked nine in ten
# and parked the others, and `each` has acked half and awaits half. Many branches have come by.
HISTORY = f"""SET search_path = tundish;
    CREATE TEMPORARY VIEW past AS SELECT generate_series({FIRST}, {ROWS}) AS id;
    CREATE TEMPORARY VIEW branches AS SELECT 'b' || generate_series(1, {ROWS // 10}) AS name;
    DELETE FROM leases;
    INSERT INTO items SELECT id, 'busy', (ARRAY[NULL, 'one', id::text])[id % 3 + 1], {NOW}, 1, '1'
        FROM past;
    INSERT INTO latest_keys SELECT key, queue, '', max(id) FROM items WHERE key <> '' GROUP BY 1, 2
        ON CONFLICT (key, queue, addressee) DO UPDATE SET item_id = excluded.item_id;
    INSERT INTO sightings (queue, fingerprint, item_id, seen_at, expires_at)
        SELECT 'busy', md5(id::text), id, {NOW}, {NOW} + id - {FIRST} - 4 FROM past;
    INSERT INTO acks SELECT 'work', id, 'w1', {NOW} FROM past WHERE id % 10 > 0;
    INSERT INTO leases SELECT 'work', id, 'w1', 3, {NOW}, 'reported' FROM past WHERE id % 10 = 0;
    INSERT INTO acks SELECT 'each', id, 'w1', {NOW} FROM past WHERE id % 2 = 0;
    INSERT INTO awaited_acks SELECT 'each', id, 'w1' FROM past WHERE id % 2 = 1;
    INSERT INTO outcomes (subscription, item_id, subscriber, verdict, delivered_at, times)
        SELECT name, id, 'w1', 'delivered', {NOW}, 1 FROM past, unnest(ARRAY['work', 'each']) name;
    INSERT INTO spans SELECT 'newest', 'w1', id, id, 'skipped' FROM past WHERE id % 2 = 0;
    INSERT INTO places SELECT name, 'example.com', 'me/repo', name, {NOW} FROM branches;
    INSERT INTO bindings (subscription, subscriber, retire_at)
        SELECT 'branches', name, {NOW} + 86400 FROM branches;
    INSERT INTO cursors SELECT 'branches', name, {ROWS}, 0, 0, 0 FROM branches;
    INSERT INTO departures SELECT name, 'other' FROM branches;
    INSERT INTO sessions (id, expires_at) SELECT name, {NOW} + 86400 FROM branches;
    INSERT INTO source_states SELECT 'github', name, 1, {NOW} + 86400, '' FROM branches;
    UPDATE bindings SET unacked = (SELECT count(*) FROM awaited_acks) WHERE subscription = 'each';
    UPDATE cursors SET position = {ROWS} WHERE subscription <> 'calm';
    UPDATE queues SET item_count = {ROWS} - 1 WHERE name = 'busy';
    SELECT setval('item_ids', {ROWS})"""
# Statistics that are fresh, but know nothing of the names in use, put every guess at one row.
STRANGERS = f"""SET search_path = tundish;
    CREATE TEMPORARY VIEW past AS SELECT generate_series(-{ROWS}, -1) AS id;
    INSERT INTO items SELECT id, 'other', NULL, {NOW}, 1, '1' FROM past;
    INSERT INTO sightings (queue, fingerprint, item_id, seen_at, expires_at)
        SELECT 'other', md5(id::text), id, {NOW}, {NOW} + 86400 FROM past;
    INSERT INTO acks SELECT 'other', id, 'w1', {NOW} FROM past;
    INSERT INTO leases SELECT 'other', id, 'w1', 3, {NOW}, 'reported' FROM past;
    INSERT INTO outcomes (subscription, item_id, subscriber, verdict, times)
        SELECT 'other', id, 'w9', 'delivered', 1 FROM past;
    INSERT INTO awaited_acks SELECT 'other', id, 'w1' FROM past"""
ANALYSE = "VACUUM ANALYZE"
NO_AUTOVACUUM = r"""
    SELECT format('ALTER TABLE tundish.%I SET (autovacuum_enabled = off)', tablename)
    FROM pg_tables WHERE schemaname = 'tundish' \gexec"""
EXPLAIN = {"min_duration": 0, "analyze": "on", "timing": "off", "buffers": "on", "format": "json"}


def run_hot_commands(inbox):
    """Each publish to `busy` also trims it, once it has its history."""
    for n in range(12):
        inbox.publish("busy", n, key=[None, "one", str(n)][n % 3])
    inbox.publish("busy", "again", dedupe=60)
    inbox.publish("busy", "same", key="one", if_changed=True)
    inbox.publish_input("busy", [b"21 22 23 24"], list, each=True, dedupe=60)
    item_id, other_id = inbox.pull("work", "w1").batches[0].ids
    inbox.extend(item_id, "w1", "work")
    inbox.release(item_id, "w1", "work", reason="busy")
    for session, moment in [("s1", "prompt"), ("s1", "tool"), ("s2", "start"), ("s2", "stop")]:
        inbox.pull(None, "w1", event=(session, moment), thorough=True, max_bytes=9000)
    inbox.pull("newest", "w1")
    inbox.pull("filtered", "w1")
    inbox.ack_many([item_id, other_id], "w1", "work", result=1)
    inbox.ack(item_id, "w1", "each")
    inbox.show(item_id)
    inbox.why(item_id)
    inbox.recall(None, "w1")
    inbox.recall("each", "w1", unacked=True)
    inbox.unacked_tags("w1")
    inbox.show(item_id, wait=1)
    for key in (None, "one"):
        list(inbox.matching("busy", ".id > 0", subscriber=HERE, key=key, limit=5))
    inbox.seek("current", item_id, "w1")
    inbox.change("current", priority=1)
    inbox.ack(inbox.publish("quiet", 1), "w1")
    inbox.pull("calm", "w1")
    inbox.pull("calm", "w1")
    inbox.pull(None, HERE)
    list(inbox.items("busy", limit=5))
    list(inbox.items("busy", key="one", limit=5))
    list(inbox.items("busy", key="absent"))
    list(inbox.items("busy", unacked=True, limit=5))
    list(inbox.items("quiet", unacked=True))
    inbox.queues()


def plans_of(db, inbox, run):
    """The plans that the server logs for the inbox's connection, with their actual costs."""
    with inbox.pool.borrow() as engine, engine.write():
        engine.send("LOAD 'auto_explain'")
        for name, value in EXPLAIN.items():
            engine.send(f"SET auto_explain.log_{name} = {value}")
    log = db.server.folder / "log"
    start = log.stat().st_size
    run(inbox)
    text = log.read_bytes()[start:].decode()
    return [json.loads(plan) for plan in re.findall(r"plan:\n(\t\{.*?\n\t\})", text, re.DOTALL)]


def rows_handled(node):
    rows = node["Actual Rows"] + sum(n for key, n in node.items() if key.startswith("Rows Removed"))
    return max([rows * node["Actual Loops"], *map(rows_handled, node.get("Plans", []))])


def scans(node):
    """The costly ones."""
    own = " ".join(node.get(key, "") for key in ("Node Type", "Index Name", "Index Cond"))
    own += f": {rows_handled(node)} rows, {pages(node)} pages"
    below = [scan for child in node.get("Plans", []) if is_costly(child) for scan in scans(child)]
    return below or [own]


def pages(node):
    return node["Shared Hit Blocks"] + node["Shared Read Blocks"]


def is_costly(node):
    return pages(node) > MOST_PAGES or rows_handled(node) > MOST_ROWS or skims_all_items(node)


def skims_all_items(node):
    """Without its first column, all of an index is read, though that shows as few rows."""
    own = node.get("Index Name") == "items_in_queue" and "queue" not in node.get("Index Cond", "")
    return own or any(map(skims_all_items, node.get("Plans", [])))


def assert_none_is_costly(plans):
    assert any("DELETE FROM items" in plan["Query Text"] for plan in plans)
    costly = {plan["Query Text"]: scans(plan["Plan"]) for plan in plans if is_costly(plan["Plan"])}
    assert not costly, json.dumps(costly, indent=1)


whatever_the_statistics = pytest.mark.parametrize(
    "growth",
    [[HISTORY], [ANALYSE, HISTORY], [STRANGERS, ANALYSE, HISTORY], [HISTORY, ANALYSE]],
    ids=["planned while small", "analysed while small", "analysed on other names", "analysed"],
)


@whatever_the_statistics
def test_hot_statements_touch_few_rows_and_pages(db, tmp_path, growth):
    config = tmp_path / "config.yml"
    config.write_text(f"format: 1\nqueues:\n  busy:\n    max_items: {ROWS - 1}\n    max_age: 1d\n")
    with db.inbox(config, clock=lambda: NOW) as inbox:
        inbox.subscribe("work", "w1", "busy", share="one", consume="on-ack", limit=2, max_held=99)
        inbox.subscribe("each", "w1", "busy", consume="on-ack", limit=2)
        inbox.subscribe("newest", "w1", "busy", select="latest", limit=2)
        inbox.subscribe("current", "w1", "busy", select="latest-per-key", limit=2)
        inbox.subscribe("filtered", "w1", "busy", filter=".payload == 3")
        inbox.subscribe("calm", "w1", "quiet")
        inbox.subscribe("branches", queue="github", auto=True, expire="1d")
        db.sql(NO_AUTOVACUUM)
        inbox.publish("quiet", 1, dedupe=60)
        for _ in range(2):  # The connection prepares what it runs twice, and keeps the plans.
            run_hot_commands(inbox)
        for step in growth:
            db.sql(step)

        assert_none_is_costly(plans_of(db, inbox, run_hot_commands))


@whatever_the_statistics
def test_no_statement_grows_with_other_branches_items_or_the_retired(db, tmp_path, growth):
    def run(inbox):
        return [*crowd.calls(inbox), *crowd.trimming_calls(inbox)]

    with crowd.open_inbox(db.url, tmp_path) as inbox:
        db.sql(NO_AUTOVACUUM)
        for _ in range(2):
            run(inbox)
        for step in growth:
            if step is HISTORY:
                crowd.add_crowd(inbox, active=10, retired=ROWS // 30, each=12)
            else:
                db.sql(step)

        assert_none_is_costly(plans_of(db, inbox, run))
