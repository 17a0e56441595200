CREATE TABLE items (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        queue TEXT NOT NULL,
        key TEXT,
        created_at BIGINT NOT NULL,
        size BIGINT NOT NULL,
        payload TEXT NOT NULL
    );
CREATE UNIQUE INDEX items_in_queue ON items (queue, id);
CREATE TABLE queues (
        name TEXT PRIMARY KEY,
        item_count BIGINT NOT NULL
    ) WITHOUT ROWID;
CREATE TABLE subscriptions (
        name TEXT PRIMARY KEY,
        queue TEXT NOT NULL,
        filter_jq TEXT,
        selection TEXT NOT NULL,
        item_limit BIGINT,
        consume TEXT NOT NULL,
        share TEXT NOT NULL,
        every_seconds BIGINT,
        template_jq TEXT,
        lease_seconds BIGINT NOT NULL,
        max_attempts BIGINT NOT NULL,
        start TEXT NOT NULL,
        max_held BIGINT
    ) WITHOUT ROWID;
CREATE INDEX subscriptions_on_queue ON subscriptions (queue);
CREATE TABLE bindings (
        subscription TEXT,
        subscriber TEXT,
        next_at BIGINT NOT NULL DEFAULT 0,
        passed_over BIGINT NOT NULL DEFAULT 0,
        unacked BIGINT NOT NULL DEFAULT 0,
        woken_for TEXT NOT NULL DEFAULT '',
        PRIMARY KEY (subscription, subscriber)
    ) WITHOUT ROWID;
CREATE INDEX bindings_of_subscriber ON bindings (subscriber);
CREATE TABLE cursors (
        subscription TEXT,
        reader TEXT,
        position BIGINT NOT NULL,
        parked BIGINT NOT NULL,
        errors BIGINT NOT NULL,
        dropped BIGINT NOT NULL,
        last_error TEXT,
        PRIMARY KEY (subscription, reader)
    ) WITHOUT ROWID;
CREATE TABLE acks (
        subscription TEXT,
        item_id BIGINT,
        owner TEXT NOT NULL,
        acked_at BIGINT NOT NULL,
        PRIMARY KEY (subscription, item_id)
    ) WITHOUT ROWID;
CREATE TABLE awaited_acks (
        subscription TEXT,
        item_id BIGINT,
        subscriber TEXT,
        PRIMARY KEY (subscription, item_id, subscriber)
    ) WITHOUT ROWID;
CREATE TABLE leases (
        subscription TEXT,
        item_id BIGINT,
        owner TEXT NOT NULL,
        attempts BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state TEXT NOT NULL CHECK (state = 'open' OR state = 'parked' OR state = 'reported'),
        PRIMARY KEY (subscription, item_id)
    ) WITHOUT ROWID;
CREATE INDEX leases_by_item ON leases (subscription, state, item_id, expires_at, attempts);
CREATE INDEX leases_by_expiry ON leases (subscription, state, expires_at, attempts, owner);
CREATE TABLE sightings (
        fingerprint TEXT,
        queue TEXT,
        item_id BIGINT NOT NULL,
        seen_at BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        PRIMARY KEY (fingerprint, queue)
    ) WITHOUT ROWID;
CREATE INDEX sightings_by_expiry ON sightings (queue, expires_at);
PRAGMA application_id = 1953853028;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
INSERT INTO "sqlite_sequence" VALUES('items',9);
