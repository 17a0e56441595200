CREATE SCHEMA tundish;
SET search_path = tundish;
CREATE TABLE items (
        id BIGINT NOT NULL,
        queue TEXT COLLATE "C" NOT NULL,
        key TEXT COLLATE "C",
        created_at BIGINT NOT NULL,
        size BIGINT NOT NULL,
        payload TEXT COLLATE "C" NOT NULL
    );
CREATE UNIQUE INDEX items_in_queue ON items (queue, id);
CREATE TABLE queues (
        name TEXT COLLATE "C" PRIMARY KEY,
        item_count BIGINT NOT NULL
    );
CREATE TABLE subscriptions (
        name TEXT COLLATE "C" PRIMARY KEY,
        queue TEXT COLLATE "C" NOT NULL,
        filter_jq TEXT COLLATE "C",
        selection TEXT COLLATE "C" NOT NULL,
        item_limit BIGINT,
        consume TEXT COLLATE "C" NOT NULL,
        share TEXT COLLATE "C" NOT NULL,
        every_seconds BIGINT,
        template_jq TEXT COLLATE "C",
        lease_seconds BIGINT NOT NULL,
        max_attempts BIGINT NOT NULL,
        start TEXT COLLATE "C" NOT NULL,
        max_held BIGINT
    );
CREATE INDEX subscriptions_on_queue ON subscriptions (queue);
CREATE TABLE bindings (
        subscription TEXT COLLATE "C",
        subscriber TEXT COLLATE "C",
        next_at BIGINT NOT NULL DEFAULT 0,
        passed_over BIGINT NOT NULL DEFAULT 0,
        unacked BIGINT NOT NULL DEFAULT 0,
        woken_for TEXT COLLATE "C" NOT NULL DEFAULT '',
        PRIMARY KEY (subscription, subscriber)
    );
CREATE INDEX bindings_of_subscriber ON bindings (subscriber);
CREATE TABLE cursors (
        subscription TEXT COLLATE "C",
        reader TEXT COLLATE "C",
        position BIGINT NOT NULL,
        parked BIGINT NOT NULL,
        errors BIGINT NOT NULL,
        dropped BIGINT NOT NULL,
        last_error TEXT COLLATE "C",
        PRIMARY KEY (subscription, reader)
    );
CREATE TABLE acks (
        subscription TEXT COLLATE "C",
        item_id BIGINT,
        owner TEXT COLLATE "C" NOT NULL,
        acked_at BIGINT NOT NULL,
        PRIMARY KEY (subscription, item_id)
    );
CREATE TABLE awaited_acks (
        subscription TEXT COLLATE "C",
        item_id BIGINT,
        subscriber TEXT COLLATE "C",
        PRIMARY KEY (subscription, item_id, subscriber)
    );
CREATE TABLE leases (
        subscription TEXT COLLATE "C",
        item_id BIGINT,
        owner TEXT COLLATE "C" NOT NULL,
        attempts BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state TEXT COLLATE "C" NOT NULL CHECK (state = 'open' OR state = 'parked' OR state = 'reported'),
        PRIMARY KEY (subscription, item_id)
    );
CREATE INDEX leases_by_item ON leases (subscription, state, item_id, expires_at, attempts);
CREATE INDEX leases_by_expiry ON leases (subscription, state, expires_at, attempts, owner);
CREATE TABLE sightings (
        fingerprint TEXT COLLATE "C",
        queue TEXT COLLATE "C",
        item_id BIGINT NOT NULL,
        seen_at BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        PRIMARY KEY (fingerprint, queue)
    );
CREATE INDEX sightings_by_expiry ON sightings (queue, expires_at);
ALTER TABLE items ADD PRIMARY KEY USING INDEX items_in_queue;
    CREATE INDEX items_by_id ON items USING hash (id);
    DROP INDEX leases_by_item, leases_by_expiry, sightings_by_expiry;
    CREATE INDEX leases_by_item ON leases (subscription, state, item_id, expires_at, attempts)
        WHERE state <> 'reported';
    CREATE INDEX leases_by_expiry ON leases (subscription, expires_at, attempts, owner)
        WHERE state = 'open';
    CREATE INDEX sightings_by_expiry ON sightings (queue, expires_at) WHERE expires_at IS NOT NULL;
    CREATE SEQUENCE item_ids;
    CREATE FUNCTION unix_time() RETURNS bigint LANGUAGE sql
        AS 'SELECT floor(extract(epoch FROM clock_timestamp()))::bigint';
    CREATE TABLE tundish_schema (version bigint PRIMARY KEY);
    INSERT INTO tundish_schema VALUES (0);
UPDATE tundish_schema SET version = 1;
SELECT setval('item_ids', 9);
