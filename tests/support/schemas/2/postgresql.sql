SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA tundish;
CREATE FUNCTION tundish.unix_time() RETURNS bigint
    LANGUAGE sql
    RETURN 1700;
CREATE TABLE tundish.acks (
    subscription text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    acked_at bigint NOT NULL,
    result text COLLATE pg_catalog."C"
);
CREATE TABLE tundish.awaited_acks (
    subscription text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL,
    subscriber text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE tundish.bindings (
    subscription text NOT NULL COLLATE pg_catalog."C",
    subscriber text NOT NULL COLLATE pg_catalog."C",
    next_at bigint DEFAULT 0 NOT NULL,
    passed_over bigint DEFAULT 0 NOT NULL,
    unacked bigint DEFAULT 0 NOT NULL,
    woken_for text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    joined_by_itself bigint DEFAULT 0 NOT NULL,
    retire_at bigint,
    delete_at bigint
);
CREATE TABLE tundish.cursors (
    subscription text NOT NULL COLLATE pg_catalog."C",
    reader text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    parked bigint NOT NULL,
    errors bigint NOT NULL,
    dropped bigint NOT NULL,
    last_error text COLLATE pg_catalog."C"
);
CREATE TABLE tundish.departures (
    subscriber text NOT NULL COLLATE pg_catalog."C",
    subscription text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE tundish.expectations (
    queue text NOT NULL COLLATE pg_catalog."C",
    every_seconds bigint NOT NULL,
    seen_at bigint NOT NULL
);
CREATE SEQUENCE tundish.item_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE tundish.items (
    id bigint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    size bigint NOT NULL,
    payload text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE tundish.latest_items (
    key text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL
);
CREATE TABLE tundish.leases (
    subscription text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    attempts bigint NOT NULL,
    expires_at bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C",
    dated_at bigint,
    CONSTRAINT leases_state_check CHECK (((state = 'open'::text) OR (state = 'parked'::text) OR (state = 'reported'::text)))
);
CREATE TABLE tundish.outcomes (
    subscription text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL,
    subscriber text NOT NULL COLLATE pg_catalog."C",
    verdict text NOT NULL COLLATE pg_catalog."C",
    message text COLLATE pg_catalog."C",
    delivered_at bigint,
    times bigint DEFAULT 0 NOT NULL,
    retry_at bigint,
    tries bigint DEFAULT 0 NOT NULL,
    session text COLLATE pg_catalog."C",
    given_at_start bigint DEFAULT 0 NOT NULL,
    repeats bigint DEFAULT 0 NOT NULL
);
CREATE TABLE tundish.places (
    subscriber text NOT NULL COLLATE pg_catalog."C",
    host text COLLATE pg_catalog."C",
    repo text COLLATE pg_catalog."C",
    branch text COLLATE pg_catalog."C",
    seen_at bigint NOT NULL,
    delete_at bigint
);
CREATE TABLE tundish.queues (
    name text NOT NULL COLLATE pg_catalog."C",
    item_count bigint NOT NULL
);
CREATE TABLE tundish.sessions (
    id text NOT NULL COLLATE pg_catalog."C",
    folder text COLLATE pg_catalog."C",
    wakes bigint DEFAULT 0 NOT NULL,
    needs_greeting bigint DEFAULT 0 NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE tundish.sightings (
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL,
    seen_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    payload_hash text COLLATE pg_catalog."C"
);
CREATE TABLE tundish.source_states (
    queue text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    expires_at bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE tundish.spans (
    subscription text NOT NULL COLLATE pg_catalog."C",
    reader text NOT NULL COLLATE pg_catalog."C",
    last_id bigint NOT NULL,
    first_id bigint NOT NULL,
    verdict text NOT NULL COLLATE pg_catalog."C",
    newest_id bigint
);
CREATE TABLE tundish.subscriptions (
    name text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    filter_jq text COLLATE pg_catalog."C",
    selection text NOT NULL COLLATE pg_catalog."C",
    item_limit bigint,
    consume text NOT NULL COLLATE pg_catalog."C",
    share text NOT NULL COLLATE pg_catalog."C",
    every_seconds bigint,
    template_jq text COLLATE pg_catalog."C",
    lease_seconds bigint NOT NULL,
    max_attempts bigint NOT NULL,
    start text NOT NULL COLLATE pg_catalog."C",
    max_held bigint,
    priority bigint DEFAULT 0 NOT NULL,
    brief bigint DEFAULT 0 NOT NULL,
    auto bigint DEFAULT 0 NOT NULL,
    expire_seconds bigint
);
CREATE TABLE tundish.tundish_schema (
    version bigint NOT NULL
);
INSERT INTO tundish.acks VALUES ('work', 1, 'w1', 1000, NULL);
INSERT INTO tundish.acks VALUES ('each', 1, 'ann', 1000, NULL);
INSERT INTO tundish.acks VALUES ('pool', 7, 'w1', 1000, NULL);
INSERT INTO tundish.acks VALUES ('each', 2, 'ann', 1030, '{"fixed":true}');
INSERT INTO tundish.awaited_acks VALUES ('each', 3, 'ann');
INSERT INTO tundish.bindings VALUES ('each', 'bob', 0, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('last', 'bob', 0, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('late', 'bob', 0, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('work', 'w1', 1000, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('work', 'w2', 1000, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('held', 'w3', 1000, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('fussy', 'ann', 1000, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('pool', 'w1', 1000, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('each', 'ann', 4600, 0, 1, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('picky', 'cy', 0, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('audit', 'ann', 1030, 0, 0, '', 0, NULL, NULL);
INSERT INTO tundish.bindings VALUES ('builds', 'widgets:main:610fcf78c9ee', 1030, 0, 0, '', 1, 2596630, NULL);
INSERT INTO tundish.bindings VALUES ('github', 'widgets:main:610fcf78c9ee', 1030, 0, 0, '', 1, 1214230, NULL);
INSERT INTO tundish.cursors VALUES ('each', 'bob', 0, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('last', 'bob', 0, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('late', 'bob', 9, 0, 0, 1, NULL);
INSERT INTO tundish.cursors VALUES ('work', '', 6, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('held', '', 1, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('each', 'ann', 3, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('fussy', 'ann', 6, 0, 0, 0, 'number (6) and number (0) cannot be divided because the divisor is zero');
INSERT INTO tundish.cursors VALUES ('pool', '', 7, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('audit', 'ann', 12, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('github', 'widgets:main:610fcf78c9ee', 12, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('builds', 'widgets:main:610fcf78c9ee', 16, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('picky', 'cy', 17, 0, 0, 0, 'item 17: jq passed the pull''s deadline, after 598 ms of CPU');
INSERT INTO tundish.departures VALUES ('widgets:main:610fcf78c9ee', 'notes');
INSERT INTO tundish.expectations VALUES ('github', 900, 1030);
INSERT INTO tundish.expectations VALUES ('builds', 86400, 1030);
INSERT INTO tundish.items VALUES (1, 'jobs', 'build', 1000, 19, '{"n":1,"exact":1.0}');
INSERT INTO tundish.items VALUES (2, 'jobs', 'lint', 1000, 30, '{"n":2,"quote":"it''s; {fine}"}');
INSERT INTO tundish.items VALUES (3, 'jobs', 'build', 1000, 22, '{"n":3,"nul":"\u0000"}');
INSERT INTO tundish.items VALUES (4, 'jobs', '', 1000, 7, '{"n":4}');
INSERT INTO tundish.items VALUES (5, 'jobs', NULL, 1000, 34, '{"n":5,"big":12345678901234567890}');
INSERT INTO tundish.items VALUES (6, 'jobs', NULL, 1000, 7, '{"n":6}');
INSERT INTO tundish.items VALUES (7, 'Nouvelles é', 'build', 1000, 12, '"première 🙂"');
INSERT INTO tundish.items VALUES (8, 'Nouvelles é', NULL, 1000, 10, '"deuxième"');
INSERT INTO tundish.items VALUES (10, 'github', 'acme/widgets:main:check:CI:tests:push', 1030, 200, '{"repo":"acme/widgets","branch":"main","pr":7,"kind":"failure","open":true,"author":null,"url":"https://github.com/n/5","text":"Check tests (CI, push) failed on a1b2c3d\n1 failed","detail":"1 failed"}');
INSERT INTO tundish.items VALUES (11, 'github', 'acme/widgets:main:review:ann', 1030, 210, '{"repo":"acme/widgets","branch":"main","pr":7,"kind":"review","open":true,"author":"ann","url":"https://github.com/n/8","text":"ann requested changes on PR #7: Please split this.","detail":"Please split this."}');
INSERT INTO tundish.items VALUES (12, 'github', 'acme/widgets:main:comment:N11', 1030, 206, '{"repo":"acme/widgets","branch":"main","pr":7,"kind":"comment","open":true,"author":"ann","url":"https://github.com/n/11","text":"ann commented on a.py:3 in PR #7: Is this right?","detail":"Is this right?"}');
INSERT INTO tundish.items VALUES (13, 'builds', 'lint', 1030, 13, '"lint failed"');
INSERT INTO tundish.items VALUES (14, 'builds', 'tests', 1030, 14, '"tests failed"');
INSERT INTO tundish.items VALUES (15, 'builds', 'lint', 1030, 13, '"lint passed"');
INSERT INTO tundish.items VALUES (16, 'builds', 'tests', 1030, 14, '"tests passed"');
INSERT INTO tundish.items VALUES (17, 'odd', NULL, 1030, 6, '"slow"');
INSERT INTO tundish.items VALUES (18, 'odd', NULL, 1030, 7, '"quick"');
INSERT INTO tundish.latest_items VALUES ('lint', 'jobs', 2);
INSERT INTO tundish.latest_items VALUES ('build', 'jobs', 3);
INSERT INTO tundish.latest_items VALUES ('build', 'Nouvelles é', 7);
INSERT INTO tundish.latest_items VALUES ('acme/widgets:main:check:CI:tests:push', 'github', 10);
INSERT INTO tundish.latest_items VALUES ('acme/widgets:main:review:ann', 'github', 11);
INSERT INTO tundish.latest_items VALUES ('acme/widgets:main:comment:N11', 'github', 12);
INSERT INTO tundish.latest_items VALUES ('lint', 'builds', 15);
INSERT INTO tundish.latest_items VALUES ('tests', 'builds', 16);
INSERT INTO tundish.leases VALUES ('work', 4, 'w1', 1, 1600, 'open', NULL, 1000);
INSERT INTO tundish.leases VALUES ('work', 6, 'w2', 1, 1600, 'open', NULL, 1000);
INSERT INTO tundish.leases VALUES ('work', 2, 'w2', 2, 1000, 'open', NULL, 1000);
INSERT INTO tundish.leases VALUES ('held', 1, 'w3', 1, 87400, 'open', NULL, 1000);
INSERT INTO tundish.leases VALUES ('work', 3, 'w1', 1, 4630, 'open', NULL, 1030);
INSERT INTO tundish.leases VALUES ('work', 5, 'w1', 1, 1030, 'open', 'no disk', 1030);
INSERT INTO tundish.outcomes VALUES ('work', 1, 'w1', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('work', 2, 'w1', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('work', 3, 'w1', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('work', 4, 'w1', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('work', 5, 'w1', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('work', 2, 'w2', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('work', 6, 'w2', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('held', 1, 'w3', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('each', 1, 'ann', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('each', 2, 'ann', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('each', 3, 'ann', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('fussy', 2, 'ann', 'error', 'number (6) and number (0) cannot be divided because the divisor is zero', NULL, 0, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('fussy', 3, 'ann', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('fussy', 4, 'ann', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('fussy', 5, 'ann', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('fussy', 6, 'ann', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('pool', 7, 'w1', 'delivered', NULL, 1000, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('audit', 10, 'ann', 'delivered', NULL, 1030, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('audit', 11, 'ann', 'delivered', NULL, 1030, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('audit', 12, 'ann', 'delivered', NULL, 1030, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('builds', 14, 'widgets:main:610fcf78c9ee', 'delivered', NULL, 1030, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('builds', 15, 'widgets:main:610fcf78c9ee', 'delivered', NULL, 1030, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('github', 10, 'widgets:main:610fcf78c9ee', 'delivered', NULL, 1030, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('github', 11, 'widgets:main:610fcf78c9ee', 'delivered', NULL, 1030, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('github', 12, 'widgets:main:610fcf78c9ee', 'delivered', NULL, 1030, 1, NULL, 0, NULL, 0, 0);
INSERT INTO tundish.outcomes VALUES ('builds', 16, 'widgets:main:610fcf78c9ee', 'delivered', NULL, 1030, 1, NULL, 0, 'second', 0, 0);
INSERT INTO tundish.outcomes VALUES ('picky', 17, 'cy', 'postponed', 'item 17: jq passed the pull''s deadline, after 598 ms of CPU', NULL, 0, 1090, 0, NULL, 0, 0);
INSERT INTO tundish.places VALUES ('widgets:main:610fcf78c9ee', 'github.com', 'acme/widgets', 'main', 1030, NULL);
INSERT INTO tundish.queues VALUES ('jobs', 6);
INSERT INTO tundish.queues VALUES ('Nouvelles é', 2);
INSERT INTO tundish.queues VALUES ('github', 3);
INSERT INTO tundish.queues VALUES ('builds', 4);
INSERT INTO tundish.queues VALUES ('odd', 2);
INSERT INTO tundish.sessions VALUES ('first', '/home/ann/widgets', 0, 0, 1210630);
INSERT INTO tundish.sessions VALUES ('second', '/home/ann/widgets', 0, 0, 1210630);
INSERT INTO tundish.sightings VALUES ('35351b9463e6ce704f8862429c15c45a750b1e2a160824bccc9cba00df91d837', 'jobs', 1, 1000, 87400, NULL);
INSERT INTO tundish.sightings VALUES ('45482cdee120fd5612a16e1b6eda0c1c7cc77dae4fa9ba44bf8dbf3503d55956', 'jobs', 2, 1000, 87400, NULL);
INSERT INTO tundish.sightings VALUES ('bcd676bbfeb5470c723c33838648298763b718e7ce4cb7128b20ff85365edb09', 'jobs', 5, 1000, 87400, NULL);
INSERT INTO tundish.sightings VALUES ('last under lint', 'builds', 15, 1030, 2593030, '161e37645571f22dc1fc4f01317428c405ab00bee75d61a128c595d17beadf6b');
INSERT INTO tundish.sightings VALUES ('last under tests', 'builds', 16, 1030, 2593030, '3112b0f59c3b679d7c3d7ff7617b246aa6ea5589d464944ae36a355e25ea5461');
INSERT INTO tundish.source_states VALUES ('github', 'widgets:main:610fcf78c9ee', 1, 2593030, '{"ended":{},"history_ends":"2030-01-01T00:10:00Z","left_out":[],"open":{"check:CI:tests:push":["failure","6b65f81d5de31da5187f6ac8","Check tests (CI, push) failed on a1b2c3d","https://github.com/n/5",null],"comment:N11":["comment","261cd816c80ed1b83c3dd2b4","ann commented on a.py:3 in PR #7","https://github.com/n/11","ann"],"review:ann":["review","5a1daf76f048556daa5cc4c2","ann requested changes on PR #7","https://github.com/n/8","ann"]},"pr":7}');
INSERT INTO tundish.spans VALUES ('builds', 'widgets:main:610fcf78c9ee', 15, 1, 'replaced', 15);
INSERT INTO tundish.subscriptions VALUES ('work', 'jobs', NULL, 'since_last_read', 5, 'on_ack', 'one', NULL, NULL, 600, 2, 'all', NULL, 0, 0, 0, NULL);
INSERT INTO tundish.subscriptions VALUES ('each', 'jobs', NULL, 'since_last_read', 3, 'on_ack', 'all', 3600, NULL, 600, 3, 'all', NULL, 0, 0, 0, NULL);
INSERT INTO tundish.subscriptions VALUES ('fussy', 'jobs', '.payload.n | 6 / (. - 2) > 0', 'since_last_read', NULL, 'on_read', 'all', NULL, '.key', 600, 3, 'all', NULL, 0, 0, 0, NULL);
INSERT INTO tundish.subscriptions VALUES ('last', 'Nouvelles é', NULL, 'latest', 1, 'on_read', 'all', NULL, NULL, 600, 3, 'all', NULL, 0, 0, 0, NULL);
INSERT INTO tundish.subscriptions VALUES ('pool', 'Nouvelles é', NULL, 'since_last_read', 1, 'on_read', 'one', NULL, NULL, 600, 3, 'all', NULL, 0, 0, 0, NULL);
INSERT INTO tundish.subscriptions VALUES ('held', 'jobs', NULL, 'since_last_read', NULL, 'on_ack', 'one', NULL, NULL, 86400, 3, 'all', 1, 0, 0, 0, NULL);
INSERT INTO tundish.subscriptions VALUES ('late', 'gone', NULL, 'since_last_read', NULL, 'on_read', 'all', NULL, NULL, 600, 3, 'all', NULL, 0, 0, 0, NULL);
INSERT INTO tundish.subscriptions VALUES ('builds', 'builds', NULL, 'latest_per_key', NULL, 'on_read', 'all', NULL, NULL, 600, 3, 'all', NULL, 5, 1, 1, 2592000);
INSERT INTO tundish.subscriptions VALUES ('notes', 'notes', NULL, 'since_last_read', NULL, 'on_read', 'all', NULL, NULL, 600, 3, 'new', NULL, 0, 0, 1, 1209600);
INSERT INTO tundish.subscriptions VALUES ('picky', 'odd', 'if .payload == "slow" then last(range(1e10)) else true end', 'since_last_read', NULL, 'on_read', 'all', NULL, NULL, 600, 3, 'all', NULL, 0, 0, 0, NULL);
INSERT INTO tundish.subscriptions VALUES ('github', 'github', '.payload | .repo == $repo and .branch == $branch and .open and .kind != "passed"', 'latest_per_key', NULL, 'on_read', 'all', NULL, '"[\(.queue)#\(.id)] \(.payload.text)"', 600, 3, 'all', NULL, 0, 0, 1, 1209600);
INSERT INTO tundish.subscriptions VALUES ('audit', 'github', '.payload.kind != null', 'since_last_read', NULL, 'on_read', 'all', NULL, NULL, 600, 3, 'all', NULL, 0, 0, 0, NULL);
INSERT INTO tundish.tundish_schema VALUES (2);
SELECT pg_catalog.setval('tundish.item_ids', 18, true);
ALTER TABLE ONLY tundish.acks
    ADD CONSTRAINT acks_pkey PRIMARY KEY (subscription, item_id);
ALTER TABLE ONLY tundish.awaited_acks
    ADD CONSTRAINT awaited_acks_pkey PRIMARY KEY (subscription, item_id, subscriber);
ALTER TABLE ONLY tundish.bindings
    ADD CONSTRAINT bindings_pkey PRIMARY KEY (subscription, subscriber);
ALTER TABLE ONLY tundish.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (subscription, reader);
ALTER TABLE ONLY tundish.departures
    ADD CONSTRAINT departures_pkey PRIMARY KEY (subscriber, subscription);
ALTER TABLE ONLY tundish.expectations
    ADD CONSTRAINT expectations_pkey PRIMARY KEY (queue);
ALTER TABLE ONLY tundish.items
    ADD CONSTRAINT items_in_queue PRIMARY KEY (queue, id);
ALTER TABLE ONLY tundish.latest_items
    ADD CONSTRAINT latest_items_pkey PRIMARY KEY (key, queue);
ALTER TABLE ONLY tundish.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (subscription, item_id);
ALTER TABLE ONLY tundish.outcomes
    ADD CONSTRAINT outcomes_pkey PRIMARY KEY (subscription, item_id, subscriber);
ALTER TABLE ONLY tundish.places
    ADD CONSTRAINT places_pkey PRIMARY KEY (subscriber);
ALTER TABLE ONLY tundish.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tundish.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tundish.sightings
    ADD CONSTRAINT sightings_pkey PRIMARY KEY (fingerprint, queue);
ALTER TABLE ONLY tundish.source_states
    ADD CONSTRAINT source_states_pkey PRIMARY KEY (queue, subject);
ALTER TABLE ONLY tundish.spans
    ADD CONSTRAINT spans_pkey PRIMARY KEY (subscription, reader, last_id);
ALTER TABLE ONLY tundish.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tundish.tundish_schema
    ADD CONSTRAINT tundish_schema_pkey PRIMARY KEY (version);
CREATE INDEX awaited_from ON tundish.awaited_acks USING btree (subscriber, subscription, item_id);
CREATE INDEX bindings_by_expiry ON tundish.bindings USING btree (delete_at, retire_at) WHERE (retire_at IS NOT NULL);
CREATE INDEX bindings_of_subscriber ON tundish.bindings USING btree (subscriber);
CREATE INDEX departures_from ON tundish.departures USING btree (subscription);
CREATE INDEX items_by_id ON tundish.items USING hash (id);
CREATE INDEX items_by_key ON tundish.items USING btree (COALESCE(key, ''::text), queue, id);
CREATE INDEX latest_in_queue ON tundish.latest_items USING btree (queue, item_id) WHERE (item_id IS NOT NULL);
CREATE INDEX leases_by_expiry ON tundish.leases USING btree (subscription, expires_at, attempts, owner) WHERE (state = 'open'::text);
CREATE INDEX leases_by_item ON tundish.leases USING btree (subscription, state, item_id, expires_at, attempts) WHERE (state <> 'reported'::text);
CREATE INDEX leases_by_owner ON tundish.leases USING btree (owner, subscription, expires_at) WHERE (state = 'open'::text);
CREATE INDEX outcomes_given ON tundish.outcomes USING btree (subscriber, subscription, item_id) WHERE (times > 0);
CREATE INDEX outcomes_of_session ON tundish.outcomes USING btree (session) WHERE (session IS NOT NULL);
CREATE INDEX outcomes_open ON tundish.outcomes USING btree (subscriber, subscription, item_id) WHERE (session IS NOT NULL);
CREATE INDEX outcomes_passed ON tundish.outcomes USING btree (subscriber, subscription) WHERE (times = 0);
CREATE INDEX outcomes_postponed ON tundish.outcomes USING btree (subscriber, subscription, retry_at) WHERE (retry_at IS NOT NULL);
CREATE INDEX outcomes_unsettled ON tundish.outcomes USING btree (subscription, item_id) WHERE ((retry_at IS NOT NULL) OR (session IS NOT NULL));
CREATE INDEX places_by_age ON tundish.places USING btree (seen_at);
CREATE INDEX places_by_expiry ON tundish.places USING btree (delete_at, seen_at);
CREATE INDEX sessions_by_expiry ON tundish.sessions USING btree (expires_at);
CREATE INDEX sightings_by_expiry ON tundish.sightings USING btree (queue, expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX sightings_lapsing ON tundish.sightings USING btree (expires_at) WHERE (item_id > 0);
CREATE INDEX source_states_by_expiry ON tundish.source_states USING btree (expires_at);
CREATE INDEX spans_by_end ON tundish.spans USING btree (subscription, last_id);
CREATE INDEX subscriptions_on_queue ON tundish.subscriptions USING btree (queue);
CREATE INDEX subscriptions_to_join ON tundish.subscriptions USING btree (auto, name) WHERE (auto = 1);
