"""No statement of a hot command does more work as the inbox grows, whatever the planner believes.

TUNDISH_TESTS_ROWS=1000000 runs this at full size.
"""

import json
import os
import re

import pytest

ROWS = int(os.environ.get("TUNDISH_TESTS_ROWS", 30_000))
MOST_ROWS, MOST_PAGES = 100, 100
NOW = 1_700_000_000

# `quiet` has the oldest item and `busy` has the rest. All have been read and remembered for dedupe.
# `work` has acked nine in ten and parked the others, and `each` has acked half and awaits half.
HISTORY = f"""SET search_path = tundish;
    CREATE TEMPORARY VIEW past AS SELECT generate_series(11, {ROWS}) AS id;
    INSERT INTO items SELECT id, 'busy', NULL, {NOW}, 1, '1' FROM past;
    INSERT INTO sightings (queue, fingerprint, item_id, seen_at, expires_at)
        SELECT 'busy', md5(id::text), id, {NOW}, {NOW} + id - 15 FROM past;
    INSERT INTO acks SELECT 'work', id, 'w1', {NOW} FROM past WHERE id % 10 > 0;
    INSERT INTO leases SELECT 'work', id, 'w1', 3, {NOW}, 'reported' FROM past WHERE id % 10 = 0;
    INSERT INTO acks SELECT 'each', id, 'w1', {NOW} FROM past WHERE id % 2 = 0;
    INSERT INTO awaited_acks SELECT 'each', id, 'w1' FROM past WHERE id % 2 = 1;
    UPDATE bindings SET unacked = (SELECT count(*) FROM awaited_acks) WHERE subscription = 'each';
    UPDATE cursors SET position = {ROWS} WHERE subscription <> 'calm';
    UPDATE queues SET item_count = {ROWS} - 1 WHERE name = 'busy';
    SELECT setval('item_ids', {ROWS})"""
# Statistics that are fresh, but know nothing of the names in use, put every guess at one row.
STRANGERS = f"""SET search_path = tundish;
    CREATE TEMPORARY VIEW past AS SELECT generate_series(-{ROWS}, -1) AS id;
    INSERT INTO items SELECT id, 'other', NULL, {NOW}, 1, '1' FROM past;
    INSERT INTO sightings (queue, fingerprint, item_id, seen_at, expires_at)
        SELECT 'other', md5(id::text), id, {NOW}, {NOW} FROM past;
    INSERT INTO acks SELECT 'other', id, 'w1', {NOW} FROM past;
    INSERT INTO leases SELECT 'other', id, 'w1', 3, {NOW}, 'reported' FROM past;
    INSERT INTO awaited_acks SELECT 'other', id, 'w1' FROM past"""
ANALYSE = "VACUUM ANALYZE"
NO_AUTOVACUUM = r"""
    SELECT format('ALTER TABLE tundish.%I SET (autovacuum_enabled = off)', tablename)
    FROM pg_tables WHERE schemaname = 'tundish' \gexec"""
EXPLAIN = {
    "session_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": 0,
    "auto_explain.log_analyze": "on",
    "auto_explain.log_buffers": "on",
    "auto_explain.log_format": "json",
}


def run_hot_commands(inbox):
    """Each publish to `busy` also trims it."""
    for n in range(12):
        inbox.publish("busy", n, dedupe=60)
    inbox.publish_input("busy", [b"21 22 23 24"], list, each=True, dedupe=60)
    item_id = inbox.pull("work", "w1").batches[0].ids[0]
    inbox.extend(item_id, "w1", "work")
    inbox.release(item_id, "w1", "work")
    inbox.pull(None, "w1")
    inbox.pull("newest", "w1")
    inbox.ack(item_id, "w1", "work")
    inbox.ack(item_id, "w1", "each")
    inbox.show(item_id)
    inbox.ack(inbox.publish("quiet", 1), "w1")
    inbox.pull("calm", "w1")
    inbox.pull("calm", "w1")
    list(inbox.items("busy", limit=5))
    list(inbox.items("busy", unacked=True, limit=5))
    list(inbox.items("quiet", unacked=True))
    inbox.queues()


def plans_of(db, action):
    """The plans that the server logs, with their actual costs, for new connections."""
    log = db.server.folder / "log"
    db.sql("".join(f"ALTER DATABASE {db.name} SET {k} = {v};" for k, v in EXPLAIN.items()))
    start = log.stat().st_size
    action()
    text = log.read_bytes()[start:].decode()
    db.server.sql(f"ALTER DATABASE {db.name} RESET ALL")
    return [json.loads(plan) for plan in re.findall(r"plan:\n(\t\{.*?\n\t\})", text, re.DOTALL)]


def rows_handled(node):
    rows = node["Actual Rows"] + sum(n for key, n in node.items() if key.startswith("Rows Removed"))
    return max([rows * node["Actual Loops"], *map(rows_handled, node.get("Plans", []))])


def scans(node):
    own = f"{node['Node Type']} {node.get('Index Name', '')} {node.get('Index Cond', '')}".strip()
    return [own, *(scan for child in node.get("Plans", []) for scan in scans(child))]


def is_costly(node):
    pages = node["Shared Hit Blocks"] + node["Shared Read Blocks"]
    return pages > MOST_PAGES or rows_handled(node) > MOST_ROWS


@pytest.mark.parametrize(
    "growth",
    [[HISTORY], [ANALYSE, HISTORY], [STRANGERS, ANALYSE, HISTORY], [HISTORY, ANALYSE]],
    ids=["never analysed", "analysed while small", "analysed on other names", "analysed"],
)
def test_hot_statements_touch_few_rows_and_pages(db, tmp_path, growth):
    config = tmp_path / "config.yml"
    config.write_text(f"format: 1\nqueues:\n  busy:\n    max_items: {ROWS - 1}\n    max_age: 1d\n")
    with db.inbox(config, clock=lambda: NOW) as inbox:
        inbox.subscribe("work", "w1", "busy", share="one", consume="on-ack", limit=2, max_held=9)
        inbox.subscribe("each", "w1", "busy", consume="on-ack", limit=2)
        inbox.subscribe("newest", "w1", "busy", select="latest", limit=2)
        inbox.subscribe("calm", "w1", "quiet")
        db.sql(NO_AUTOVACUUM)
        for queue in ["quiet", *["busy"] * 9]:
            inbox.publish(queue, 1, dedupe=60 if queue == "quiet" else None)
        inbox.pull(None, "w1")
        inbox.ack(2, "w1", "work")
        inbox.ack(3, "w1", "work")
        for step in growth:
            db.sql(step)
        inbox.close()

        plans = plans_of(db, lambda: run_hot_commands(inbox))

        assert inbox.queues()["busy"] == ROWS - 1
    assert any("DELETE FROM items" in plan["Query Text"] for plan in plans)
    costly = {plan["Query Text"]: scans(plan["Plan"]) for plan in plans if is_costly(plan["Plan"])}
    assert not costly, json.dumps(costly, indent=1)
