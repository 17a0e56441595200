SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA tundish;
CREATE FUNCTION tundish.unix_time() RETURNS bigint
    LANGUAGE sql
    RETURN 1700;
CREATE TABLE tundish.acks (
    subscription text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    acked_at bigint NOT NULL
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
    woken_for text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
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
CREATE TABLE tundish.leases (
    subscription text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    attempts bigint NOT NULL,
    expires_at bigint NOT NULL,
    state text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT leases_state_check CHECK (((state = 'open'::text) OR (state = 'parked'::text) OR (state = 'reported'::text)))
);
CREATE TABLE tundish.queues (
    name text NOT NULL COLLATE pg_catalog."C",
    item_count bigint NOT NULL
);
CREATE TABLE tundish.sightings (
    fingerprint text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    item_id bigint NOT NULL,
    seen_at bigint NOT NULL,
    expires_at bigint NOT NULL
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
    max_held bigint
);
CREATE TABLE tundish.tundish_schema (
    version bigint NOT NULL
);
INSERT INTO tundish.acks VALUES ('work', 1, 'w1', 1000);
INSERT INTO tundish.acks VALUES ('each', 1, 'ann', 1000);
INSERT INTO tundish.acks VALUES ('pool', 7, 'w1', 1000);
INSERT INTO tundish.awaited_acks VALUES ('each', 2, 'ann');
INSERT INTO tundish.awaited_acks VALUES ('each', 3, 'ann');
INSERT INTO tundish.bindings VALUES ('each', 'bob', 0, 0, 0, '');
INSERT INTO tundish.bindings VALUES ('last', 'bob', 0, 0, 0, '');
INSERT INTO tundish.bindings VALUES ('late', 'bob', 0, 0, 0, '');
INSERT INTO tundish.bindings VALUES ('work', 'w1', 1000, 0, 0, '');
INSERT INTO tundish.bindings VALUES ('work', 'w2', 1000, 0, 0, '');
INSERT INTO tundish.bindings VALUES ('held', 'w3', 1000, 0, 0, '');
INSERT INTO tundish.bindings VALUES ('fussy', 'ann', 1000, 0, 0, '');
INSERT INTO tundish.bindings VALUES ('each', 'ann', 4600, 0, 2, '');
INSERT INTO tundish.bindings VALUES ('pool', 'w1', 1000, 0, 0, '');
INSERT INTO tundish.cursors VALUES ('each', 'bob', 0, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('last', 'bob', 0, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('late', 'bob', 9, 0, 0, 1, NULL);
INSERT INTO tundish.cursors VALUES ('work', '', 6, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('held', '', 1, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('each', 'ann', 3, 0, 0, 0, NULL);
INSERT INTO tundish.cursors VALUES ('fussy', 'ann', 6, 0, 0, 0, 'number (6) and number (0) cannot be divided because the divisor is zero');
INSERT INTO tundish.cursors VALUES ('pool', '', 7, 0, 0, 0, NULL);
INSERT INTO tundish.items VALUES (1, 'jobs', 'build', 1000, 19, '{"n":1,"exact":1.0}');
INSERT INTO tundish.items VALUES (2, 'jobs', 'lint', 1000, 30, '{"n":2,"quote":"it''s; {fine}"}');
INSERT INTO tundish.items VALUES (3, 'jobs', 'build', 1000, 22, '{"n":3,"nul":"\u0000"}');
INSERT INTO tundish.items VALUES (4, 'jobs', '', 1000, 7, '{"n":4}');
INSERT INTO tundish.items VALUES (5, 'jobs', NULL, 1000, 34, '{"n":5,"big":12345678901234567890}');
INSERT INTO tundish.items VALUES (6, 'jobs', NULL, 1000, 7, '{"n":6}');
INSERT INTO tundish.items VALUES (7, 'Nouvelles é', 'build', 1000, 12, '"première 🙂"');
INSERT INTO tundish.items VALUES (8, 'Nouvelles é', NULL, 1000, 10, '"deuxième"');
INSERT INTO tundish.leases VALUES ('work', 4, 'w1', 1, 1600, 'open');
INSERT INTO tundish.leases VALUES ('work', 5, 'w1', 1, 1600, 'open');
INSERT INTO tundish.leases VALUES ('work', 6, 'w2', 1, 1600, 'open');
INSERT INTO tundish.leases VALUES ('work', 2, 'w2', 2, 1000, 'open');
INSERT INTO tundish.leases VALUES ('held', 1, 'w3', 1, 87400, 'open');
INSERT INTO tundish.leases VALUES ('work', 3, 'w1', 1, 4630, 'open');
INSERT INTO tundish.queues VALUES ('jobs', 6);
INSERT INTO tundish.queues VALUES ('Nouvelles é', 2);
INSERT INTO tundish.sightings VALUES ('35351b9463e6ce704f8862429c15c45a750b1e2a160824bccc9cba00df91d837', 'jobs', 1, 1000, 87400);
INSERT INTO tundish.sightings VALUES ('45482cdee120fd5612a16e1b6eda0c1c7cc77dae4fa9ba44bf8dbf3503d55956', 'jobs', 2, 1000, 87400);
INSERT INTO tundish.sightings VALUES ('bcd676bbfeb5470c723c33838648298763b718e7ce4cb7128b20ff85365edb09', 'jobs', 5, 1000, 87400);
INSERT INTO tundish.subscriptions VALUES ('work', 'jobs', NULL, 'since_last_read', 5, 'on_ack', 'one', NULL, NULL, 600, 2, 'all', NULL);
INSERT INTO tundish.subscriptions VALUES ('each', 'jobs', NULL, 'since_last_read', 3, 'on_ack', 'all', 3600, NULL, 600, 3, 'all', NULL);
INSERT INTO tundish.subscriptions VALUES ('fussy', 'jobs', '.payload.n | 6 / (. - 2) > 0', 'since_last_read', NULL, 'on_read', 'all', NULL, '.key', 600, 3, 'all', NULL);
INSERT INTO tundish.subscriptions VALUES ('last', 'Nouvelles é', NULL, 'latest', 1, 'on_read', 'all', NULL, NULL, 600, 3, 'all', NULL);
INSERT INTO tundish.subscriptions VALUES ('pool', 'Nouvelles é', NULL, 'since_last_read', 1, 'on_read', 'one', NULL, NULL, 600, 3, 'all', NULL);
INSERT INTO tundish.subscriptions VALUES ('held', 'jobs', NULL, 'since_last_read', NULL, 'on_ack', 'one', NULL, NULL, 86400, 3, 'all', 1);
INSERT INTO tundish.subscriptions VALUES ('late', 'gone', NULL, 'since_last_read', NULL, 'on_read', 'all', NULL, NULL, 600, 3, 'all', NULL);
INSERT INTO tundish.tundish_schema VALUES (1);
SELECT pg_catalog.setval('tundish.item_ids', 9, true);
ALTER TABLE ONLY tundish.acks
    ADD CONSTRAINT acks_pkey PRIMARY KEY (subscription, item_id);
ALTER TABLE ONLY tundish.awaited_acks
    ADD CONSTRAINT awaited_acks_pkey PRIMARY KEY (subscription, item_id, subscriber);
ALTER TABLE ONLY tundish.bindings
    ADD CONSTRAINT bindings_pkey PRIMARY KEY (subscription, subscriber);
ALTER TABLE ONLY tundish.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (subscription, reader);
ALTER TABLE ONLY tundish.items
    ADD CONSTRAINT items_in_queue PRIMARY KEY (queue, id);
ALTER TABLE ONLY tundish.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (subscription, item_id);
ALTER TABLE ONLY tundish.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tundish.sightings
    ADD CONSTRAINT sightings_pkey PRIMARY KEY (fingerprint, queue);
ALTER TABLE ONLY tundish.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tundish.tundish_schema
    ADD CONSTRAINT tundish_schema_pkey PRIMARY KEY (version);
CREATE INDEX bindings_of_subscriber ON tundish.bindings USING btree (subscriber);
CREATE INDEX items_by_id ON tundish.items USING hash (id);
CREATE INDEX leases_by_expiry ON tundish.leases USING btree (subscription, expires_at, attempts, owner) WHERE (state = 'open'::text);
CREATE INDEX leases_by_item ON tundish.leases USING btree (subscription, state, item_id, expires_at, attempts) WHERE (state <> 'reported'::text);
CREATE INDEX sightings_by_expiry ON tundish.sightings USING btree (queue, expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX subscriptions_on_queue ON tundish.subscriptions USING btree (queue);
