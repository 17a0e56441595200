"""Items, subscriptions, positions, acks, leases and the memory of `--dedupe`."""

SHARED = (
    # The payload is last, so that SQLite reads the other columns without its overflow pages.
    """CREATE TABLE items (
        id {item_id},
        queue {text} NOT NULL,
        key {text},
        created_at BIGINT NOT NULL,
        size BIGINT NOT NULL,
        payload {text} NOT NULL
    )""",
    "CREATE UNIQUE INDEX items_in_queue ON items (queue, id)",
    """CREATE TABLE queues (
        name {text} PRIMARY KEY,
        item_count BIGINT NOT NULL
    ) {keyed}""",
    """CREATE TABLE subscriptions (
        name {text} PRIMARY KEY,
        queue {text} NOT NULL,
        filter_jq {text},
        selection {text} NOT NULL,
        item_limit BIGINT,
        consume {text} NOT NULL,
        share {text} NOT NULL,
        every_seconds BIGINT,
        template_jq {text},
        lease_seconds BIGINT NOT NULL,
        max_attempts BIGINT NOT NULL,
        start {text} NOT NULL,
        max_held BIGINT
    ) {keyed}""",
    "CREATE INDEX subscriptions_on_queue ON subscriptions (queue)",
    """CREATE TABLE bindings (
        subscription {text},
        subscriber {text},
        next_at BIGINT NOT NULL DEFAULT 0,
        passed_over BIGINT NOT NULL DEFAULT 0,
        unacked BIGINT NOT NULL DEFAULT 0,
        woken_for {text} NOT NULL DEFAULT '',
        PRIMARY KEY (subscription, subscriber)
    ) {keyed}""",
    "CREATE INDEX bindings_of_subscriber ON bindings (subscriber)",
    """CREATE TABLE cursors (
        subscription {text},
        reader {text},
        position BIGINT NOT NULL,
        parked BIGINT NOT NULL,
        errors BIGINT NOT NULL,
        dropped BIGINT NOT NULL,
        last_error {text},
        PRIMARY KEY (subscription, reader)
    ) {keyed}""",
    """CREATE TABLE acks (
        subscription {text},
        item_id BIGINT,
        owner {text} NOT NULL,
        acked_at BIGINT NOT NULL,
        PRIMARY KEY (subscription, item_id)
    ) {keyed}""",
    """CREATE TABLE awaited_acks (
        subscription {text},
        item_id BIGINT,
        subscriber {text},
        PRIMARY KEY (subscription, item_id, subscriber)
    ) {keyed}""",
    """CREATE TABLE leases (
        subscription {text},
        item_id BIGINT,
        owner {text} NOT NULL,
        attempts BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state {text} NOT NULL CHECK (state = 'open' OR state = 'parked' OR state = 'reported'),
        PRIMARY KEY (subscription, item_id)
    ) {keyed}""",
    "CREATE INDEX leases_by_item ON leases (subscription, state, item_id, expires_at, attempts)",
    "CREATE INDEX leases_by_expiry ON leases (subscription, state, expires_at, attempts, owner)",
    # The fingerprint leads the key, so that no planner is tempted to walk a whole queue's.
    """CREATE TABLE sightings (
        fingerprint {text},
        queue {text},
        item_id BIGINT NOT NULL,
        seen_at BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        PRIMARY KEY (fingerprint, queue)
    ) {keyed}""",
    "CREATE INDEX sightings_by_expiry ON sightings (queue, expires_at)",
)

SQLITE = ()

POSTGRES = (
    # `items` has no ordered index on `id` alone, or the planner would walk it to read one queue and
    # wade through all the others.
    "ALTER TABLE items ADD PRIMARY KEY USING INDEX items_in_queue",
    "CREATE INDEX items_by_id ON items USING hash (id)",
    # For a name that its statistics lack, the planner expects one row and takes any index that
    # begins with the name, so partial indexes keep each to the statements it is for.
    "DROP INDEX leases_by_item, leases_by_expiry, sightings_by_expiry",
    """CREATE INDEX leases_by_item ON leases (subscription, state, item_id, expires_at, attempts)
        WHERE state <> 'reported'""",
    """CREATE INDEX leases_by_expiry ON leases (subscription, expires_at, attempts, owner)
        WHERE state = 'open'""",
    """CREATE INDEX sightings_by_expiry ON sightings (queue, expires_at)
        WHERE expires_at IS NOT NULL""",
    "CREATE SEQUENCE item_ids",
    # The clock is a function so that tests can replace it.
    """CREATE FUNCTION unix_time() RETURNS bigint LANGUAGE sql
        AS 'SELECT floor(extract(epoch FROM clock_timestamp()))::bigint'""",
    "CREATE TABLE tundish_schema (version bigint PRIMARY KEY)",
    "INSERT INTO tundish_schema VALUES (0)",
)
