"""The record of outcomes, keys that replace, subscribers that come and go, and pollers."""

SHARED = (
    "ALTER TABLE subscriptions ADD COLUMN priority BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE subscriptions ADD COLUMN brief BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE subscriptions ADD COLUMN auto BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE subscriptions ADD COLUMN expire_seconds BIGINT",
    "CREATE INDEX subscriptions_to_join ON subscriptions (auto, name) WHERE auto = 1",
    "ALTER TABLE acks ADD COLUMN result {text}",
    "ALTER TABLE leases ADD COLUMN reason {text}",
    "ALTER TABLE leases ADD COLUMN dated_at BIGINT",
    "CREATE INDEX leases_by_owner ON leases (owner, subscription, expires_at) WHERE state = 'open'",
    "CREATE INDEX awaited_from ON awaited_acks (subscriber, subscription, item_id)",
    # An empty key counts as none.
    "CREATE INDEX items_by_key ON items ((COALESCE(key, '')), queue, id)",
    """CREATE TABLE latest_items (
        key {text},
        queue {text},
        item_id BIGINT NOT NULL,
        PRIMARY KEY (key, queue)
    ) {keyed}""",
    "CREATE INDEX latest_in_queue ON latest_items (queue, item_id)",
    """INSERT INTO latest_items
        SELECT key, queue, MAX(id) FROM items WHERE key <> '' GROUP BY key, queue""",
    # Not `{keyed}`, or SQLite would rather walk the whole history than use a partial index.
    """CREATE TABLE outcomes (
        subscription {text},
        item_id BIGINT,
        subscriber {text},
        verdict {text} NOT NULL,
        message {text},
        delivered_at BIGINT,
        times BIGINT NOT NULL DEFAULT 0,
        retry_at BIGINT,
        tries BIGINT NOT NULL DEFAULT 0,
        session {text},
        given_at_start BIGINT NOT NULL DEFAULT 0,
        repeats BIGINT NOT NULL DEFAULT 0,
        PRIMARY KEY (subscription, item_id, subscriber)
    )""",
    "CREATE INDEX outcomes_given ON outcomes (subscriber, subscription, item_id) WHERE times > 0",
    "CREATE INDEX outcomes_passed ON outcomes (subscriber, subscription) WHERE times = 0",
    """CREATE INDEX outcomes_postponed ON outcomes (subscriber, subscription, retry_at)
        WHERE retry_at IS NOT NULL""",
    """CREATE INDEX outcomes_open ON outcomes (subscriber, subscription, item_id)
        WHERE session IS NOT NULL""",
    "CREATE INDEX outcomes_of_session ON outcomes (session) WHERE session IS NOT NULL",
    """CREATE INDEX outcomes_unsettled ON outcomes (subscription, item_id)
        WHERE retry_at IS NOT NULL OR session IS NOT NULL""",
    """CREATE TABLE spans (
        subscription {text},
        reader {text},
        last_id BIGINT,
        first_id BIGINT NOT NULL,
        verdict {text} NOT NULL,
        newest_id BIGINT,
        PRIMARY KEY (subscription, reader, last_id)
    ) {keyed}""",
    "CREATE INDEX spans_by_end ON spans (subscription, last_id)",
    """INSERT INTO spans (subscription, reader, last_id, first_id, verdict)
        SELECT subscription, reader, position, 1, 'unknown' FROM cursors WHERE position > 0""",
    "ALTER TABLE bindings ADD COLUMN joined_by_itself BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE bindings ADD COLUMN retire_at BIGINT",
    "ALTER TABLE bindings ADD COLUMN delete_at BIGINT",
    """CREATE INDEX bindings_by_expiry ON bindings (delete_at, retire_at)
        WHERE retire_at IS NOT NULL""",
    """CREATE TABLE places (
        subscriber {text} PRIMARY KEY,
        host {text},
        repo {text},
        branch {text},
        seen_at BIGINT NOT NULL,
        delete_at BIGINT
    ) {keyed}""",
    "CREATE INDEX places_by_age ON places (seen_at)",
    "CREATE INDEX places_by_expiry ON places (delete_at, seen_at)",
    """CREATE TABLE departures (
        subscriber {text},
        subscription {text},
        PRIMARY KEY (subscriber, subscription)
    ) {keyed}""",
    "CREATE INDEX departures_from ON departures (subscription)",
    """CREATE TABLE sessions (
        id {text} PRIMARY KEY,
        folder {text},
        wakes BIGINT NOT NULL DEFAULT 0,
        needs_greeting BIGINT NOT NULL DEFAULT 0,
        expires_at BIGINT NOT NULL
    ) {keyed}""",
    "CREATE INDEX sessions_by_expiry ON sessions (expires_at)",
    "ALTER TABLE sightings ADD COLUMN payload_hash {text}",
    "CREATE INDEX sightings_lapsing ON sightings (expires_at) WHERE item_id > 0",
    """CREATE TABLE expectations (
        queue {text} PRIMARY KEY,
        every_seconds BIGINT NOT NULL,
        seen_at BIGINT NOT NULL
    ) {keyed}""",
    """CREATE TABLE source_states (
        queue {text},
        subject {text},
        revision BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state {text} NOT NULL,
        PRIMARY KEY (queue, subject)
    )""",
    "CREATE INDEX source_states_by_expiry ON source_states (expires_at)",
)

SQLITE = ()

POSTGRES = (
    # As in version 1, partial so that the planner keeps it to the statements that it is for.
    "DROP INDEX latest_in_queue",
    "CREATE INDEX latest_in_queue ON latest_items (queue, item_id) WHERE item_id IS NOT NULL",
)
