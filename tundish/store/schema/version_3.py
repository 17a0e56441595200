"""Addressed and delayed items, the state of agents, what they are owed, and the sources' polls."""

SHARED = (
    "ALTER TABLE items ADD COLUMN addressee {text} NOT NULL DEFAULT ''",
    "ALTER TABLE items ADD COLUMN due_at BIGINT",
    "ALTER TABLE items ADD COLUMN wakes BIGINT NOT NULL DEFAULT 1",
    "ALTER TABLE items ADD COLUMN sender {text}",
    # The lanes of `store/items.py`. A plain item is in one of these, as it was in the old index.
    "DROP INDEX items_by_key",
    "CREATE INDEX items_by_key ON items (key, queue, id) WHERE key <> ''",
    "CREATE INDEX items_keyed ON items (queue, addressee, id) WHERE key <> ''",
    "CREATE INDEX items_keyless ON items (queue, addressee, id) WHERE COALESCE(key, '') = ''",
    """CREATE INDEX items_addressed ON items (queue, id)
        WHERE addressee <> '' AND COALESCE(key, '') = ''""",
    "CREATE INDEX items_delayed ON items (due_at) WHERE due_at IS NOT NULL",
    "DROP TABLE latest_items",
    """CREATE TABLE latest_keys (
        key {text},
        queue {text},
        addressee {text},
        item_id BIGINT NOT NULL,
        PRIMARY KEY (key, queue, addressee)
    ) {keyed}""",
    """INSERT INTO latest_keys (key, queue, addressee, item_id)
        SELECT key, queue, '', MAX(id) FROM items WHERE key <> '' GROUP BY key, queue""",
    "CREATE INDEX latest_in_queue ON latest_keys (queue, item_id) WHERE item_id > 0",
    "CREATE INDEX latest_for_reader ON latest_keys (addressee, queue, item_id) WHERE key <> ''",
    """CREATE TABLE queue_limits (
        queue {text} PRIMARY KEY,
        max_items BIGINT,
        max_age BIGINT
    ) {keyed}""",
    "ALTER TABLE subscriptions ADD COLUMN overhear BIGINT NOT NULL DEFAULT 0",
    "ALTER TABLE subscriptions ADD COLUMN trimmed_through BIGINT NOT NULL DEFAULT 0",
    # The poller's items become addressed, and users' own subscriptions go on reading them all.
    r"""UPDATE subscriptions SET overhear = 1
        WHERE (queue = 'github' OR queue IN (SELECT queue FROM source_states)) AND NOT (
            name = queue AND auto = 1 AND selection = 'latest_per_key' AND consume = 'on_read'
            AND COALESCE(filter_jq, '')
                = '.payload | .repo == $repo and .branch == $branch and .open and .kind != "passed"'
            AND COALESCE(template_jq, '') = '"[\(.queue)#\(.id)] \(.payload.text)"'
            AND item_limit IS NULL AND every_seconds IS NULL AND priority = 0 AND start = 'all'
            AND expire_seconds = 1209600)""",
    # Partial only so that a planner keeps it to the statements that it is for.
    """CREATE INDEX bindings_active ON bindings
        (subscription, (COALESCE(retire_at, 9223372036854775807))) WHERE joined_by_itself >= 0""",
    # No planner can tell that these conditions overlap with each other, or with those of
    # `outcomes_open` and `outcomes_postponed`, so none takes everybody's rows for one reader's.
    "DROP INDEX outcomes_of_session",
    """CREATE INDEX outcomes_of_session ON outcomes ((COALESCE(session, '')))
        WHERE COALESCE(session, '') <> ''""",
    "DROP INDEX outcomes_unsettled",
    """CREATE INDEX outcomes_unsettled ON outcomes (subscription, item_id)
        WHERE COALESCE(retry_at, length(session)) IS NOT NULL""",
    """CREATE INDEX outcomes_to_come ON outcomes (subscriber, subscription, item_id)
        WHERE retry_at IS NOT NULL""",
    "ALTER TABLE outcomes ADD COLUMN owed_at BIGINT",
    "ALTER TABLE outcomes ADD COLUMN holder {text}",
    "CREATE INDEX outcomes_held ON outcomes (subscriber) WHERE holder IS NOT NULL",
    "ALTER TABLE sessions ADD COLUMN subscriber {text}",
    "ALTER TABLE sessions ADD COLUMN state {text}",
    "ALTER TABLE sessions ADD COLUMN since BIGINT",
    "ALTER TABLE sessions ADD COLUMN seen_at BIGINT",
    "ALTER TABLE sessions ADD COLUMN max_wakes BIGINT",
    "ALTER TABLE sessions ADD COLUMN waker {text}",
    "ALTER TABLE sessions ADD COLUMN waker_seen_at BIGINT",
    "ALTER TABLE sessions ADD COLUMN missed {text} NOT NULL DEFAULT ''",
    "CREATE INDEX sessions_of_subscriber ON sessions (subscriber) WHERE subscriber IS NOT NULL",
    """CREATE TABLE folders (
        subscriber {text},
        machine {text},
        folder {text},
        hosts {text} NOT NULL,
        seen_at BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        remote {text},
        PRIMARY KEY (subscriber, machine, folder)
    ) {keyed}""",
    "CREATE INDEX folders_by_expiry ON folders (expires_at)",
    "ALTER TABLE source_states ADD COLUMN standing {text} NOT NULL DEFAULT ''",
    "ALTER TABLE source_states ADD COLUMN reader {text}",
    "UPDATE source_states SET reader = subject",
    "CREATE INDEX source_states_of_reader ON source_states (reader) WHERE reader IS NOT NULL",
    """CREATE TABLE polls (
        machine {text},
        queue {text},
        started_at BIGINT NOT NULL,
        ended_at BIGINT,
        next_at BIGINT NOT NULL,
        paused_until BIGINT NOT NULL DEFAULT 0,
        PRIMARY KEY (machine, queue)
    ) {keyed}""",
    """CREATE TABLE problems (
        queue {text},
        machine {text},
        subscriber {text},
        cause {text},
        message {text} NOT NULL,
        is_fault BIGINT NOT NULL,
        is_told BIGINT NOT NULL DEFAULT 0,
        PRIMARY KEY (queue, machine, subscriber, cause)
    )""",
)

SQLITE = ()

POSTGRES = ()
